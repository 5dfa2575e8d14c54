"""Put any run's scores on one scale, on which normal clips score 50 ± 10."""

from dataclasses import dataclass

import numpy as np

from asdsweep.data.clips import ClipTable
from asdsweep.selection.thresholds import Thresholds

CENTRE, SPREAD = 50.0, 10.0
MIN_OWN = Thresholds({}).needed  # an ID has a scale of its own where it has a threshold of its own
MIN_POOLED = 5  # below this many in all, the training clips join them


@dataclass(frozen=True, kw_only=True)
class Scale:
    """One line per ID: scaled = gain * score + offset."""

    gain: tuple[float, ...]
    offset: tuple[float, ...]

    def __call__(self, scores: np.ndarray, ids: np.ndarray) -> np.ndarray:
        return np.array(self.gain)[ids] * scores + np.array(self.offset)[ids]


def standard_scale(scores: np.ndarray, table: ClipTable, cross_fitted: bool = False) -> Scale:
    """Reads no test clip. IDs are levelled by their training clips before they are pooled."""
    scores = scores.astype(float)
    ids, train, held = table.id_index, table.rows("train"), table.unseen(cross_fitted)
    if len(held) < MIN_POOLED:
        held = table.rows("train", "holdout")
    levels = np.array([np.median(scores[train[ids[train] == id]]) for id in range(len(table.ids))])
    lone = np.bincount(ids[train]) == 1  # such a clip lies at no distance from itself
    levels[lone] = 0 if lone.all() else np.median(levels[~lone])
    shifts = np.zeros_like(levels)
    if scores[train].min() < 0:  # as from some libraries' detectors; then a ratio means nothing
        shifts, levels = levels, np.ones_like(levels)
    levels[levels <= 0] = 1
    levelled = (scores[held] - shifts[ids[held]]) / levels[ids[held]]
    gain, offset = [], []
    for id, level in enumerate(levels):
        own = levelled[ids[held] == id]
        normals = own if len(own) >= MIN_OWN else levelled
        spread = normals.std() or 1.0
        gain.append(float(SPREAD / spread / level))
        offset.append(float(CENTRE - SPREAD * normals.mean() / spread - gain[-1] * shifts[id]))
    return Scale(gain=tuple(gain), offset=tuple(offset))


def constant_scale(scores: np.ndarray, table: ClipTable) -> Scale:
    """The paper's raw scores, divided by one constant so that a grid of weights can mix them."""
    gain = CENTRE / (abs(float(np.median(scores[table.rows("train")]))) or 1.0)
    return Scale(gain=(gain,) * len(table.ids), offset=(0.0,) * len(table.ids))
