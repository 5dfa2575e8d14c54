"""Optuna's TPE over intervals, asked for a cohort at a time.

A search is replayed from its seed and the records, so a repeated one asks for the same trials.
"""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from asdsweep.runs.guide import guiding_figure, guiding_names
from asdsweep.runs.results import read_results
from asdsweep.runs.run import Entry
from asdsweep.sweep.space import Interval, Space
from asdsweep.sweep.trial import Trial
from asdsweep.workspace.out import Workspace

_DIGITS = 3

optuna.logging.set_verbosity(optuna.logging.WARNING)


@dataclass(frozen=True, kw_only=True)
class Search:
    space: Space
    budget: int  # trials for each machine
    at_once: int

    def corners(self) -> list[Trial]:
        """Trials near both ends of every interval, to check the settings before training."""
        return [
            self.trial({key: _near_end(axis, end) for key, axis in self.space.axes.items()})
            for end in (0.001, 0.999)
        ]

    def trial(self, point: dict[str, Any]) -> Trial:
        values = {
            key: float(f"{v:.{_DIGITS}g}") if isinstance(v, float) else v
            for key, v in point.items()
        }
        return Trial.from_config(self.space.step, self.space.config(values))

    def run(
        self,
        out: Workspace,
        machines: Sequence[str],
        train: Callable[[Sequence[Trial]], Sequence[Entry]],
    ) -> dict[str, optuna.Study]:
        distributions = {key: _distribution(axis) for key, axis in self.space.axes.items()}
        with warnings.catch_warnings(action="ignore"):  # some of these options are experimental
            studies = {
                machine: optuna.create_study(
                    direction="maximize",
                    sampler=optuna.samplers.TPESampler(
                        seed=0, n_startup_trials=self.at_once, constant_liar=True
                    ),
                )
                for machine in machines
            }
        for first in range(0, self.budget, self.at_once):
            asked = [
                (machine, study.ask(distributions))
                for machine, study in studies.items()
                for _ in range(min(self.at_once, self.budget - first))
            ]
            trials = [_on(self.trial(point.params), machine) for machine, point in asked]
            results = read_results(out, train(trials))
            for (machine, point), result in zip(asked, results, strict=True):
                point.set_user_attr("run", result.run.key)
                figure = guiding_figure(result.scored, result.table, guiding_names(result.entry))
                if math.isfinite(figure):
                    studies[machine].tell(point, figure)
                else:
                    studies[machine].tell(point, state=optuna.trial.TrialState.FAIL)
        return studies


def _on(trial: Trial, machine: str) -> Trial:
    return replace(trial, choices=replace(trial.choices, machine=machine))


def _distribution(axis: Interval | list[str]) -> BaseDistribution:
    if not isinstance(axis, Interval):
        return CategoricalDistribution(axis)
    if axis.whole:
        return IntDistribution(int(axis.low), int(axis.high), axis.log)
    return FloatDistribution(axis.low, axis.high, axis.log)


def _near_end(axis: Interval | list[str], end: float) -> float | str:
    if not isinstance(axis, Interval):
        return axis[-round(end)]
    value = axis.low + end * (axis.high - axis.low)
    return round(value) if axis.whole else value
