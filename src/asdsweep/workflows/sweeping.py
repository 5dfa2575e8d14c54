"""Run a sweep from its composed config, and keep the trackers up to date."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from asdsweep.config.compose import Composed
from asdsweep.ensemble.select import Rules
from asdsweep.errors import UserError
from asdsweep.jobs.resources import Cluster, Compute, Resources
from asdsweep.runs.migration import upgrade
from asdsweep.runs.results import Result, labels, read_results
from asdsweep.runs.rungs import read_rungs
from asdsweep.runs.scope import Scope
from asdsweep.runs.sweeps import Sweep
from asdsweep.settings import validate
from asdsweep.sweep.driver import Strategy, run_sweep
from asdsweep.sweep.listener import Listener
from asdsweep.sweep.runner import Setup
from asdsweep.tracking.studies import copy_studies, sync_studies
from asdsweep.tracking.tracker import Tracker
from asdsweep.words import count, short
from asdsweep.workflows.building import build_first
from asdsweep.workspace.out import Workspace

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Swept:
    out: Workspace
    sweep: Sweep
    results: list[Result]
    tracker: Tracker
    rules: Rules | None  # of the ensemble that it ends with, if any

    @property
    def scope(self) -> Scope:
        return Scope(out=self.out, sweep=self.sweep.name)

    @property
    def names(self) -> dict[str, str]:
        """Of its runs, by key."""
        entries = self.sweep.entries
        swept = labels([entry.settings for entry in entries])
        return {e.run.key: f"{e.machine} {name}" for e, name in zip(entries, swept, strict=True)}

    @property
    def stopped(self) -> set[str]:
        """The runs that halving pruned, and that no other sweep has finished."""
        return set(self.sweep.pruned) - {result.run.key for result in self.results}

    @property
    def failure(self) -> str | None:
        """What went wrong without stopping the sweep."""
        diverged = {result.run.key for result in self.results if result.scored.diverged}
        for entry in (entry for entry in self.sweep.entries if entry.run.key in self.stopped):
            if any(
                rung.figure is None for rung in read_rungs(self.out, entry.run.key, entry.table)
            ):
                diverged.add(entry.run.key)
        if self.tracker.failure or not diverged:
            return self.tracker.failure
        listed = "; ".join(name for key, name in self.names.items() if key in diverged)
        return f"{count(len(diverged), 'run')} diverged: {listed}."


def sweep(config: Composed, listener: Listener) -> Swept:
    first = config.spaces[0].first()
    out = Workspace.at(str(first["out"]))
    strategy = validate(Strategy, {key: first[key] for key in Strategy.__annotations__})
    cluster = Cluster(settings=config.slurm) if config.slurm else None
    resources = Resources.find(validate(Compute, first["compute"], "compute."), cluster)
    upgrade(out)
    follower = _Follower(Tracker(out))
    setup = Setup(
        out=out, preset=config.preset, resources=resources, listener=listener, follower=follower
    )
    ended = run_sweep(setup, config.spaces, strategy)
    return Swept(
        out=out,
        sweep=ended,
        results=read_results(out, ended.entries),
        tracker=follower.tracker,
        rules=_rules(config, ended) if strategy.ensemble else None,
    )


def _rules(config: Composed, sweep: Sweep) -> Rules:
    """A score that is named beside `fit` is the one to use."""
    first = config.spaces[0].first()
    kinds = {entry.aggregation.partition("(")[0] for entry in sweep.entries}
    named = (first["aggregation"] or first["backend"]) and config.preset in ("quick", "vectors")
    return Rules(aggregation=kinds.pop()) if named and len(kinds) == 1 else Rules()


class _Follower:
    def __init__(self, tracker: Tracker) -> None:
        self.tracker, self._out, self._warned = tracker, tracker.out, False

    def recorded(self, sweep: Sweep) -> None:
        if sweep.kind != "search":  # which has studies of its own
            self.tracker.fill_journal(lambda: sync_studies(self._out, sweep))
        self.tracker.sync()
        if (failure := self.tracker.failure) and not self._warned and not sweep.ended:
            _log.warning(f"  {failure.splitlines()[0]}\n  The sweep goes on.")
            self._warned = True

    def closed_form_done(self, sweep: Sweep) -> None:
        self.recorded(sweep)
        with suppress(UserError):  # the sweep's end names the cause
            if build_first(Scope(out=self._out, sweep=sweep.name)):
                folder = short(self._out.detector)
                _log.info(f"  Saved a first detector in {folder}, from the closed-form runs")

    def searched(self, sweep: Sweep, studies: Mapping[str, Any]) -> None:
        self.tracker.fill_journal(lambda: copy_studies(self._out, sweep, studies))
