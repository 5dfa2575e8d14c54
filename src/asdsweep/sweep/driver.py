"""A sweep from start to end."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from time import time

from filelock import FileLock

from asdsweep.errors import require
from asdsweep.papers.tables import print_paper_table
from asdsweep.runs.leaderboard import print_leaderboard
from asdsweep.runs.results import labels, read_results
from asdsweep.runs.sweeps import Entry, Sweep, write_sweep, write_table
from asdsweep.storage import fingerprint
from asdsweep.sweep.announce import announce_data, announce_plan
from asdsweep.sweep.job import write_job, write_progress
from asdsweep.sweep.plan import Compute, plan_sweep
from asdsweep.sweep.prepare import cache_features, wanted_runs
from asdsweep.sweep.progress import watching
from asdsweep.sweep.study import sync_studies
from asdsweep.sweep.trial import Trial
from asdsweep.terminal import command, count, say

Launch = Callable[[Sequence[str], int], None]  # the keys of jobs, and how many to run at a time

_SHOWN = 12


def run_sweep(
    out: Path, trials: Sequence[Trial], preset: str | None, compute: Compute, launch: Launch
) -> None:
    wanted = wanted_runs(out, trials)
    announce_data(wanted)
    cache_features(out, wanted)

    from asdsweep.tracking.sync import Tracker  # bad input needn't wait for MLflow's import

    entries = tuple(each.entry for each in wanted)
    sweep = Sweep(name=_name(preset, entries), preset=preset, invoked=time(), entries=entries)
    plan = plan_sweep(out, sweep.name, wanted, compute)
    announce_plan(out, sweep.name, wanted, plan)
    for table in {each.table.key: each.table for each in wanted}.values():
        write_table(out, table)
    write_sweep(out, sweep)
    tracker = Tracker(out)

    def sync() -> None:
        tracker.sync()
        with FileLock(out / "optuna.lock"):
            sync_studies(out, sweep, read_results(out, entries))

    if plan.jobs:
        for job in plan.jobs:
            write_job(out, job)
            write_progress(out, job.key, 0)
        with watching(out, plan.jobs, sync):
            launch([job.key for job in plan.jobs], plan.processes)
    sync()

    results = read_results(out, entries)
    print_leaderboard(out, results, _SHOWN)
    print_paper_table(out, sweep)
    say(f"\nNext: {command('ensemble', out)}   (or browse the runs: {command('ui', out)})")
    names = labels([result.entry.settings for result in results])
    diverged = {
        result.entry.run: f"{result.entry.machine} {name}"
        for result, name in zip(results, names, strict=True)
        if result.scored.diverged
    }
    require(
        not diverged, f"{count(len(diverged), 'run')} diverged: {'; '.join(diverged.values())}."
    )


def _name(preset: str | None, entries: Sequence[Entry]) -> str:
    """The same trials on the same clips are the same sweep."""
    models = "+".join(dict.fromkeys(entry.settings["model"] for entry in entries))
    return f"{preset or models}-{fingerprint([asdict(entry) for entry in entries])[:6]}"
