"""Means and shrunk covariances, for the back ends that measure a Mahalanobis distance."""

import warnings
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from asdsweep.backends.base import BackEnd
from asdsweep.errors import require

_TINY = 1e-12


def centre(vectors: Tensor, ids: Tensor) -> tuple[Tensor, Tensor]:
    """Each ID's mean, and the vectors less their ID's."""
    vectors = vectors.double()
    means = torch.stack([vectors[ids == id].mean(dim=0) for id in ids.unique()])
    return means, vectors - means[ids]


def by_domain(ids: Tensor, targets: Tensor | None) -> tuple[Tensor, Tensor]:
    """Each clip's group, and (2, IDs) each ID's two. An ID with one domain has that twice."""
    names, groups = (2 * ids + (0 if targets is None else targets)).unique(return_inverse=True)
    first, last = (torch.searchsorted(names // 2, ids.unique(), right=r) for r in (False, True))
    return groups, torch.stack([first, last - 1])


@dataclass(frozen=True, kw_only=True)
class Whitened(BackEnd):
    shrinkage: float | None = None  # toward a sphere; None lets scikit-learn's OAS choose

    def __post_init__(self) -> None:
        require(
            self.shrinkage is None or 0 < self.shrinkage <= 1,
            f"backend.shrinkage={self.shrinkage} must be above 0 and at most 1.",
        )

    def whitening(self, centred: Tensor) -> Tensor:
        """W with W W' the inverse of the shrunk covariance, which exists for any few rows."""
        # A saved detector fits nothing, and starts without these.
        from scipy.linalg import cholesky, solve_triangular
        from sklearn.covariance import OAS, ShrunkCovariance

        plain = {"store_precision": False, "assume_centered": True}
        if self.shrinkage:
            estimator = ShrunkCovariance(shrinkage=self.shrinkage, **plain)
        else:
            estimator = OAS(**plain)
        with warnings.catch_warnings(action="ignore"):  # of a single row
            covariance = estimator.fit(centred.numpy()).covariance_
        identity = np.eye(centred.shape[1])
        inverse = solve_triangular(cholesky(covariance + _TINY * identity), identity)
        return torch.from_numpy(inverse).contiguous()


def spreads(centred: Tensor) -> Tensor:
    """Each column's standard deviation, as a unit to measure it in. Few rows may make one tiny."""
    variances = centred.square().mean(dim=0)
    floor = variances.median().clamp(min=_TINY) / len(centred) ** 2
    return (variances + floor).sqrt()
