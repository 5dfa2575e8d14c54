"""Figures of many rows of scores at once, for searches. Reported ones come from `metrics`."""

import numpy as np

from asdsweep.data.clips import Edition
from asdsweep.selection.metrics import MAX_FPR


def merit(
    scores: np.ndarray,
    anomalous: np.ndarray,
    ids: np.ndarray,
    targets: np.ndarray,
    edition: Edition | None,
) -> np.ndarray:
    """(rows, clips) -> (rows,). `targets` says which clips are of the target domain.

    From 2021 on it is the official score. Before, or if an ID lacks a domain, it is the mAUC.
    """
    if edition not in ("2021", "2022"):
        return mean_mauc(scores, anomalous, ids)
    terms = []
    for id in np.intersect1d(ids[anomalous], ids[~anomalous]):
        own = ids == id
        for within in (~targets, targets):
            among = own & (within if edition == "2021" else within | anomalous)
            if anomalous[among].all() or not anomalous[among].any():
                return mean_mauc(scores, anomalous, ids)
            auc, pauc = _areas(scores[:, among], anomalous[among])
            terms += [auc, pauc] if edition == "2021" else [auc]
        if edition == "2022":
            terms.append(_areas(scores[:, own], anomalous[own])[1])
    if not terms:
        return mean_mauc(scores, anomalous, ids)
    with np.errstate(divide="ignore"):  # a term of 0 makes the score 0
        return 1 / np.mean(1 / np.array(terms), axis=0)


def mean_mauc(scores: np.ndarray, anomalous: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """(rows, clips) -> (rows,). IDs that lack either label are left out; 0.5 if all do."""
    both = np.intersect1d(ids[anomalous], ids[~anomalous])
    areas = (_areas(scores[:, ids == id], anomalous[ids == id]) for id in both)
    each = [(auc + pauc) / 2 for auc, pauc in areas]
    return np.mean(each, axis=0) if each else np.full(len(scores), 0.5)


def _areas(scores: np.ndarray, anomalous: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """AUC and pAUC. A fault raises the ROC curve by a step, spread over the normals it ties."""
    normals, faults = np.sort(scores[:, ~anomalous]), np.sort(scores[:, anomalous])
    pairs = list(zip(normals, faults, strict=True))  # sorted faults are found faster
    begin, end = (  # (rows, faults): the false-positive rates between which the step rises
        1 - np.array([row.searchsorted(among, side) for row, among in pairs]) / normals.shape[1]
        for side in ("right", "left")
    )
    auc = 1 - (begin + end).mean(axis=1) / 2
    rising = (np.minimum(end, MAX_FPR) - begin).clip(min=0)
    partial = (MAX_FPR - end).clip(min=0) + rising**2 / (2 * (end - begin).clip(min=1e-12))
    chance = MAX_FPR**2 / 2
    pauc = (1 + (partial.mean(axis=1) - chance) / (MAX_FPR - chance)) / 2
    return auc, pauc
