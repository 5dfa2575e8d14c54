"""mAUC of many rows of scores at once, for searches. Reported figures come from `metrics`."""

import numpy as np

from asdsweep.selection.metrics import MAX_FPR


def mean_mauc(scores: np.ndarray, anomalous: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """(rows, clips) -> (rows,). IDs that lack either label are left out; 0.5 if all do."""
    both = np.intersect1d(ids[anomalous], ids[~anomalous])
    each = [_mauc(scores[:, ids == id], anomalous[ids == id]) for id in both]
    return np.mean(each, axis=0) if each else np.full(len(scores), 0.5)


def _mauc(scores: np.ndarray, anomalous: np.ndarray) -> np.ndarray:
    """Each fault raises the ROC curve by one step, spread over the normal clips that it ties."""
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
    return (auc + pauc) / 2
