"""One machine's ensemble, from its runs' recorded scores."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from statistics import fmean
from typing import Literal

import numpy as np

from asdsweep.data.clips import ClipTable
from asdsweep.ensemble.mix import fixed_mix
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
    choose_near,
    choose_top,
    out_of_fold,
)
from asdsweep.selection.thresholds import DEFAULT_RATE, Thresholds

MAX_TOP = 20
_NEED_IDS = "per_id", "subspace"  # with one ID they equal mahalanobis

Basis = Literal["faults", "fixed mix", "stand-ins", "other machines"]


@dataclass(frozen=True, kw_only=True)
class Rules:
    top: int | None = None
    protocol: Literal["default", "paper"] = "default"
    selection: Literal["greedy", "top"] | None = None
    aggregation: str | None = None

    def __post_init__(self) -> None:
        require(1 <= self.size <= MAX_TOP, f"--top {self.top} must be from 1 to {MAX_TOP}.")
        require(
            self.protocol != "paper" or self.selection in (None, "top"),
            "--protocol paper takes the top runs. Leave out --selection.",
        )

    @property
    def size(self) -> int:
        return 3 if self.top is None else self.top

    @property
    def greedy(self) -> bool:
        return self.protocol != "paper" and self.selection != "top"

    def choose(self, evidence: Evidence) -> Choice:
        return (choose_greedily if self.greedy else choose_top)(evidence, self.size)

    def aggregations(self, result: Result) -> tuple[str, ...]:
        offered = result.aggregations
        if self.aggregation:
            return tuple(name for name in offered if self.aggregation in _spellings(name))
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


def _spellings(aggregation: str) -> tuple[str, ...]:
    """pyod.KNN(n_neighbors=3) also answers to pyod.KNN and to KNN."""
    kind = aggregation.partition("(")[0]
    return aggregation, kind, kind.rpartition(".")[2]


def select(
    results: Sequence[Result], rules: Rules, others: Sequence[Result] = (), guided: bool = False
) -> Ensemble:
    """`results` are distinct runs on one table, and `others` the runs of all machines.

    `guided` says that halving or a search has picked some of the runs by the labels.
    """
    table = results[0].table
    named = [
        (result, label, aggregation)
        for result, label in zip(
            results, labels([each.run.params for each in results]), strict=True
        )
        for aggregation in rules.aggregations(result)
    ]
    # Any option of the user's asks for a choice among the runs.
    prior = fixed_mix([(result, name) for result, _, name in named]) if rules == Rules() else None

    def scale(result: Result, aggregation: str) -> Scale:
        if rules.protocol == "paper":
            return constant_scale(result.scored.scores[aggregation], table)
        cross_fitted = bool(prior) and result.run.closed_form
        return standard_scale(result.scored.scores[aggregation], table, cross_fitted)

    candidates = [
        Candidate(result=result, label=label, aggregation=name, scale=scale(result, name))
        for result, label, name in named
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
    choose = partial(choose_near, prior=prior) if prior else rules.choose
    basis: Basis
    if table.measurable:
        evidence, single = _on_faults(scores, runs, table), replace(rules, top=1).choose
        figures, best_single = (
            _figures(evidence, table, each, guided) for each in (choose, single)
        )
        basis, choice = "faults", choose(evidence)
    elif prior:
        evidence, basis, choice = _on_stand_ins(candidates, runs), "fixed mix", prior
    else:
        evidence = _on_stand_ins(candidates, runs)
        basis, choice = "stand-ins", choose(evidence)
        if not len(table.labelled) and table.clips[0].edition:
            merit = _elsewhere(candidates, others)
            if np.isfinite(merit).any():
                members = best_of_each_run(merit, runs, rules.size)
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


def _on_faults(scores: np.ndarray, runs: np.ndarray, table: ClipTable) -> Evidence:
    every = Evidence(
        scores=scores,
        runs=runs,
        anomalous=table.anomalous,
        ids=table.id_index,
        targets=table.targets,
        edition=table.clips[0].edition,
        events=np.array([clip.event for clip in table.clips]),
    )
    return every.on(table.labelled)


def _on_stand_ins(candidates: Sequence[Candidate], runs: np.ndarray) -> Evidence:
    each = [candidate.stand_ins for candidate in candidates]
    scaled = np.array([c.scale(s.scores, s.ids) for c, s in zip(candidates, each, strict=True)])
    return Evidence(scores=scaled, runs=runs, anomalous=each[0].altered, ids=each[0].ids)


def _figures(
    evidence: Evidence, table: ClipTable, choose: Callable[[Evidence], Choice], guided: bool
) -> Figures:
    clips = [table.clips[row] for row in table.labelled]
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
            measured[settings(result, aggregation)].append(metrics.merit)
    found = [measured[settings(c.result, c.aggregation)] for c in candidates]
    most = max(map(len, found))
    return np.array([fmean(each) if len(each) == most > 0 else -np.inf for each in found])
