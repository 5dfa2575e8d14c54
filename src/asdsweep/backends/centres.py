"""The squared distance from the nearest of an ID's centres, under one covariance for all.

An ID has one centre, or one for its source and one for its target clips. Columns are measured
in their own spread, so their units don't matter.
"""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from asdsweep.backends.base import State
from asdsweep.backends.covariance import Whitened, by_domain, centre, spreads


@dataclass(frozen=True, kw_only=True)
class Centres(Whitened):
    version: ClassVar[int] = 1

    def fit(self, vectors: Tensor, ids: Tensor) -> State:
        return self.fit_domains(vectors, ids, None)

    def fit_domains(self, vectors: Tensor, ids: Tensor, targets: Tensor | None) -> State:
        groups, of_ids = by_domain(ids, targets)
        means, centred = centre(vectors, groups)
        units = spreads(centred)
        whitening = self.whitening(centred / units) / units[:, None]
        return {"centres": means @ whitening, "whitening": whitening, "groups": of_ids}

    def score(self, state: State, vectors: Tensor, ids: Tensor) -> Tensor:
        gaps = vectors.double() @ state["whitening"] - state["centres"][state["groups"][:, ids]]
        return gaps.square().sum(dim=2).amin(dim=0)


def separation(state: State) -> float:
    """The median squared distance between the centres, for each column. 0 with one centre."""
    centres = state["centres"]
    apart = torch.pdist(centres).square() / centres.shape[1]
    return float(apart.quantile(0.5)) if len(apart) else 0.0
