"""The figures that we report: AUC and pAUC for each ID, then their means over the IDs."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import torch

from asdsweep.data.clips import Clip

MAX_FPR = 0.1


@dataclass(frozen=True, kw_only=True)
class Metrics:
    by_id: dict[str, tuple[float, float]]  # AUC and pAUC

    @property
    def auc(self) -> float:
        return fmean(auc for auc, _ in self.by_id.values())

    @property
    def pauc(self) -> float:
        return fmean(pauc for _, pauc in self.by_id.values())

    @property
    def mauc(self) -> float:
        return (self.auc + self.pauc) / 2


def evaluate(scores: np.ndarray, clips: Sequence[Clip]) -> Metrics | None:
    """Measure labelled clips of one machine. An ID that lacks either label is left out."""
    ids = np.array([clip.id for clip in clips])
    anomalous = np.array([clip.anomalous for clip in clips], dtype=bool)
    by_id = {}
    for id in sorted(set(ids[anomalous]) & set(ids[~anomalous])):
        own = scores[ids == id], anomalous[ids == id]
        by_id[str(id)] = area(*own), area(*own, max_fpr=MAX_FPR)
    return Metrics(by_id=by_id) if by_id else None


def area(scores: np.ndarray, anomalous: np.ndarray, max_fpr: float | None = None) -> float:
    """The area under the ROC curve, or its standardised part up to `max_fpr`."""
    from torchmetrics.functional.classification import binary_auroc  # takes seconds to import

    if not np.isfinite(scores).all():
        raise ValueError("scores must be finite")
    # torchmetrics passes scores outside [0, 1] through a sigmoid, which ties all large ones.
    ranks = np.unique(scores, return_inverse=True)[1] / len(scores)
    return float(binary_auroc(torch.from_numpy(ranks), torch.from_numpy(anomalous).long(), max_fpr))
