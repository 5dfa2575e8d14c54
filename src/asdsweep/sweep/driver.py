"""A sweep from start to end: a grid, a grid with halving, or a search."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from asdsweep.errors import UserError, require, require_positive
from asdsweep.models.network import Network
from asdsweep.papers.tables import print_paper_table
from asdsweep.runs.leaderboard import print_leaderboard
from asdsweep.runs.results import labels, read_results
from asdsweep.runs.rungs import read_rungs
from asdsweep.sweep.announce import announce_data, announce_sweep
from asdsweep.sweep.grid import MAX_TRIALS, Space
from asdsweep.sweep.halving import halve
from asdsweep.sweep.prepare import Wanted, cache_features, wanted_runs
from asdsweep.sweep.runner import Runner, Setup
from asdsweep.sweep.search import Search
from asdsweep.sweep.study import copy_studies
from asdsweep.sweep.trial import Trial
from asdsweep.terminal import command, count, say

_SHOWN = 12


@dataclass(frozen=True, kw_only=True)
class Strategy:
    halving: bool
    trials: int  # of a search, for each machine
    trials_at_once: int
    ensemble: bool

    def __post_init__(self) -> None:
        require_positive(self, "trials", "trials_at_once")
        require(self.trials <= MAX_TRIALS, f"trials={self.trials} must be at most {MAX_TRIALS:,}.")


def run_sweep(setup: Setup, spaces: Sequence[Space], strategy: Strategy) -> None:
    if spaces[0].continuous:
        require(not strategy.halving, "halving works on a grid. List the values, or leave it out.")
        search = Search(space=spaces[0], budget=strategy.trials, at_once=strategy.trials_at_once)
        runner = _search(setup, search)
    else:
        trials = [Trial.from_config(s.step, config) for s in spaces for config in s.grid()]
        runner = run_grid(setup, trials, strategy.halving)
    _conclude(runner, strategy.ensemble)


def _prepare(setup: Setup, trials: Sequence[Trial]) -> list[Wanted]:
    wanted = wanted_runs(setup.out, trials)
    announce_data(wanted)
    cache_features(setup.out, wanted)
    return wanted


def run_grid(setup: Setup, trials: Sequence[Trial], halving: bool) -> Runner:
    wanted = _prepare(setup, trials)
    runner = Runner(setup, wanted, "halving" if halving else "grid")
    announce_sweep(
        runner.sweep.name, count(len(trials), "trial") + ", with halving," * halving, wanted
    )
    runner.add(wanted)
    networks = [each for each in wanted if isinstance(each.model, Network)]
    if 0 < len(networks) < len(wanted):
        runner.train([each for each in wanted if not isinstance(each.model, Network)])
        from asdsweep.ensemble.build import save_first  # bad input needn't wait for MLflow

        with suppress(UserError):  # the sweep's end names the cause
            save_first(setup.out, runner.sweep.name, runner.tracker)
    if runner.before and runner.before.pruned:  # halving has decided, whatever rung is lost
        runner.prune(set(runner.before.pruned))
        runner.train([each for each in wanted if each.spec.key not in runner.before.pruned])
    elif halving:
        runner.prune(halve(setup.out, wanted, runner.train))
    else:
        runner.train(networks or wanted)
    return runner


def _search(setup: Setup, search: Search) -> Runner:
    corners = _prepare(setup, search.corners())
    runner = Runner(setup, corners, "search", repr(search.space.axes), search.at_once)
    announce_sweep(runner.sweep.name, f"a search of {count(search.budget, 'trial')}", corners)

    def train(trials: Sequence[Trial]) -> list[Wanted]:
        wanted = wanted_runs(setup.out, trials)
        cache_features(setup.out, wanted)
        runner.add(wanted)
        runner.train(wanted)
        return wanted

    machines = list(dict.fromkeys(each.table.machine for each in corners))
    studies = search.run(setup.out, machines, train)
    runner.fill_journal(lambda: copy_studies(setup.out, runner.sweep, studies))
    return runner


def _conclude(runner: Runner, ensemble: bool) -> None:
    runner.end()
    runner.sync()
    out, sweep = runner.setup.out, runner.sweep
    results = read_results(out, sweep.entries)
    print_leaderboard(out, results, _SHOWN)
    swept = labels([entry.settings for entry in sweep.entries])
    names = {e.run: f"{e.machine} {name}" for e, name in zip(sweep.entries, swept, strict=True)}
    finished = dict.fromkeys(result.entry.run for result in results)
    diverged = {result.entry.run for result in results if result.scored.diverged}
    if pruned := [
        entry for entry in sweep.entries if entry.run in set(sweep.pruned) - set(finished)
    ]:
        say(f"Halving finished {'; '.join(names[run] for run in finished)}.")
        number = count(len({entry.run for entry in pruned}), "run")
        say(f"It pruned {number}. The sweep without it continues them.")
        rungs = ((e.run, rung) for e in pruned for rung in read_rungs(out, e.run, e.table))
        diverged |= {run for run, rung in rungs if rung.figure is None}
    print_paper_table(out, sweep)
    if ensemble:
        from asdsweep.ensemble.build import build
        from asdsweep.ensemble.gather import Scope
        from asdsweep.ensemble.select import Rules

        build(Scope(out=out, sweep=sweep.name), Rules(), out.detector, runner.tracker)
    else:
        browse = f"(or browse the runs: {command('ui', out.root)})"
        say(f"\nNext: {command('ensemble', out.root)}   {browse}")
    runner.raise_failure()
    listed = "; ".join(name for run, name in names.items() if run in diverged)
    require(not diverged, f"{count(len(diverged), 'run')} diverged: {listed}.")
