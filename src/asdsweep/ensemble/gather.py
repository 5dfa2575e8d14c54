"""Read a data set's runs, and select each machine's ensemble from them."""

from collections.abc import Sequence
from dataclasses import dataclass

from asdsweep.ensemble.select import Ensemble, Rules, select
from asdsweep.errors import UNFINISHED, require
from asdsweep.runs.deleted import read_deletions, start_afresh
from asdsweep.runs.results import Result, current, read_results
from asdsweep.runs.sweeps import Entry, Sweep, choose_entries, guided_tables, read_sweeps
from asdsweep.terminal import count, say
from asdsweep.tracking.tracker import Tracker
from asdsweep.workspace.out import Workspace


@dataclass(frozen=True, kw_only=True)
class Scope:
    """Which runs may be members. By default, all on the last sweep's data set."""

    out: Workspace
    sweep: str | None = None
    model: str | None = None
    runs: Sequence[str] = ()  # the beginnings of their keys


@dataclass(frozen=True, kw_only=True)
class Gathered:
    sweep: Sweep
    tracker: Tracker
    results: list[Result]
    ensembles: list[Ensemble]
    left_out: list[str]  # machines with no usable run


def gather(scope: Scope, rules: Rules, tracker: Tracker | None = None) -> Gathered:
    """It works from the records. Call the tracker's `raise_failure` once the work is done."""
    sweep, entries = choose_entries(scope.out, scope.sweep)
    tables = sweep.tables
    if scope.runs:
        named = [sweep] if scope.sweep else read_sweeps(scope.out)
        known = [entry for each in named for entry in each.entries]
        for prefix in scope.runs:
            found = {entry.run for entry in known if entry.run.startswith(prefix)}
            require(
                len(found) == 1,
                f"--run {prefix} names {len(found)} runs. The leaderboard lists them.",
            )
        entries = [entry for entry in known if entry.run.startswith(tuple(scope.runs))]
        tables = {entry.machine: entry.table for entry in entries}
    tracker = tracker or Tracker(scope.out)
    tracker.sync()  # brings the record of deletions up to date, if MLflow answers
    finished = _not_deleted(scope.out, entries)
    results = finished if scope.runs else current(finished)
    if edited := {r.entry.run for r in finished} - {r.entry.run for r in results}:
        say(f"Left out {count(len(edited), 'run')} of a model whose code has changed since.")
    if aside := {r.entry.run for r in results} - {
        r.entry.run for r in results if r.entry.table in tables.values()
    }:
        say(f"Left out {count(len(aside), 'run')} on other clips than their machine's last.")
    model = scope.model or ("idcae" if rules.protocol == "paper" and not scope.runs else None)
    usable = {machine: _usable(results, table, model) for machine, table in tables.items()}
    models = ", ".join(sorted({result.run.params["model"] for result in results}))
    require(results, UNFINISHED)
    require(
        any(usable.values()), f"no usable {model or 'finished'} run. The runs are of: {models}."
    )
    left_out = [machine for machine, runs in usable.items() if not runs]
    for machine in left_out:
        say(f"{machine} has no usable {model or 'finished'} run, so it is left out.")
    everything = [result for runs in usable.values() for result in runs]
    guided = guided_tables(scope.out, entries)
    ensembles = [
        select(runs, rules, everything, runs[0].entry.table in guided)
        for runs in usable.values()
        if runs
    ]
    return Gathered(
        sweep=sweep, tracker=tracker, results=results, ensembles=ensembles, left_out=left_out
    )


def _not_deleted(out: Workspace, entries: Sequence[Entry]) -> list[Result]:
    deleted = set(read_deletions(out).runs) & {entry.run for entry in entries}
    finished = read_results(out, [entry for entry in entries if entry.run not in deleted])
    if deleted:
        require(
            finished,
            "every finished run to choose from was deleted in MLflow. Restore one there, "
            f"or sweep other settings. {start_afresh(out)}",
        )
        say(f"Left out {count(len(deleted), 'run')} that you deleted in MLflow.")
    return finished


def _usable(results: Sequence[Result], table: str, model: str | None) -> list[Result]:
    runs = {
        result.entry.run: result
        for result in results
        if result.entry.table == table
        and not result.scored.diverged
        and model in (None, result.run.params["model"])
    }
    return [runs[key] for key in sorted(runs)]  # ties don't depend on the order of sweeps
