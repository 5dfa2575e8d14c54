"""The smaller of the squared distances from an ID's source and target clips.

Each domain has its own mean and covariance, as in the challenge's baseline.
"""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from asdsweep.backends.base import State
from asdsweep.backends.per_id import PerId


@dataclass(frozen=True, kw_only=True)
class Domains(PerId):
    version: ClassVar[int] = 1

    def fit(self, vectors: Tensor, ids: Tensor) -> State:
        return self.fit_domains(vectors, ids, None)

    def fit_domains(self, vectors: Tensor, ids: Tensor, targets: Tensor | None) -> State:
        """Each domain of each ID is a group, which is fitted as an ID would be."""
        names, groups = (2 * ids + (0 if targets is None else targets)).unique(return_inverse=True)
        owners, every = names // 2, ids.unique()
        first, last = (torch.searchsorted(owners, every, right=right) for right in (False, True))
        # (2, IDs): an ID with one domain has that group twice.
        return super().fit(vectors, groups) | {"groups": torch.stack([first, last - 1])}

    def score(self, state: State, vectors: Tensor, ids: Tensor) -> Tensor:
        source, target = state["groups"][:, ids]
        return super().score(state, vectors, source).minimum(super().score(state, vectors, target))
