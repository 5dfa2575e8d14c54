"""The mean squared Mahalanobis distance to the ID's nearest training clips."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from asdsweep.backends.base import State
from asdsweep.backends.covariance import Whitened, centre
from asdsweep.errors import require


@dataclass(frozen=True, kw_only=True)
class Nearest(Whitened):
    version: ClassVar[int] = 1

    neighbours: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.neighbours > 0, f"backend.neighbours={self.neighbours} must be above 0.")

    def fit(self, vectors: Tensor, ids: Tensor) -> State:
        means, centred = centre(vectors, ids)
        whitening = self.whitening(centred)
        known = (centred @ whitening).float()
        return {"means": means, "whitening": whitening, "known": known, "known_ids": ids}

    def score(self, state: State, vectors: Tensor, ids: Tensor) -> Tensor:
        whitened = (vectors - state["means"][ids]) @ state["whitening"]
        scores = whitened.new_empty(len(ids))
        for id in ids.unique():
            known = state["known"][state["known_ids"] == id].double()
            count = min(self.neighbours, len(known))
            nearest = [
                torch.cdist(part, known).topk(count, largest=False).values
                for part in whitened[ids == id].split(256)
            ]
            scores[ids == id] = torch.cat(nearest).square().mean(dim=1)
        return scores
