"""How far a figure could move with other test clips like these."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from asdsweep.data.clips import Clip
from asdsweep.selection.ranking import mean_mauc

_DRAWS = 500

Interval = tuple[float, float]


def resampled_mauc(scores: np.ndarray, clips: Sequence[Clip]) -> np.ndarray:
    """(rows, clips) -> (rows, draws). All rows see the same draws, so they can be subtracted.

    Each ID's normal clips and faults are drawn apart, and a fault's recording as a whole.
    """
    strata: dict[object, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for column, clip in enumerate(clips):
        strata[clip.id, clip.anomalous][clip.event].append(column)
    rng, counts = np.random.default_rng(0), np.zeros((_DRAWS, len(clips)), dtype=np.int32)
    for events in strata.values():
        drawn = rng.multinomial(len(events), np.full(len(events), 1 / len(events)), _DRAWS)
        for times, columns in zip(drawn.T, events.values(), strict=True):
            counts[:, columns] = times[:, None]
    anomalous = np.array([clip.anomalous for clip in clips], dtype=bool)
    ids = np.unique([clip.id for clip in clips], return_inverse=True)[1]
    draws = (np.repeat(np.arange(len(clips)), times) for times in counts)
    return np.array([mean_mauc(scores[:, d], anomalous[d], ids[d]) for d in draws]).T


def interval(draws: np.ndarray) -> Interval:
    """The middle 95%."""
    low, high = np.quantile(draws, [0.025, 0.975])
    return float(low), float(high)
