"""Tell a fault of the recording from a fault of the machine.

Each check compares a stretch with what is usual for its ID, so a machine that always pauses or
always drives the recorder hard is judged like any other.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_high
from typing import Literal

import numpy as np
import torch

from asdsweep.data.samples import as_floats, one_channel

Problem = Literal["no signal", "dropout", "overloaded", "narrow band", "wrong channel"]

BANDS = 64  # of equal width, up to half of `sample_rate`
OTHER_CHANNEL_DB = 20  # by which another channel is louder, if the microphone is there
_FRAME_SECONDS = 0.032
_STILL_SECONDS = 0.01  # two such blocks in a row without any change are a dropout
_MOSTLY = 0.9
_CLIPPED = 1e-3  # the share of samples at the limit that a knock or two doesn't reach
_AUDIBLE_PEAK = 0.01  # below it, many samples share the peak's value by rounding alone
_CLIFF_DB, _CLIFF_BANDS = 20, 3  # steeper than a machine's spectrum falls
_FLOOR_DB = -250.0


@dataclass(frozen=True, kw_only=True)
class Signal:
    """What is measured of one stretch or, as `usual` gives it, of an ID's typical clip."""

    channel: int
    sample_rate: int  # the setting, which the spectrum's bands follow
    rate: float  # the recording's own
    still: float  # the share of digital silence
    clipped: float  # the share of samples at the limit
    louder_db: float  # by which the loudest channel exceeds this one
    loudest: int
    spectrum: tuple[float, ...]  # power per hertz, in dB


def measure(samples: np.ndarray, rate: float, channel: int, sample_rate: int) -> Signal:
    """`samples` are (samples, channels), as decoded."""
    heard = one_channel(samples, channel)
    levels = np.zeros(samples.shape[1])
    if len(levels) > 1:
        with np.errstate(all="ignore"):  # other channels may hold anything
            spreads = [as_floats(each).std() for each in samples.T]
        levels = 20 * np.log10(np.nan_to_num(spreads, posinf=0) + 1e-10)
    return Signal(
        channel=channel,
        sample_rate=sample_rate,
        rate=rate,
        still=_still_share(heard, rate),
        clipped=_clipped_share(heard),
        louder_db=round(float(levels.max() - levels[channel]), 1),
        loudest=int(levels.argmax()),
        spectrum=_spectrum(heard, rate, sample_rate),
    )


def offset(samples: np.ndarray, rate: float) -> float:
    """A constant that would show in the lowest band. 0 where it is lost in the slow swings."""
    means = _blocks(samples, rate, _FRAME_SECONDS).mean(axis=1)
    mean = float(samples.mean())
    # The mean of few blocks is itself uncertain, so there it must stand out further.
    return mean if abs(mean) > means.std() * max(0.5, 5 / len(means) ** 0.5) else 0.0


def usual(signals: Sequence[Signal]) -> Signal:
    """The median of each measure. Of two equal camps it takes the wider band."""
    spectra = np.sort([signal.spectrum for signal in signals], axis=0)
    return Signal(
        channel=signals[0].channel,
        sample_rate=signals[0].sample_rate,
        rate=median_high(signal.rate for signal in signals),
        still=float(np.quantile([signal.still for signal in signals], 0.5, method="lower")),
        clipped=float(np.quantile([signal.clipped for signal in signals], 0.5, method="lower")),
        louder_db=float(np.quantile([each.louder_db for each in signals], 0.5, method="lower")),
        loudest=median_high(signal.loudest for signal in signals),
        spectrum=tuple(spectra[len(spectra) // 2].tolist()),
    )


def problem(signal: Signal, typical: Signal | None) -> Problem | None:
    """Without `typical`, only what is wrong for any machine."""
    if typical and signal.louder_db > typical.louder_db + OTHER_CHANNEL_DB:
        return "wrong channel"
    if signal.still == 1:
        return "no signal"
    if not typical:
        return None
    if signal.still > _MOSTLY and typical.still < _MOSTLY / 2:
        return "no signal"
    if signal.still and not typical.still:
        return "dropout"
    if signal.clipped > max(_CLIPPED, 5 * typical.clipped):
        return "overloaded"
    return "narrow band" if _lacks_the_top(signal, typical) else None


def _lacks_the_top(signal: Signal, typical: Signal) -> bool:
    """Whether the spectrum ends in a cliff, above which the typical clip has far more."""
    own = np.array(signal.spectrum)
    lacking = np.array(typical.spectrum) - own
    for edge in range(BANDS // 8, BANDS - 1):
        below = np.median(own[edge - 2 * _CLIFF_BANDS : edge - _CLIFF_BANDS + 1])
        shift = max(0.0, float(np.median(lacking[:edge])))  # a quieter machine lacks all bands
        if below - own[edge:].max() > _CLIFF_DB and np.median(lacking[edge:]) > shift + _CLIFF_DB:
            return True
    return False


def _blocks(samples: np.ndarray, rate: float, seconds: float) -> np.ndarray:
    size = min(len(samples), max(4, round(seconds * rate)))
    return samples[: len(samples) // size * size].reshape(-1, size)


def _still_share(samples: np.ndarray, rate: float) -> float:
    blocks = _blocks(samples, rate, _STILL_SECONDS)
    still = (blocks == blocks[:, :1]).all(axis=1)
    if still.all():
        return 1.0
    pairs = still[1:] & still[:-1]
    return float((np.r_[pairs, False] | np.r_[False, pairs]).mean())


def _clipped_share(samples: np.ndarray) -> float:
    """At full scale, or at a lower limit: the recording may have been turned down since."""
    low, high = float(samples.min()), float(samples.max())
    if high - low < 2 * _AUDIBLE_PEAK:
        return 0.0
    near = 1e-5 * (high - low)
    at_limit = (samples >= min(high - near, 0.99)) | (samples <= max(low + near, -0.99))
    return max(0, int(np.count_nonzero(at_limit)) - 8) / len(samples)  # every clip has its extremes


def _spectrum(samples: np.ndarray, rate: float, sample_rate: int) -> tuple[float, ...]:
    """Bands above the recording's own top are at the floor."""
    frames = torch.from_numpy(_blocks(samples - samples.mean(), rate, 8 * BANDS / sample_rate))
    size = frames.shape[1]
    transformed = torch.view_as_real(torch.fft.rfft(frames * torch.hann_window(size)))
    power = transformed.square_().mean(dim=0).sum(dim=1).numpy().astype(float) / (size * rate)
    bands = (np.arange(len(power)) * (rate / size) * 2 * BANDS / sample_rate).astype(int)
    sums, counts = (np.bincount(bands, each, BANDS)[:BANDS] for each in (power, None))
    decibels = 10 * np.log10(sums / np.maximum(counts, 1) + 10 ** (_FLOOR_DB / 10))
    return tuple(np.nan_to_num(decibels, posinf=-_FLOOR_DB).round(1).tolist())
