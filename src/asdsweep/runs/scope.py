"""Which stored runs a command is about."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from asdsweep.errors import UNFINISHED, require
from asdsweep.runs.deleted import read_deletions, start_afresh
from asdsweep.runs.results import Result, current, read_results
from asdsweep.runs.run import Entry
from asdsweep.runs.sweeps import Sweep, choose_entries, read_sweeps
from asdsweep.words import count
from asdsweep.workspace.out import Workspace

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Scope:
    """By default, all runs on the last sweep's data set."""

    out: Workspace
    sweep: str | None = None
    model: str | None = None
    runs: Sequence[str] = ()  # the beginnings of their keys


@dataclass(frozen=True, kw_only=True)
class Found:
    sweep: Sweep
    entries: list[Entry]  # unfinished ones too
    tables: dict[str, str]  # each machine's last
    results: list[Result]


def find(scope: Scope) -> Found:
    sweep, entries = choose_entries(scope.out, scope.sweep)
    tables = sweep.tables
    if scope.runs:
        entries = _named(scope, [sweep] if scope.sweep else read_sweeps(scope.out))
        tables = {entry.machine: entry.table for entry in entries}
    finished = _not_deleted(scope.out, [entry for entry in entries if entry.finished(scope.out)])
    kept = finished if scope.runs else current(finished)
    if edited := {entry.run.key for entry in finished} - {entry.run.key for entry in kept}:
        _log.warning(
            f"Left out {count(len(edited), 'run')} of a model whose code has changed since."
        )
    require(kept, UNFINISHED)
    return Found(sweep=sweep, entries=entries, tables=tables, results=read_results(scope.out, kept))


def _named(scope: Scope, sweeps: Sequence[Sweep]) -> list[Entry]:
    known = [entry for sweep in sweeps for entry in sweep.entries]
    for prefix in scope.runs:
        found = {entry.run.key for entry in known if entry.run.key.startswith(prefix)}
        require(
            len(found) == 1, f"--run {prefix} names {len(found)} runs. The leaderboard lists them."
        )
    return [entry for entry in known if entry.run.key.startswith(tuple(scope.runs))]


def _not_deleted(out: Workspace, entries: Sequence[Entry]) -> list[Entry]:
    deleted = set(read_deletions(out).runs) & {entry.run.key for entry in entries}
    kept = [entry for entry in entries if entry.run.key not in deleted]
    if deleted:
        require(
            kept,
            "every finished run to choose from was deleted in MLflow. Restore one there, "
            f"or sweep other settings. {start_afresh(out)}",
        )
        _log.warning(f"Left out {count(len(deleted), 'run')} that you deleted in MLflow.")
    return kept
