"""Trials ranked for each machine, and on average over the machines."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev
from typing import Any

from asdsweep.runs.results import Result, labels
from asdsweep.selection.metrics import OFFICIAL, summary
from asdsweep.selection.scales import standard_scale
from asdsweep.selection.thresholds import Thresholds, caught

AVERAGE = "Average over machines"
STAND_IN = "stand-in"
RUN_PREFIX = 6  # characters of a run's key that tables show


@dataclass(frozen=True, kw_only=True)
class Row:
    label: str
    settings: dict[str, Any]
    runs: list[str]
    seeds: list[dict[str, float]]  # each seed's figures
    caught: str | None  # of the few faults that were recorded
    ranked_by: str = "mAUC"

    def mean(self, figure: str) -> float:
        return fmean(seed[figure] for seed in self.seeds)

    def spread(self, figure: str) -> float | None:
        return stdev(seed[figure] for seed in self.seeds) if len(self.seeds) > 1 else None


def boards(results: Sequence[Result]) -> dict[str, list[Row]]:
    """Each machine's rows, best first, and then the average's."""
    finite = [result for result in results if not result.scored.diverged]
    machines = dict.fromkeys(result.entry.machine for result in finite)
    # A stand-in's figure never ranks beside, or averages with, one on real faults.
    measured = [result for result in finite if result.metrics]
    labelled = {result.entry.machine for result in measured}
    ranked = {
        m: _rank([r for r in (measured if m in labelled else finite) if r.entry.machine == m], 1)
        for m in machines
    }
    if len(labelled) > 1 and (average := _rank(measured, len(labelled))):
        ranked[AVERAGE] = average
    return ranked


def _rank(results: Sequence[Result], machines: int) -> list[Row]:
    """One row per trial, from the seeds with which it has finished on all the machines."""
    trials: dict[str, dict[int, dict[str, Result]]] = defaultdict(lambda: defaultdict(dict))
    for result in results:
        trials[result.entry.trial][result.run.seed][result.entry.machine] = result
    rows: dict[object, tuple[dict[str, Any], list[list[Result]]]] = {}
    for seeds in trials.values():
        if whole := [list(found.values()) for found in seeds.values() if len(found) == machines]:
            settings = {k: v for result in whole[0] for k, v in result.entry.settings.items()}
            runs = frozenset((r.run.key, r.entry.table) for found in whole for r in found)
            rows.setdefault((runs, settings["aggregation"]), (settings, whole))
    names = labels([settings for settings, _ in rows.values()])
    ranked = [
        Row(
            label=name,
            settings=settings,
            runs=[result.run.key[:RUN_PREFIX] for found in whole for result in found],
            seeds=[_figures(found) for found in whole],
            caught=_caught(whole[0][0]) if len(whole) == 1 else None,
        )
        for name, (settings, whole) in zip(names, rows.values(), strict=True)
    ]
    figures = [seed for row in ranked for seed in row.seeds]
    by = next(name for name in (OFFICIAL, "mAUC", STAND_IN) if all(name in f for f in figures))
    return sorted((replace(row, ranked_by=by) for row in ranked), key=lambda row: -row.mean(by))


def _figures(machines: Sequence[Result]) -> dict[str, float]:
    measured = [result.metrics for result in machines if result.metrics]
    return summary(measured) if measured else {STAND_IN: machines[0].stand_in}


def _caught(result: Result) -> str | None:
    if result.metrics:
        return None
    table, raw = result.table, result.scored.scores[result.entry.aggregation]
    scores = standard_scale(raw, table)(raw, table.id_index)
    return caught(table, scores, Thresholds.of(table, scores, table.unseen(result.run.closed_form)))
