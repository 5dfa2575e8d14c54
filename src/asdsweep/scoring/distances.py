"""How far a clip's vector lies from the normal clips of its ID."""

import warnings
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from asdsweep.data.clips import MIN_CROSS_FITTED

_FOLDS = 10
_NEIGHBOURS = 2
_TINY = 1e-12


class Distance(nn.Module, ABC):
    """Called with (clips, size) vectors and their IDs, gives (clips,) scores."""

    means: Tensor

    def __init__(self, size: int, id_count: int) -> None:
        super().__init__()
        self.register_buffer("means", torch.zeros(id_count, size, dtype=torch.float64))

    def fit(self, vectors: Tensor, ids: Tensor) -> None:
        vectors = vectors.double()
        for id in ids.unique():
            self.means[id] = vectors[ids == id].mean(dim=0)
        self._fit((vectors - self.means[ids]).nan_to_num(0, 0, 0), ids)  # diverged means stay NaN

    def forward(self, vectors: Tensor, ids: Tensor) -> Tensor:
        return self._measure(vectors - self.means[ids], ids).float()

    @abstractmethod
    def _fit(self, centred: Tensor, ids: Tensor) -> None: ...

    @abstractmethod
    def _measure(self, centred: Tensor, ids: Tensor) -> Tensor: ...


class Mahalanobis(Distance):
    """The squared distance from the ID's mean, under one shrunk covariance for all IDs."""

    whitening: Tensor

    def __init__(self, size: int, id_count: int) -> None:
        super().__init__(size, id_count)
        self.register_buffer("whitening", torch.zeros(size, size, dtype=torch.float64))

    def _fit(self, centred: Tensor, ids: Tensor) -> None:
        self.whitening = _whitening(centred)

    def _measure(self, centred: Tensor, ids: Tensor) -> Tensor:
        return (centred @ self.whitening).square().sum(dim=-1)


class PerId(Distance):
    """The same under each ID's own covariance. An ID with one or two clips takes all IDs'."""

    whitenings: Tensor

    def __init__(self, size: int, id_count: int) -> None:
        super().__init__(size, id_count)
        self.register_buffer("whitenings", torch.zeros(id_count, size, size))

    def _fit(self, centred: Tensor, ids: Tensor) -> None:
        for id in ids.unique():
            own = centred[ids == id]
            self.whitenings[id] = _whitening(own if len(own) > 2 else centred)

    def _measure(self, centred: Tensor, ids: Tensor) -> Tensor:
        scores = centred.new_empty(len(ids))
        for id in ids.unique():
            scores[ids == id] = (centred[ids == id] @ self.whitenings[id].double()).square().sum(1)
        return scores


class Subspace(Mahalanobis):
    """Mahalanobis along the directions that part the IDs' means; with one ID, along all."""

    def _fit(self, centred: Tensor, ids: Tensor) -> None:
        super()._fit(centred, ids)
        if directions := len(self.means) - 1:
            apart = (self.means - self.means.mean(dim=0)).nan_to_num(0, 0, 0) @ self.whitening
            axes = torch.linalg.svd(apart, full_matrices=False).Vh[:directions]
            self.whitening = self.whitening @ axes.T


class Nearest(Mahalanobis):
    """The mean squared Mahalanobis distance to the ID's two nearest training clips."""

    known: Tensor
    known_ids: Tensor

    def __init__(self, size: int, id_count: int) -> None:
        super().__init__(size, id_count)
        self.register_buffer("known", torch.zeros(0, size))
        self.register_buffer("known_ids", torch.zeros(0, dtype=torch.long))

    def _fit(self, centred: Tensor, ids: Tensor) -> None:
        super()._fit(centred, ids)
        self.known, self.known_ids = (centred @ self.whitening).float(), ids.clone()

    def _measure(self, centred: Tensor, ids: Tensor) -> Tensor:
        scores = centred.new_empty(len(ids))
        for id in ids.unique():
            known = self.known[self.known_ids == id].double()
            nearest = [
                torch.cdist(part, known).topk(min(_NEIGHBOURS, len(known)), largest=False).values
                for part in (centred[ids == id] @ self.whitening).split(256)
            ]
            scores[ids == id] = torch.cat(nearest).square().mean(dim=1)
        return scores


DISTANCES: dict[str, type[Distance]] = {
    "mahalanobis": Mahalanobis,
    "per_id": PerId,
    "subspace": Subspace,
    "nearest": Nearest,
}

NEED_IDS = ("per_id", "subspace")  # with one ID they equal the first


def distances(names: tuple[str, ...], size: int, id_count: int) -> nn.ModuleDict:
    found = nn.ModuleDict({name: DISTANCES[name](size, id_count) for name in names})
    for distance in found.values():
        distance.register_load_state_dict_pre_hook(_take_saved_shapes)
    return found


def _take_saved_shapes(distance: nn.Module, saved: dict[str, Tensor], prefix: str, *_: Any) -> None:
    for name, buffer in distance.named_buffers():
        buffer.resize_(saved[prefix + name].shape)


def _whitening(centred: Tensor) -> Tensor:
    """W with W W' the inverse of the shrunk covariance, which exists for any few rows."""
    # A saved detector fits nothing, and starts without these.
    from scipy.linalg import cholesky, solve_triangular
    from sklearn.covariance import OAS

    with warnings.catch_warnings(action="ignore"):  # of a single row
        shrunk = OAS(store_precision=False, assume_centered=True).fit(centred.cpu().numpy())
    identity = np.eye(centred.shape[1])
    inverse = solve_triangular(cholesky(shrunk.covariance_ + _TINY * identity), identity)
    return torch.from_numpy(inverse).contiguous().to(centred.device)


def cross_fit(distance: Distance, vectors: Tensor, ids: Tensor) -> Tensor:
    """Fit on all vectors, and score each under a fit that left it out, as a new clip would be.

    A fold is a stretch of an ID's clips, since neighbours in time are more alike than new clips.
    """
    distance.fit(vectors, ids)
    scores = distance(vectors, ids)  # kept for an ID with too few clips
    folds = torch.full_like(ids, -1)
    for id in ids.unique():
        if (clips := int((ids == id).sum())) >= MIN_CROSS_FITTED:
            folds[ids == id] = torch.arange(clips, device=ids.device) * _FOLDS // clips
    for fold in folds[folds >= 0].unique():
        out = folds == fold
        distance.fit(vectors[~out], ids[~out])
        scores[out] = distance(vectors[out], ids[out])
    distance.fit(vectors, ids)
    return scores
