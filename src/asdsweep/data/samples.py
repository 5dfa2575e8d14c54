"""Cut, convert and resample decoded sound.

Errors leave out the file's name; the caller puts it in front.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from asdsweep.errors import require

_LEAST_REST = 0.1  # of a piece; a shorter rest at the end is dropped


@dataclass(frozen=True, kw_only=True)
class Stretch:
    start: float | None  # in seconds; None for a whole recording
    samples: np.ndarray  # (samples, channels), as decoded
    overlaps: bool = False  # the one before, so that it ends with the recording


def stretches(
    blocks: Iterable[np.ndarray], rate: float, seconds: float, whole: float
) -> Iterator[Stretch]:
    """One stretch for a recording of up to `whole` seconds, and else pieces of `seconds`."""
    size, number = round(seconds * rate), 0
    held: deque[tuple[int, np.ndarray]] = deque()  # blocks, each with the place of its first sample
    heard = 0

    def span(begin: int, end: int) -> np.ndarray:
        while held[0][0] + len(held[0][1]) <= begin:
            held.popleft()
        parts = [block[max(0, begin - at) : end - at] for at, block in held if at < end]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    for block in blocks:
        held.append((heard, block))
        heard += len(block)
        while heard > whole * rate and (begin := round(number * seconds * rate)) + size <= heard:
            yield Stretch(start=number * seconds, samples=span(begin, begin + size))
            number += 1
    if not number:
        require(heard, "holds no samples.")
        yield Stretch(start=None, samples=span(0, heard))
    elif heard / rate - number * seconds > _LEAST_REST * seconds:
        yield Stretch(
            start=heard / rate - seconds, samples=span(heard - size, heard), overlaps=True
        )


def one_channel(samples: np.ndarray, channel: int) -> np.ndarray:
    """(samples, channels) of any type -> (samples,) as floats from -1 to 1."""
    channels = samples.shape[1]
    require(channel < channels, f"has no channel {channel}; it has {channels}, counted from 0.")
    chosen = as_floats(samples[:, channel])
    require(
        samples.dtype.kind != "f" or np.isfinite(chosen).all(), "holds NaN or infinite samples."
    )
    return chosen


def as_floats(samples: np.ndarray) -> np.ndarray:
    floats = samples.astype(np.float32)
    if samples.dtype == np.uint8:
        return (floats - 128) / 128
    return floats if samples.dtype.kind == "f" else floats / -float(np.iinfo(samples.dtype).min)


def at_rate(samples: np.ndarray, rate: float, wanted: int) -> np.ndarray:
    """Through the FFT: a filter would dim the top mel bands, and scores notice that."""
    if rate == wanted:
        return samples
    from scipy import fft, signal  # takes a second to import

    ratio = Fraction(wanted, round(rate))
    step = ratio.denominator  # whole steps resample to whole samples
    margin = step * math.ceil(rate / 20 / step)  # mirrored, since the FFT wraps around
    size = step * fft.next_fast_len(math.ceil((len(samples) + 2 * margin) / step), real=True)
    padded = np.pad(samples, (margin, size - margin - len(samples)), mode="reflect")
    resampled = signal.resample(padded, int(size * ratio))
    return resampled[int(margin * ratio) :][: round(len(samples) * ratio)]


def with_top(samples: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """`changes` are for bands of equal width: (2, bands), a gain and the variance of added noise.

    What a filter has removed can't be made louder again, so steady noise takes its place.
    """
    spectrum = np.fft.rfft(np.r_[samples, samples[::-1]])  # mirrored, since the FFT wraps around
    gain, variance = changes[:, np.arange(len(spectrum)) * changes.shape[1] // len(spectrum)]
    noise = np.fft.rfft(np.random.RandomState(0).standard_normal(2 * len(samples)))
    changed = np.fft.irfft(spectrum * gain + noise * np.sqrt(variance))
    return changed[: len(samples)].astype(np.float32)
