"""Tell a fault of the recording from a fault of the machine.

Each check compares a clip with the typical one of its ID, so a machine that always pauses or
always drives the recorder hard is judged like any other.
"""

from typing import Literal

import numpy as np

from asdsweep.data.signal import BANDS, Signal

Problem = Literal[
    "no signal", "dropout", "overloaded", "low resolution", "narrow band", "wrong channel"
]

OTHER_CHANNEL_DB = 20  # by which another channel is louder, if the microphone is there
_MOSTLY = 0.9
_CLIPPED = 1e-3  # the share of samples at the limit that a knock or two doesn't reach
_CLIFF_DB, _CLIFF_BANDS = 20, 3  # steeper than a machine's spectrum falls
_TOP = BANDS - BANDS // 8  # from this band up, resamplers and codecs differ in what they keep
_NOTICEABLE_DB = 6
_MASKED_DB = 12  # noise this far below a band adds a quarter of a decibel to it


def problem(signal: Signal, typical: Signal | None, far: int | None = None) -> Problem | None:
    """Without `typical`, only what is wrong for any machine. The channel `far` may be louder."""
    if (
        typical
        and signal.loudest != far
        and signal.louder_db > typical.louder_db + OTHER_CHANNEL_DB
    ):
        return "wrong channel"
    if signal.still == 1:
        return "no signal"
    if not typical:
        return None
    if signal.still > _MOSTLY and typical.still < _MOSTLY / 2:
        return "no signal"
    unheard = np.quantile(typical.spectrum, 0.1) - _MASKED_DB
    if signal.rounding_db > max(unheard, typical.rounding_db + _NOTICEABLE_DB):
        return "low resolution"
    if signal.still and not typical.still:
        return "dropout"
    if signal.clipped > max(_CLIPPED, 5 * typical.clipped):
        return "overloaded"
    return "narrow band" if _lacks_the_top(signal, typical) else None


def _lacks_the_top(signal: Signal, typical: Signal) -> bool:
    """Whether the spectrum ends in a cliff, above which the typical clip has far more."""
    own = np.array(signal.spectrum)
    lacking = np.array(typical.spectrum) - own
    loudest_above = np.maximum.accumulate(own[::-1])[::-1]
    edges = np.arange(BANDS // 8, _TOP + 1)
    below = np.min([own[edges - gap] for gap in range(_CLIFF_BANDS, 2 * _CLIFF_BANDS + 1)], axis=0)
    for edge in edges[below - loudest_above[edges] > _CLIFF_DB]:
        shift = max(0.0, float(np.median(lacking[:edge])))  # a quieter machine lacks all bands
        same_shape = np.ptp(np.quantile(lacking[:edge], [0.1, 0.7])) < 1.5 * _CLIFF_DB
        if same_shape and np.median(lacking[edge:]) > shift + _CLIFF_DB:
            return True
    return False


def top_changes(signal: Signal, typical: Signal) -> np.ndarray | None:
    """What undoes another roll-off at the very top, for `with_top`. None if it is the same.

    Only a spectrum that falls away is changed, so a whine up there stays.
    """
    own, usual = np.array(signal.spectrum), np.array(typical.spectrum)
    level, usual_level = (np.median(each[_TOP - _CLIFF_BANDS : _TOP]) for each in (own, usual))
    wanted = np.r_[own[:_TOP], usual[_TOP:] - usual_level + level]
    rises = own[_TOP:].max() > max(level, wanted[_TOP:].max()) + _NOTICEABLE_DB / 2
    if rises or abs(wanted[-1] - own[-1]) < _NOTICEABLE_DB or typical.rate < typical.sample_rate:
        return None
    missing = (10 ** (wanted / 10) - 10 ** (own / 10)).clip(min=0)
    return np.array([10 ** ((wanted - own).clip(max=0) / 20), missing * typical.sample_rate])
