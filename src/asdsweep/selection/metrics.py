"""The figures that we report: AUC and pAUC for each ID, then their means over the IDs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean, harmonic_mean

import numpy as np

from asdsweep.data.clips import Clip

MAX_FPR = 0.1
DOMAINS = "source", "target"
OFFICIAL = "official"


@dataclass(frozen=True, kw_only=True)
class Metrics:
    by_id: dict[str, tuple[float, float]]  # AUC and pAUC
    official_terms: dict[str, float] = field(default_factory=dict)  # from 2021 on
    by_domain: dict[str, float] = field(default_factory=dict)  # AUC, where the clips have both

    @property
    def auc(self) -> float:
        return fmean(auc for auc, _ in self.by_id.values())

    @property
    def pauc(self) -> float:
        return fmean(pauc for _, pauc in self.by_id.values())

    @property
    def mauc(self) -> float:
        return (self.auc + self.pauc) / 2

    @property
    def merit(self) -> float:
        """What runs are ranked by: the official score where there is one, and else the mAUC."""
        official = harmonic_score([self])
        return self.mauc if official is None else official


def evaluate(scores: np.ndarray, clips: Sequence[Clip]) -> Metrics | None:
    """Measure labelled clips of one machine. An ID that lacks either label is left out."""
    ids = np.array([clip.id for clip in clips])
    anomalous = np.array([clip.anomalous for clip in clips], dtype=bool)
    by_id = {}
    for id in sorted(set(ids[anomalous]) & set(ids[~anomalous])):
        own = scores[ids == id], anomalous[ids == id]
        by_id[str(id)] = area(*own), area(*own, max_fpr=MAX_FPR)
    if not by_id:
        return None
    terms = {
        f"section {id} {name}": area(scores[rows], anomalous[rows], max_fpr)
        for id in by_id
        for name, among, max_fpr in _official_terms(clips, anomalous)
        if len(set(anomalous[rows := among & (ids == id)])) == 2
    }
    whole = len(terms) == len(by_id) * len([*_official_terms(clips, anomalous)])
    aucs = {
        domain: [
            area(scores[rows], anomalous[rows])
            for id in by_id
            if len(set(anomalous[rows := among & (ids == id)])) == 2
        ]
        for domain, among in _domains(clips, anomalous).items()
    }
    return Metrics(
        by_id=by_id,
        # Without some of its terms, the official score would be another number under the same name.
        official_terms=terms if whole else {},
        by_domain={name: fmean(each) for name, each in aucs.items()} if all(aucs.values()) else {},
    )


def _domains(clips: Sequence[Clip], anomalous: np.ndarray) -> dict[str, np.ndarray]:
    """The clips of each domain's AUC: its normal ones and all faults, or in 2021 its own faults."""
    shared = anomalous & (clips[0].edition != "2021")
    return {name: shared | np.array([clip.domain == name for clip in clips]) for name in DOMAINS}


def _official_terms(
    clips: Sequence[Clip], anomalous: np.ndarray
) -> Iterator[tuple[str, np.ndarray, float | None]]:
    """The name, the clips and the `max_fpr` of each area in a section's official score."""
    for domain, among in _domains(clips, anomalous).items():
        if clips[0].edition in ("2021", "2022"):
            yield f"AUC ({domain})", among, None
        if clips[0].edition == "2021":
            yield f"pAUC ({domain})", among, MAX_FPR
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
    if all(m.by_domain for m in machines):
        figures |= {f"{name} AUC": fmean(m.by_domain[name] for m in machines) for name in DOMAINS}
    official = harmonic_score(machines)
    return figures if official is None else figures | {OFFICIAL: official}


def column(figure: str) -> str:
    """A figure's name in files, DataFrames and MLflow."""
    return figure.lower().replace(" ", "_")


def area(scores: np.ndarray, anomalous: np.ndarray, max_fpr: float | None = None) -> float:
    """The area under the ROC curve, or its standardised part up to `max_fpr`."""
    import torch
    from torchmetrics.functional.classification import binary_auroc  # takes seconds to import

    if not np.isfinite(scores).all():
        raise ValueError("scores must be finite")
    # torchmetrics passes scores outside [0, 1] through a sigmoid, which ties all large ones.
    ranks = np.unique(scores, return_inverse=True)[1] / len(scores)
    return float(binary_auroc(torch.from_numpy(ranks), torch.from_numpy(anomalous).long(), max_fpr))
