"""One machine's ensemble, from its runs' recorded scores."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Literal

import numpy as np

from asdsweep.data.clips import ClipTable
from asdsweep.errors import require
from asdsweep.runs.guide import guiding
from asdsweep.runs.results import Result, labels
from asdsweep.runs.stand_in import StandInScores
from asdsweep.selection.bootstrap import resampled_mauc
from asdsweep.selection.metrics import Metrics, evaluate
from asdsweep.selection.scales import Scale, constant_scale, standard_scale
from asdsweep.selection.search import (
    Choice,
    Evidence,
    best_of_each_run,
    choose_greedily,
    choose_top,
    out_of_fold,
)
from asdsweep.selection.thresholds import DEFAULT_RATE, Thresholds

MAX_TOP = 20
_NEED_IDS = "per_id", "subspace"  # with one ID they equal mahalanobis

Basis = Literal["faults", "stand-ins", "other machines"]


@dataclass(frozen=True, kw_only=True)
class Rules:
    top: int = 3
    protocol: Literal["default", "paper"] = "default"
    selection: Literal["greedy", "top"] | None = None
    aggregation: str | None = None

    def __post_init__(self) -> None:
        require(1 <= self.top <= MAX_TOP, f"--top {self.top} must be from 1 to {MAX_TOP}.")
        require(
            self.protocol != "paper" or self.selection in (None, "top"),
            "--protocol paper takes the top runs. Leave out --selection.",
        )

    @property
    def greedy(self) -> bool:
        return self.protocol != "paper" and self.selection != "top"

    def choose(self, evidence: Evidence) -> Choice:
        return (choose_greedily if self.greedy else choose_top)(evidence, self.top)

    def aggregations(self, result: Result) -> tuple[str, ...]:
        offered = result.aggregations
        if self.aggregation:
            return tuple(n for n in offered if self.aggregation in (n, n.partition("(")[0]))
        if self.protocol == "paper":
            return offered[:1]
        return tuple(name for name in offered if len(result.table.ids) > 1 or name not in _NEED_IDS)


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A run under one aggregation."""

    result: Result
    label: str
    aggregation: str
    scale: Scale

    @property
    def metrics(self) -> Metrics | None:
        return self.result.scored.metrics.get(self.aggregation)

    @property
    def stand_ins(self) -> StandInScores:
        return StandInScores.of(self.result.scored, self.aggregation, self.result.table)


@dataclass(frozen=True, kw_only=True)
class Figures:
    cross_validated: Metrics | None = None
    in_sample: Metrics | None = None
    rows: Sequence[int] = ()  # the clips of the cross-validated figure
    out_of_fold: np.ndarray | None = None  # and their scores


@dataclass(frozen=True, kw_only=True)
class Ensemble:
    table: ClipTable
    runs: int  # that it was chosen from
    basis: Basis  # what it was chosen on
    guided: bool
    members: list[Candidate]
    weights: np.ndarray
    evidence: Evidence  # of the members alone
    scores: np.ndarray  # for every clip of the table
    figures: Figures
    best_single: Figures

    @cached_property
    def resampled(self) -> np.ndarray:
        """(2, draws): its cross-validated mAUC and the best single run's, under the bootstrap."""
        scores = np.array([self.figures.out_of_fold, self.best_single.out_of_fold])
        return resampled_mauc(scores, [self.table.clips[row] for row in self.figures.rows])

    @property
    def unseen(self) -> np.ndarray:
        """The rows of the normal clips that set the thresholds."""
        used = (m for m, weight in zip(self.members, self.weights, strict=True) if weight)
        return self.table.unseen(all(member.result.run.closed_form for member in used))

    def thresholds(self, rate: float = DEFAULT_RATE) -> Thresholds:
        return Thresholds.of(self.table, self.scores, self.unseen, rate)


def select(
    results: Sequence[Result], rules: Rules, others: Sequence[Result] = (), guided: bool = False
) -> Ensemble:
    """`results` are distinct runs on one table, and `others` the runs of all machines.

    `guided` says that halving or a search has picked some of the runs by the labels.
    """
    table = results[0].table
    scale = constant_scale if rules.protocol == "paper" else standard_scale
    names = labels([result.run.params for result in results])
    candidates = [
        Candidate(result=r, label=name, aggregation=a, scale=scale(r.scored.scores[a], table))
        for r, name in zip(results, names, strict=True)
        for a in rules.aggregations(r)
    ]
    offered = ", ".join(dict.fromkeys(name for each in results for name in each.aggregations))
    require(candidates, f"no aggregation '{rules.aggregation}'. {table.machine} has: {offered}.")
    scores = np.array(
        [c.scale(c.result.scored.scores[c.aggregation], table.id_index) for c in candidates]
    )
    # Each back end on a closed-form run is a fit of its own, and may add to the others.
    runs = np.array(
        [
            c.result.run.key + (c.aggregation if rules.greedy and c.result.run.closed_form else "")
            for c in candidates
        ]
    )
    figures = best_single = Figures()
    basis: Basis = "faults" if table.measurable else "stand-ins"
    if table.measurable:
        evidence = Evidence(scores=scores, runs=runs, anomalous=table.anomalous, ids=table.id_index)
        evidence = evidence.on(table.labelled)
        figures, best_single = (
            _figures(evidence, table, each, guided) for each in (rules, replace(rules, top=1))
        )
    else:
        each = [candidate.stand_ins for candidate in candidates]
        scaled = np.array([c.scale(s.scores, s.ids) for c, s in zip(candidates, each, strict=True)])
        evidence = Evidence(scores=scaled, runs=runs, anomalous=each[0].altered, ids=each[0].ids)
    choice = rules.choose(evidence)
    if not len(table.labelled) and table.clips[0].edition:
        merit = _elsewhere(candidates, others)
        if np.isfinite(merit).any():
            members = best_of_each_run(merit, runs, rules.top)
            basis, choice = "other machines", Choice.even(members[np.isfinite(merit[members])])
    return Ensemble(
        table=table,
        runs=len(results),
        basis=basis,
        guided=guided and bool(guiding(table).any()),
        members=[candidates[row] for row in choice.members],
        weights=choice.weights,
        evidence=evidence.of(choice.members),
        scores=choice.mix(scores),
        figures=figures,
        best_single=best_single,
    )


def _figures(evidence: Evidence, table: ClipTable, rules: Rules, guided: bool) -> Figures:
    clips, choose = [table.clips[row] for row in table.labelled], rules.choose
    scores = out_of_fold(evidence, choose, np.array([clip.event for clip in clips]))
    fair = np.flatnonzero(~guiding(table) | (not guided))
    return Figures(
        cross_validated=evaluate(scores[fair], [clips[index] for index in fair]),
        in_sample=evaluate(choose(evidence).mix(evidence.scores), clips),
        rows=table.labelled[fair].tolist(),
        out_of_fold=scores[fair],
    )


def _elsewhere(candidates: Sequence[Candidate], others: Sequence[Result]) -> np.ndarray:
    """Each candidate's settings' mean mAUC on the labelled machines; -inf unless run on all."""

    def settings(result: Result, aggregation: str) -> Hashable:
        return aggregation, repr(result.run.params | {"machine": None})

    measured = defaultdict(list)
    for result in others:
        for aggregation, metrics in result.scored.metrics.items():
            measured[settings(result, aggregation)].append(metrics.mauc)
    found = [measured[settings(c.result, c.aggregation)] for c in candidates]
    most = max(map(len, found))
    return np.array([fmean(each) if len(each) == most > 0 else -np.inf for each in found])
