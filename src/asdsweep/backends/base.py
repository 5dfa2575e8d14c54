"""What every back end offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any

import torch
from torch import Tensor

from asdsweep.data.clips import MIN_CROSS_FITTED
from asdsweep.stages import Stage
from asdsweep.words import typed

State = dict[str, Any]

_FOLDS = 10


@dataclass(frozen=True, kw_only=True)
class BackEnd(Stage, ABC):
    """The settings under `backend`."""

    @abstractmethod
    def fit(self, vectors: Tensor, ids: Tensor) -> State:
        """From (clips, size) normal vectors. Their IDs run from 0, and each is among them.

        A state of tensors is stored. Any other is fitted again when a detector is loaded.
        """

    @abstractmethod
    def score(self, state: State, vectors: Tensor, ids: Tensor) -> Tensor:
        """(clips,), higher for an odder clip."""

    @property
    def name(self) -> str:
        """Of its aggregation, as in nearest(neighbours=5)."""
        chosen = {f.name: v for f in fields(self) if (v := getattr(self, f.name)) != f.default}
        return named(self.spec.kind, chosen)


def named(kind: str, settings: dict[str, Any]) -> str:
    listed = ",".join(f"{key}={typed(value)}" for key, value in sorted(settings.items()))
    return kind.rpartition(".")[2] + (f"({listed})" if listed else "")


def cross_fit(backend: BackEnd, vectors: Tensor, ids: Tensor) -> tuple[State, Tensor]:
    """Fit on all vectors, and score each under a fit that left it out, as a new clip would be.

    A fold is a stretch of an ID's clips, since neighbours in time are more alike than new clips.
    """
    folds = torch.full_like(ids, -1)  # stays for an ID with too few clips to leave one out
    for id in ids.unique():
        if (clips := int((ids == id).sum())) >= MIN_CROSS_FITTED:
            folds[ids == id] = torch.arange(clips) * _FOLDS // clips
    state, scores = backend.fit(vectors, ids), torch.empty(len(ids))
    for fold in folds.unique():
        out = folds == fold
        others = state if fold < 0 else backend.fit(vectors[~out], ids[~out])
        scores[out] = backend.score(others, vectors[out], ids[out]).float()
    return state, scores
