"""The squared distance from the ID's mean, under one covariance for all IDs."""

from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor

from asdsweep.backends.base import State
from asdsweep.backends.covariance import Whitened, centre


@dataclass(frozen=True, kw_only=True)
class Mahalanobis(Whitened):
    version: ClassVar[int] = 1

    def fit(self, vectors: Tensor, ids: Tensor) -> State:
        means, centred = centre(vectors, ids)
        return {"means": means, "whitening": self.whitening(centred)}

    def score(self, state: State, vectors: Tensor, ids: Tensor) -> Tensor:
        return ((vectors - state["means"][ids]) @ state["whitening"]).square().sum(dim=1)
