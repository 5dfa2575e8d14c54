"""A sweep from start to end: a grid, a grid with halving, or a search."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from asdsweep.data.source import Loaded, Source
from asdsweep.errors import require, require_positive
from asdsweep.jobs.job import tasks_for
from asdsweep.runs.run import Entry
from asdsweep.runs.sweeps import Kind, Sweep
from asdsweep.sweep import notes
from asdsweep.sweep.halving import halve
from asdsweep.sweep.prepare import Preparer
from asdsweep.sweep.runner import Runner, Setup
from asdsweep.sweep.search import Search
from asdsweep.sweep.space import MAX_TRIALS, Space
from asdsweep.sweep.trial import Trial
from asdsweep.words import count

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Strategy:
    halving: bool
    trials: int  # of a search, for each machine
    trials_at_once: int
    ensemble: bool

    def __post_init__(self) -> None:
        require_positive(self, "trials", "trials_at_once")
        require(self.trials <= MAX_TRIALS, f"trials={self.trials} must be at most {MAX_TRIALS:,}.")


def run_sweep(setup: Setup, spaces: Sequence[Space], strategy: Strategy) -> Sweep:
    if spaces[0].continuous:
        require(not strategy.halving, "halving works on a grid. List the values, or leave it out.")
        search = Search(space=spaces[0], budget=strategy.trials, at_once=strategy.trials_at_once)
        return _search(setup, search)
    trials = [Trial.from_config(s.step, config) for s in spaces for config in s.grid()]
    return run_grid(setup, trials, strategy.halving)


def _begin(
    setup: Setup, preparer: Preparer, trials: Sequence[Trial], size: str, kind: Kind, *more: object
) -> tuple[Runner, list[Entry]]:
    """Check the clips and the settings, before anything is recorded."""
    made = [(trial, entry) for trial in trials for entry in preparer.entries(trial)]
    _tell_of_clips(setup, preparer)
    entries = [entry for _, entry in made]
    runner = Runner(setup, preparer, entries, kind, *more)
    runner.get_ready(tasks_for(entries))
    machines = count(len({entry.machine for entry in entries}), "machine")
    _log.info(f"\nSweep {runner.sweep.name}: {size} on {machines}")
    for note in notes.without_effect(made, preparer.tables):
        _log.warning(f"  {note}")
    return runner, entries


def _tell_of_clips(setup: Setup, preparer: Preparer) -> None:
    sources: dict[Source, dict[str, Loaded]] = defaultdict(dict)
    for (source, *_), machines in preparer.loaded.items():
        for each in machines:
            if not any(each.table.key in seen for seen in sources.values()):
                sources[source][each.table.key] = each
    for source, loaded in sources.items():
        setup.listener.clips([each.table for each in loaded.values()])
        said = [note for each in loaded.values() for note in notes.on_clips(source, each)]
        for note in dict.fromkeys([*said, *(n for each in loaded.values() for n in each.notes)]):
            _log.warning(note)


def run_grid(setup: Setup, trials: Sequence[Trial], halving: bool) -> Sweep:
    size = count(len(trials), "trial") + (", with halving," if halving else "")
    runner, entries = _begin(
        setup, Preparer(setup.out), trials, size, "halving" if halving else "grid"
    )
    runner.add(entries)
    tasks = tasks_for(entries)
    quick = [task for task in tasks if task.run.closed_form]
    if 0 < len(quick) < len(tasks):
        runner.train(quick)
        setup.follower.closed_form_done(runner.sweep)
        tasks = [task for task in tasks if not task.run.closed_form]
    if runner.before and runner.before.pruned:  # halving has decided, whatever rung is lost
        runner.prune(set(runner.before.pruned))
        runner.train([task for task in tasks if task.run.key not in runner.before.pruned])
    elif halving:
        runner.prune(halve(setup.out, tasks, runner.train))
    else:
        runner.train(tasks)
    return runner.end()


def _search(setup: Setup, search: Search) -> Sweep:
    preparer, size = Preparer(setup.out), f"a search of {count(search.budget, 'trial')}"
    identity = repr(search.space.axes), search.at_once
    runner, corners = _begin(setup, preparer, search.corners(), size, "search", *identity)

    def train(trials: Sequence[Trial]) -> list[Entry]:
        entries = [entry for trial in trials for entry in preparer.entries(trial)]
        runner.get_ready(tasks := tasks_for(entries))
        runner.add(entries)
        runner.train(tasks)
        return entries

    studies = search.run(setup.out, list(dict.fromkeys(each.machine for each in corners)), train)
    setup.follower.searched(runner.sweep, studies)
    return runner.end()
