"""Keeps a sweep's record, launches its jobs, and keeps the trackers up to date."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from time import time

from asdsweep.errors import TrackingError, UserError
from asdsweep.runs.sweeps import Kind, Sweep, saved_sweep, write_sweep, write_table
from asdsweep.sweep.announce import announce_plan
from asdsweep.sweep.job import write_job, write_progress
from asdsweep.sweep.mend import discard_damaged
from asdsweep.sweep.plan import plan_jobs
from asdsweep.sweep.prepare import Wanted
from asdsweep.sweep.progress import watching
from asdsweep.sweep.resources import Resources
from asdsweep.sweep.study import sync_studies
from asdsweep.terminal import say, short
from asdsweep.tracking.tracker import Tracker
from asdsweep.workspace.files import fingerprint
from asdsweep.workspace.out import Workspace


@dataclass(frozen=True, kw_only=True)
class Setup:
    out: Workspace
    preset: str | None
    resources: Resources
    launch: Callable[[Sequence[str], int], None]  # the keys of jobs, and how many to run at a time


class Runner:
    def __init__(self, setup: Setup, wanted: Sequence[Wanted], kind: Kind, *more: object) -> None:
        """The same trials on the same clips, with the same `more`, are the same sweep."""
        entries = [each.entry for each in wanted]
        models = "+".join(dict.fromkeys(entry.settings["model"] for entry in entries))
        name = (
            f"{setup.preset or models}-{fingerprint([asdict(e) for e in entries], kind, more)[:6]}"
        )
        present = tuple(sorted({machine for each in wanted for machine in each.loaded.present}))
        self.setup = setup
        self.tracker = Tracker(setup.out)
        self._journal_failure: str | None = None
        self._warned = False
        self.sweep = Sweep(
            name=name, preset=setup.preset, kind=kind, invoked=time(), entries=(), present=present
        )
        self.before = saved_sweep(setup.out, name)
        self._earlier = self.before.entries if self.before and kind == "search" else ()

    def add(self, wanted: Sequence[Wanted]) -> None:
        for table in {each.table.key: each.table for each in wanted}.values():
            write_table(self.setup.out, table)
        self.sweep = replace(self.sweep, entries=(*self.sweep.entries, *(w.entry for w in wanted)))
        self._save()

    def _save(self) -> None:
        # A search that is replayed, or repeated with fewer trials, keeps the later ones.
        made = self.sweep.entries
        later = (entry for entry in self._earlier if entry not in made)
        write_sweep(self.setup.out, replace(self.sweep, entries=(*made, *later)))

    def prune(self, runs: set[str]) -> None:
        self.sweep = replace(self.sweep, pruned=tuple(sorted(runs)))
        self._save()

    def end(self) -> None:
        self.sweep = replace(self.sweep, ended=True)
        self._save()

    def train(self, wanted: Sequence[Wanted]) -> None:
        out = self.setup.out
        discard_damaged(out, wanted)
        plan = plan_jobs(out, wanted, self.setup.resources)
        announce_plan(out, wanted, plan, self.setup.resources)
        if not plan.jobs:
            return
        self.sync()  # so that a store that can't be reached is named at once
        for job in plan.jobs:
            write_job(out, job)
            write_progress(out, job.key, 0)
        with watching(out, plan.jobs, self.sync):
            self.setup.launch([job.key for job in plan.jobs], plan.processes)

    def sync(self) -> None:
        """Training needs no tracker, so it goes on when one fails."""
        if self.sweep.kind != "search":  # which has studies of its own
            self.fill_journal(lambda: sync_studies(self.setup.out, self.sweep))
        self.tracker.sync()
        failure = self.tracker.failure or self._journal_failure
        if failure and not self._warned and not self.sweep.ended:
            say(f"  {failure.splitlines()[0]}\n  The sweep goes on.")
            self._warned = True

    def fill_journal(self, fill: Callable[[], None]) -> None:
        self._journal_failure = None
        try:
            fill()
        except UserError as error:
            self._journal_failure = str(error)
        except Exception as error:
            self._journal_failure = (
                f"Optuna could not fill {short(self.setup.out.optuna_journal)}: {error}. "
                "Make it writable, or delete it; it is filled again from the records."
            )

    def raise_failure(self) -> None:
        self.tracker.raise_failure()
        if self._journal_failure:
            raise TrackingError(self._journal_failure)
