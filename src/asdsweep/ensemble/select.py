"""One machine's ensemble, from its runs' recorded scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from asdsweep.data.clips import ClipTable
from asdsweep.ensemble.search import Evidence, choose_top, out_of_fold
from asdsweep.errors import require
from asdsweep.runs.results import Result, labels
from asdsweep.scoring.calibration import Scale, constant_scale, standard_scale
from asdsweep.scoring.metrics import Metrics, evaluate

MAX_TOP = 20


@dataclass(frozen=True, kw_only=True)
class Rules:
    top: int = 3
    protocol: Literal["default", "paper"] = "default"
    aggregation: str | None = None

    def __post_init__(self) -> None:
        require(1 <= self.top <= MAX_TOP, f"--top {self.top} must be from 1 to {MAX_TOP}.")

    def aggregations(self, result: Result) -> tuple[str, ...]:
        offered = result.run.aggregations
        if self.aggregation:
            return (self.aggregation,) * (self.aggregation in offered)
        return offered[:1] if self.protocol == "paper" else offered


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


@dataclass(frozen=True, kw_only=True)
class Figures:
    cross_validated: Metrics | None
    in_sample: Metrics | None


@dataclass(frozen=True, kw_only=True)
class Ensemble:
    table: ClipTable
    runs: int  # that it was chosen from
    members: list[Candidate]
    weights: np.ndarray
    scores: np.ndarray  # for every clip of the table
    figures: Figures
    best_single: Figures


def select(table: ClipTable, results: Sequence[Result], rules: Rules) -> Ensemble:
    scale = constant_scale if rules.protocol == "paper" else standard_scale
    names = labels([result.run.params for result in results])
    candidates = [
        Candidate(result=r, label=name, aggregation=a, scale=scale(r.scored.scores[a], table))
        for r, name in zip(results, names, strict=True)
        for a in rules.aggregations(r)
    ]
    require(candidates, f"no run of {table.machine} has the aggregation '{rules.aggregation}'.")
    scores = np.array(
        [c.scale(c.result.scored.scores[c.aggregation], table.id_index) for c in candidates]
    )
    evidence = Evidence(
        scores=scores,
        runs=np.array([candidate.result.entry.run for candidate in candidates]),
        anomalous=table.anomalous,
        ids=table.id_index,
    ).on(table.labelled)
    clips = [table.clips[row] for row in table.labelled]

    def figures(top: int) -> Figures:
        choose = partial(choose_top, top=top)
        return Figures(
            cross_validated=evaluate(out_of_fold(evidence, choose), clips),
            in_sample=evaluate(choose(evidence).mix(evidence.scores), clips),
        )

    choice = choose_top(evidence, rules.top)
    return Ensemble(
        table=table,
        runs=len(set(evidence.runs)),
        members=[candidates[row] for row in choice.members],
        weights=choice.weights,
        scores=choice.mix(scores),
        figures=figures(rules.top),
        best_single=figures(1),
    )
