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

    def fit_domains(self, vectors: Tensor, ids: Tensor, targets: Tensor | None) -> State:
        """As `fit`, for one that wants to know which clips, if any, are of the target domain."""
        return self.fit(vectors, ids)

    @abstractmethod
    def score(self, state: State, vectors: Tensor, ids: Tensor) -> Tensor:
        """(clips,), higher for an odder clip."""

    @property
    def name(self) -> str:
        """Of its aggregation, as in nearest(neighbours=5)."""
        chosen = {f.name: v for f in fields(self) if (v := getattr(self, f.name)) != f.default}
        return named(self.spec.kind.removeprefix("asdsweep.backends."), chosen)


def named(kind: str, settings: dict[str, Any]) -> str:
    listed = ",".join(f"{key}={typed(value)}" for key, value in sorted(settings.items()))
    return f"{kind}({listed})" if listed else kind


def cross_fit(
    backend: BackEnd, vectors: Tensor, ids: Tensor, targets: Tensor | None = None
) -> tuple[State, Tensor]:
    """Fit on all vectors, and score each under a fit that left it out, as a new clip would be.

    A fold is a stretch of an ID's clips, since neighbours in time are more alike than new clips.
    Each domain has its own stretches, or one fold would take all the target's clips.
    """
    targets = torch.zeros_like(ids, dtype=torch.bool) if targets is None else targets
    folds = torch.full_like(ids, -1)  # stays for an ID with too few clips to leave one out
    for id in ids.unique():
        if (own := ids == id).sum() >= MIN_CROSS_FITTED:
            for domain in (own & ~targets, own & targets):
                if clips := int(domain.sum()):
                    folds[domain] = torch.arange(clips) * _FOLDS // clips
    state, scores = backend.fit_domains(vectors, ids, targets), torch.empty(len(ids))
    for fold in folds.unique():
        out = folds == fold
        others = state if fold < 0 else backend.fit_domains(vectors[~out], ids[~out], targets[~out])
        scores[out] = backend.score(others, vectors[out], ids[out]).float()
    return state, scores
