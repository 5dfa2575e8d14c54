"""A detector of scikit-learn's or PyOD's kind, named by `_target_`. Each ID gets its own."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from asdsweep.backends.base import BackEnd, State, named
from asdsweep.errors import UserError, require
from asdsweep.own_code import is_installed
from asdsweep.seeding import seeded
from asdsweep.settings import locate

_UNLESS_SET = {"random_state": 0, "novelty": True}  # without the second, LOF scores no new clip
_COMPARED = 8  # clips, to find out whether a score depends on the others in its batch


@dataclass(frozen=True, kw_only=True)
class Estimator(BackEnd):
    version: ClassVar[int] = 1

    estimator: str
    arguments: dict[str, Any]  # for its constructor

    def __post_init__(self) -> None:
        require(
            hasattr(self._class, "fit") and isinstance(self._class, type),
            f"{self.estimator} is no class with a fit method, as in scikit-learn and PyOD.",
        )
        with self._named("be constructed"):
            self._new()

    @property
    def _class(self) -> Any:
        return locate(self.estimator)

    @property
    def name(self) -> str:
        """A library's is short, as in pyod.KNN."""
        library, *_, own = self.estimator.split(".")
        return named(self.estimator if self.own_classes() else f"{library}.{own}", self.arguments)

    def own_classes(self) -> list[type]:
        """A library's code is left to the probe, so that upgrading it breaks no detector."""
        return (
            []
            if is_installed(getattr(inspect.getmodule(self._class), "__file__", None))
            else [self._class]
        )

    def _new(self) -> Any:
        takes = inspect.signature(self._class).parameters
        usual = {key: value for key, value in _UNLESS_SET.items() if key in takes}
        return self._class(**usual | self.arguments)

    def fit(self, vectors: Tensor, ids: Tensor) -> State:
        state = {}
        for id in ids.unique().tolist():
            own = vectors[ids == id].double().numpy()
            clips = f"{len(own)} clips (an ID's training clips, less any left out to be scored)"
            with self._named(f"be fitted on {clips}"):
                state[str(id)] = estimator = self._new()
                estimator.fit(own)
        return state

    def score(self, state: State, vectors: Tensor, ids: Tensor) -> Tensor:
        scores = np.empty(len(ids))
        for id in ids.unique().tolist():
            with self._named("score"):
                own = vectors[ids == id].double().numpy()
                scores[(ids == id).numpy()] = self._one_by_one(state[str(id)], own)
        require(np.isfinite(scores).all(), f"{self.name} gave a score that is NaN or infinite.")
        return torch.from_numpy(scores)

    def _one_by_one(self, estimator: Any, vectors: np.ndarray) -> np.ndarray:
        """Some, such as ECOD, also learn from the clips that they score together."""
        if len(vectors) > 1:
            together = self._oddness(estimator, vectors)
            apart = self._oddness(estimator, vectors[: min(_COMPARED, len(vectors) // 2)])
            if np.allclose(apart, together[: len(apart)], rtol=1e-7, atol=0):
                return together
        return np.concatenate([self._oddness(estimator, vector[None]) for vector in vectors])

    def _oddness(self, estimator: Any, vectors: np.ndarray) -> np.ndarray:
        if hasattr(estimator, "decision_scores_"):  # PyOD, where higher is odder
            return np.asarray(estimator.decision_function(vectors))
        if hasattr(estimator, "score_samples"):  # scikit-learn, where higher is more normal
            return -np.asarray(estimator.score_samples(vectors))
        raise UserError(
            f"{self.estimator} needs a method score_samples(vectors) that is higher for more "
            "normal clips, as in scikit-learn. Or derive it from PyOD's BaseDetector."
        )

    @contextmanager
    def _named(self, action: str) -> Iterator[None]:
        try:
            with seeded(0), warnings.catch_warnings(action="ignore"):
                yield
        except (ValueError, TypeError, ImportError) as error:
            raise UserError(f"{self.name} can't {action}: {error}") from error
