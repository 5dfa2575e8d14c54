"""Mahalanobis along the directions that part the IDs' means; with one ID, along all."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from asdsweep.backends.base import State
from asdsweep.backends.mahalanobis import Mahalanobis


@dataclass(frozen=True, kw_only=True)
class Subspace(Mahalanobis):
    version: ClassVar[int] = 1

    def fit(self, vectors: Tensor, ids: Tensor) -> State:
        state = super().fit(vectors, ids)
        means, whitening = state["means"], state["whitening"]
        if directions := len(means) - 1:
            apart = (means - means.mean(dim=0)) @ whitening
            axes = torch.linalg.svd(apart, full_matrices=False).Vh[:directions]
            state["whitening"] = whitening @ axes.T
        return state
