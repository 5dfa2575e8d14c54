"""Keeps a sweep's record, and launches its jobs."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from time import time
from typing import Any, Protocol

from asdsweep.jobs.job import Task, write_job, write_progress
from asdsweep.jobs.launcher import launch
from asdsweep.jobs.mend import discard_damaged
from asdsweep.jobs.plan import plan_jobs
from asdsweep.jobs.progress import Progress, watching
from asdsweep.jobs.resources import Resources
from asdsweep.runs.run import Entry
from asdsweep.runs.sweeps import Kind, Sweep, saved_sweep, write_sweep, write_table
from asdsweep.sweep import notes
from asdsweep.sweep.listener import Listener
from asdsweep.sweep.prepare import Preparer
from asdsweep.sweep.trial import texts
from asdsweep.workspace.files import fingerprint
from asdsweep.workspace.out import Workspace

_log = logging.getLogger(__name__)


class Follower(Protocol):
    """Whatever is filled from a sweep's records. Nothing in it may stop the sweep."""

    def recorded(self, sweep: Sweep) -> None:
        """The records have changed."""

    def closed_form_done(self, sweep: Sweep) -> None:
        """Its quick runs have finished, and its networks come next."""

    def searched(self, sweep: Sweep, studies: Mapping[str, Any]) -> None:
        """A search has ended, with Optuna's study for each machine."""


@dataclass(frozen=True, kw_only=True)
class Setup:
    out: Workspace
    preset: str | None
    resources: Resources
    listener: Listener
    follower: Follower


class Runner:
    def __init__(
        self, setup: Setup, preparer: Preparer, entries: Sequence[Entry], kind: Kind, *more: object
    ) -> None:
        """The same trials on the same clips, with the same `more`, are the same sweep."""
        models = "+".join(dict.fromkeys(entry.settings["model"] for entry in entries))
        name = f"{setup.preset or models}-{fingerprint([*map(_identity, entries)], kind, more)[:6]}"
        present = sorted({machine for each in preparer.tables.values() for machine in each.present})
        self.setup, self._preparer = setup, preparer
        self.sweep = Sweep(
            name=name,
            preset=setup.preset,
            kind=kind,
            invoked=time(),
            entries=(),
            present=tuple(present),
        )
        self.before = saved_sweep(setup.out, name)

    def add(self, entries: Sequence[Entry]) -> None:
        for key in {entry.table for entry in entries}:
            write_table(self.setup.out, self._preparer.tables[key].table)
        self._save(entries=(*self.sweep.entries, *entries))

    def prune(self, runs: set[str]) -> None:
        self._save(pruned=tuple(sorted(runs)))

    def end(self) -> Sweep:
        self._save(ended=True)
        self.setup.follower.recorded(self.sweep)
        return self.sweep

    def _save(self, **changes: Any) -> None:
        """A search that is replayed, or repeated with fewer trials, keeps the later ones."""
        self.sweep = replace(self.sweep, **changes)
        made = {(entry.trial, entry.run.key) for entry in self.sweep.entries}
        earlier = self.before.entries if self.before and self.sweep.kind == "search" else ()
        later = (entry for entry in earlier if (entry.trial, entry.run.key) not in made)
        write_sweep(self.setup.out, replace(self.sweep, entries=(*self.sweep.entries, *later)))

    def get_ready(self, tasks: Sequence[Task]) -> None:
        discard_damaged(self.setup.out, tasks)
        self._preparer.cache_features(tasks)

    def train(self, tasks: Sequence[Task]) -> None:
        """`get_ready` has seen these tasks."""
        out, resources, follower = self.setup.out, self.setup.resources, self.setup.follower
        plan = plan_jobs(out, tasks, resources)
        for line in notes.on_plan(out, tasks, plan, resources):
            _log.info(f"  {line}")
        if not plan.jobs:
            return
        follower.recorded(self.sweep)  # so that a store that can't be reached is named at once
        for job in plan.jobs:
            write_job(out, job)
            write_progress(out, job.key, 0)
        finished = 0

        def tell(progress: Progress) -> None:
            nonlocal finished
            show(progress)
            if progress.finished > finished:
                follower.recorded(self.sweep)
                finished = progress.finished

        with self.setup.listener.training() as show, watching(out, plan.jobs, tell):
            launch(out, [job.key for job in plan.jobs], plan.processes, resources)


def _identity(entry: Entry) -> dict[str, object]:
    return {
        "run": entry.run.key,
        "table": entry.table,
        "machine": entry.machine,
        "seed": entry.run.seed,
        "trial": entry.trial,
        "settings": texts(entry.settings),
    }
