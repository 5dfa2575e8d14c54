"""The squared distance from the ID's mean, under the ID's own covariance."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from asdsweep.backends.base import State
from asdsweep.backends.covariance import Whitened, centre


@dataclass(frozen=True, kw_only=True)
class PerId(Whitened):
    version: ClassVar[int] = 1

    def fit(self, vectors: Tensor, ids: Tensor) -> State:
        """An ID with one or two clips takes the covariance of all."""
        means, centred = centre(vectors, ids)
        own = (centred[ids == id] for id in ids.unique())
        whitenings = [self.whitening(each if len(each) > 2 else centred) for each in own]
        return {"means": means, "whitenings": torch.stack(whitenings).float()}

    def score(self, state: State, vectors: Tensor, ids: Tensor) -> Tensor:
        centred = vectors - state["means"][ids]
        scores = centred.new_empty(len(ids))
        for id in ids.unique():
            whitened = centred[ids == id] @ state["whitenings"][id].double()
            scores[ids == id] = whitened.square().sum(dim=1)
        return scores
