"""The figures that we report: AUC and pAUC for each ID, then their means over the IDs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean, harmonic_mean

import numpy as np

from asdsweep.data.clips import Clip

MAX_FPR = 0.1


@dataclass(frozen=True, kw_only=True)
class Metrics:
    by_id: dict[str, tuple[float, float]]  # AUC and pAUC
    official_terms: dict[str, float] = field(default_factory=dict)  # from 2021 on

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
    terms = {
        f"section {id} {name}": area(scores[rows], anomalous[rows], max_fpr)
        for id in by_id
        for name, among, max_fpr in _official_terms(clips, anomalous)
        if len(set(anomalous[rows := among & (ids == id)])) == 2
    }
    whole = len(terms) == len(by_id) * len([*_official_terms(clips, anomalous)])
    # Without some of its terms, the official score would be another number under the same name.
    return Metrics(by_id=by_id, official_terms=terms if whole else {}) if by_id else None


def _official_terms(
    clips: Sequence[Clip], anomalous: np.ndarray
) -> Iterator[tuple[str, np.ndarray, float | None]]:
    """The name, the clips and the `max_fpr` of each area in a section's official score."""
    for domain in ("source", "target"):
        within = np.array([clip.domain == domain for clip in clips])
        if clips[0].edition == "2021":
            yield f"AUC ({domain})", within, None
            yield f"pAUC ({domain})", within, MAX_FPR
        elif clips[0].edition == "2022":
            yield f"AUC ({domain})", within | anomalous, None
    if clips[0].edition == "2022":
        yield "pAUC", np.ones(len(clips), dtype=bool), MAX_FPR


def harmonic_score(machines: Iterable[Metrics]) -> float | None:
    """The challenge's score since 2021, over all machines, sections and terms."""
    each = [list(metrics.official_terms.values()) for metrics in machines]
    return harmonic_mean([term for terms in each for term in terms]) if each and all(each) else None


def summary(machines: Sequence[Metrics]) -> dict[str, float]:
    """The figures of one machine, or of several together, by the names that tables show."""
    auc, pauc = fmean(m.auc for m in machines), fmean(m.pauc for m in machines)
    figures = {"AUC": auc, "pAUC": pauc, "mAUC": (auc + pauc) / 2}
    official = harmonic_score(machines)
    return figures if official is None else figures | {"official": official}


def area(scores: np.ndarray, anomalous: np.ndarray, max_fpr: float | None = None) -> float:
    """The area under the ROC curve, or its standardised part up to `max_fpr`."""
    import torch
    from torchmetrics.functional.classification import binary_auroc  # takes seconds to import

    if not np.isfinite(scores).all():
        raise ValueError("scores must be finite")
    # torchmetrics passes scores outside [0, 1] through a sigmoid, which ties all large ones.
    ranks = np.unique(scores, return_inverse=True)[1] / len(scores)
    return float(binary_auroc(torch.from_numpy(ranks), torch.from_numpy(anomalous).long(), max_fpr))
