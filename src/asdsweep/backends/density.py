"""The distance to an ID's training clips, each in the unit of its own neighbourhood.

So a clip may lie further from a rare state than from a common one (Wilkinghoff et al., arXiv
2509.10951). Columns are measured in their own spread, and no single one can grow without bound.
"""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from asdsweep.backends.base import BackEnd, State
from asdsweep.backends.covariance import centre, spreads
from asdsweep.errors import require

_MOST_KNOWN = 2000  # of an ID, since the time grows with their square
_AT_ONCE = 1024
_SAME = 1e-5
_WIDEST = 5  # times the median radius, or one outlier would make all around it normal


@dataclass(frozen=True, kw_only=True)
class Density(BackEnd):
    version: ClassVar[int] = 1

    neighbours: int = 16

    def __post_init__(self) -> None:
        require(self.neighbours > 0, f"backend.neighbours={self.neighbours} must be above 0.")

    def fit(self, vectors: Tensor, ids: Tensor) -> State:
        means, centred = centre(vectors, ids)
        state = {"means": means, "units": spreads(centred)}
        placed = _placed(state, vectors, ids)
        for id in ids.unique().tolist():
            own = placed[ids == id]
            drawn = torch.randperm(len(own), generator=torch.Generator().manual_seed(0))
            state[f"known {id}"] = known = own[drawn[:_MOST_KNOWN]]
            state[f"radii {id}"] = self._radii(known)
        return state

    def _radii(self, known: Tensor) -> Tensor:
        """Each one's mean distance to its neighbours. Copies of it don't count."""
        apart = torch.cdist(known, known)
        apart[apart < _SAME] = torch.inf
        nearest = apart.topk(min(self.neighbours, len(known)), largest=False).values
        radii = nearest.where(nearest.isfinite(), torch.nan).nanmean(dim=1)
        radii = radii.nan_to_num(1.0)
        return radii.clamp(max=_WIDEST * radii.median())

    def score(self, state: State, vectors: Tensor, ids: Tensor) -> Tensor:
        placed, scores = _placed(state, vectors, ids), torch.empty(len(ids))
        for id in ids.unique().tolist():
            known, radii = state[f"known {id}"], state[f"radii {id}"]
            parts = placed[ids == id].split(_AT_ONCE)
            ratios = [(torch.cdist(part, known) / radii).amin(dim=1) for part in parts]
            scores[ids == id] = torch.cat(ratios).square().float()
        return scores


def _placed(state: State, vectors: Tensor, ids: Tensor) -> Tensor:
    """Linear within about two standard deviations, and logarithmic beyond."""
    return ((vectors - state["means"][ids]) / (2 * state["units"])).asinh()
