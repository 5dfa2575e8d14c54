"""How far a clip's vector lies from the normal clips of its ID."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

_FOLDS = 10
_TINY = 1e-12


class Distance(nn.Module, ABC):
    """Called with (clips, size) vectors and their IDs, gives (clips,) scores."""

    @abstractmethod
    def fit(self, vectors: Tensor, ids: Tensor) -> None: ...


class Mahalanobis(Distance):
    """The squared distance from the ID's mean, under one shrunk covariance for all IDs."""

    means: Tensor
    whitening: Tensor

    def __init__(self, size: int, id_count: int) -> None:
        super().__init__()
        self.register_buffer("means", torch.zeros(id_count, size, dtype=torch.float64))
        self.register_buffer("whitening", torch.zeros(size, size, dtype=torch.float64))

    def fit(self, vectors: Tensor, ids: Tensor) -> None:
        vectors = vectors.double()
        for id in ids.unique():
            self.means[id] = vectors[ids == id].mean(dim=0)
        centred = (vectors - self.means[ids]).nan_to_num(0, 0, 0)  # a diverged model stays NaN
        values, axes = torch.linalg.eigh(shrunk_covariance(centred))
        self.whitening.copy_(axes / values.clamp(min=_TINY).sqrt())

    def forward(self, vectors: Tensor, ids: Tensor) -> Tensor:
        return ((vectors - self.means[ids]) @ self.whitening).square().sum(dim=-1).float()


def shrunk_covariance(centred: Tensor) -> Tensor:
    """The oracle-approximating shrinkage of Chen et al. (2010), invertible from any few rows."""
    count, size = centred.shape
    sample = centred.T @ centred / count
    level, energy = sample.trace() / size, sample.square().mean()
    excess = (count + 1) * (energy - level**2 / size)
    shrinkage = ((energy + level**2) / excess).clamp(max=1) if excess > 0 else 1.0
    identity = torch.eye(size, dtype=sample.dtype, device=sample.device)
    return (1 - shrinkage) * sample + shrinkage * level * identity


def cross_fit(distance: Distance, vectors: Tensor, ids: Tensor) -> Tensor:
    """Fit on all vectors, and score each under a fit that left it out, as a new clip would be."""
    distance.fit(vectors, ids)
    scores = distance(vectors, ids)  # kept for an ID's only clip
    folds = torch.full_like(ids, -1)
    for id in ids.unique():
        if (clips := int((ids == id).sum())) > 1:
            folds[ids == id] = torch.arange(clips, device=ids.device) % _FOLDS
    for fold in folds[folds >= 0].unique():
        out = folds == fold
        distance.fit(vectors[~out], ids[~out])
        scores[out] = distance(vectors[out], ids[out])
    distance.fit(vectors, ids)
    return scores
