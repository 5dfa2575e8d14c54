"""Measure how a stretch of sound was recorded."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_high, median_low

import numpy as np
import torch

from asdsweep.data.samples import as_floats, one_channel

BANDS = 64  # of equal width, up to half of `sample_rate`
_FRAME_SECONDS = 0.032
_STILL_SECONDS = 0.01  # two such blocks in a row without any change are a dropout
_MOMENT = 0.1  # of a clip
_HANN_POWER = 3 / 8
_AUDIBLE_PEAK = 0.01  # below it, many samples share the peak's value by rounding alone
_FLOOR_DB = -250.0


@dataclass(frozen=True, kw_only=True)
class Signal:
    """What is measured of one stretch or, as `typical_of` gives it, of an ID's typical clip."""

    channel: int
    sample_rate: int  # the setting, which the spectrum's bands follow
    rate: float  # the recording's own
    still: float  # the share of digital silence
    clipped: float  # the share of samples at the limit
    rounding_db: float  # the noise that coarse samples add, as in the spectrum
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
    spectrum = _spectrum(heard, rate, sample_rate)
    values, counts = np.unique(heard[:: 1 + len(heard) // 4096].round(6), return_counts=True)
    floor = min((each for each in spectrum if each > _FLOOR_DB), default=_FLOOR_DB)
    return Signal(
        channel=channel,
        sample_rate=sample_rate,
        rate=rate,
        still=_still_share(heard, rate),
        clipped=_clipped_share(heard, len(values)),
        rounding_db=_rounding_db(values, counts, rate, floor),
        louder_db=round(float(levels.max() - levels[channel]), 1),
        loudest=int(levels.argmax()),
        spectrum=spectrum,
    )


def offset(samples: np.ndarray, rate: float) -> float:
    """A constant that would show in the lowest band. 0 where it is lost in the slow swings."""
    means = _blocks(samples, rate, _FRAME_SECONDS).mean(axis=1)
    mean = float(samples.mean())
    # The mean of few blocks is itself uncertain, so there it must stand out further.
    return mean if abs(mean) > means.std() * max(0.5, 5 / len(means) ** 0.5) else 0.0


def typical_of(signals: Sequence[Signal]) -> Signal:
    """The median of each measure. Of two equal camps it takes the better one."""
    spectra = np.sort([signal.spectrum for signal in signals], axis=0)
    return Signal(
        channel=signals[0].channel,
        sample_rate=signals[0].sample_rate,
        rate=median_high(signal.rate for signal in signals),
        still=median_low(signal.still for signal in signals),
        clipped=median_low(signal.clipped for signal in signals),
        rounding_db=median_low(signal.rounding_db for signal in signals),
        louder_db=median_low(signal.louder_db for signal in signals),
        loudest=median_high(signal.loudest for signal in signals),
        spectrum=tuple(spectra[len(spectra) // 2].tolist()),
    )


def sounding(samples: np.ndarray, rate: float) -> slice:
    """All but a moment of digital silence at either end, as recorders and codecs leave it."""

    def still(run: np.ndarray) -> int:
        count = int(np.argmax(run != run[0]))
        return count if _STILL_SECONDS * rate <= count <= _MOMENT * len(run) else 0

    return slice(still(samples), len(samples) - still(samples[::-1]))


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


def _clipped_share(samples: np.ndarray, levels: int) -> float:
    """At full scale, or piled up at a lower limit: it may have been turned down since."""
    low, high = float(samples.min()), float(samples.max())
    if high - low < 2 * _AUDIBLE_PEAK:
        return 0.0

    def within(share: float) -> int:
        margin = share * (high - low)
        return int(np.count_nonzero((samples >= high - margin) | (samples <= low + margin)))

    piled = within(1e-5) - 8  # every clip has its extremes
    if piled > 0 and (levels < 32 or 2 * piled < within(1e-2)):  # a pure tone dwells there too
        piled = 0
    full = int(np.count_nonzero(np.abs(samples) >= 0.99)) if max(high, -low) >= 0.99 else 0
    return max(0, piled, full) / len(samples)


def _rounding_db(levels: np.ndarray, counts: np.ndarray, rate: float, floor_db: float) -> float:
    """The noise of 8-bit samples, where the spectrum is nowhere far below it."""
    if not 2 < len(levels) <= 256:
        return _FLOOR_DB
    step = np.sqrt(np.average(np.gradient(levels) ** 2, weights=counts))
    decibels = round(float(10 * np.log10(step**2 / 12 / rate)), 1)
    return decibels if step > 2**-14 and floor_db > decibels - 6 else _FLOOR_DB


def _spectrum(samples: np.ndarray, rate: float, sample_rate: int) -> tuple[float, ...]:
    """Bands above the recording's own top are at the floor."""
    frames = torch.from_numpy(_blocks(samples - samples.mean(), rate, 8 * BANDS / sample_rate))
    size = frames.shape[1]
    transformed = torch.view_as_real(torch.fft.rfft(frames * torch.hann_window(size)))
    power = transformed.square_().mean(dim=0).sum(dim=1).numpy().astype(float) / (
        size * rate * _HANN_POWER
    )
    bands = (np.arange(len(power)) * (rate / size) * 2 * BANDS / sample_rate).astype(int)
    sums, counts = (np.bincount(bands, each, BANDS)[:BANDS] for each in (power, None))
    decibels = 10 * np.log10(sums / np.maximum(counts, 1) + 10 ** (_FLOOR_DB / 10))
    return tuple(np.nan_to_num(decibels, posinf=-_FLOOR_DB).round(1).tolist())
