"""The smaller of the squared distances from an ID's source and target clips.

Each domain has its own mean and covariance, as in the challenge's baseline.
"""

from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor

from asdsweep.backends.base import State
from asdsweep.backends.covariance import by_domain
from asdsweep.backends.per_id import PerId


@dataclass(frozen=True, kw_only=True)
class Domains(PerId):
    version: ClassVar[int] = 1

    def fit(self, vectors: Tensor, ids: Tensor) -> State:
        return self.fit_domains(vectors, ids, None)

    def fit_domains(self, vectors: Tensor, ids: Tensor, targets: Tensor | None) -> State:
        """Each domain of each ID is a group, which is fitted as an ID would be."""
        groups, of_ids = by_domain(ids, targets)
        return super().fit(vectors, groups) | {"groups": of_ids}

    def score(self, state: State, vectors: Tensor, ids: Tensor) -> Tensor:
        source, target = state["groups"][:, ids]
        return super().score(state, vectors, source).minimum(super().score(state, vectors, target))
