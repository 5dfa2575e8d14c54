"""Read one channel of a sound file. A UserError's text here reads on from the file's name."""

import math
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import numpy as np
import soundfile

from asdsweep.data.scan import NEED_CONVERTING
from asdsweep.errors import UserError, require

_DECLARED = re.compile(r"^data : (\d+) \(should be (\d+)\)", re.MULTILINE)
_STREAMED = 0x7F000000  # recorders that can't know the length declare about 2 or 4 GB


@contextmanager
def open_audio(path: Path) -> Iterator[soundfile.SoundFile]:
    if path.suffix.lower() in NEED_CONVERTING:
        convert = shlex.join(["ffmpeg", "-i", str(path), str(path.with_suffix(".wav"))])
        raise UserError(f"can't be read as it is. Convert it, then remove it: {convert}")
    try:
        # Bytes, so that a name in a foreign encoding opens too.
        with soundfile.SoundFile(os.fsencode(path) if os.name == "posix" else path) as file:
            sizes = _DECLARED.search(file.extra_info)
            require(
                not sizes or not int(sizes[2]) + 1 < int(sizes[1]) < _STREAMED,
                "is cut off: it is shorter than its header says.",
            )
            require_rate(file.samplerate)
            yield file
    except soundfile.LibsndfileError as error:
        raise UserError(f"is not readable audio: {error.error_string}") from error


def require_rate(rate: float) -> None:
    require(100 <= rate <= 1e6, f"has a sample rate of {rate:g} Hz, outside 100 Hz to 1 MHz.")


def duration(path: Path) -> float:
    with open_audio(path) as file:
        return file.frames / file.samplerate


def span(start: float, seconds: float | None, rate: float) -> tuple[int, int]:
    """The first sample and the number of samples; -1 for all the rest."""
    return round(start * rate), -1 if seconds is None else round(seconds * rate)


def read_span(file: soundfile.SoundFile, start: float, seconds: float | None) -> np.ndarray:
    first, count = span(start, seconds, file.samplerate)
    file.seek(first)
    return file.read(count, dtype="float32", always_2d=True)  # (samples, channels)


def read_audio(
    path: Path, rate: int, channel: int, start: float = 0, seconds: float | None = None
) -> np.ndarray:
    with open_audio(path) as file:
        return at_rate(one_channel(read_span(file, start, seconds), channel), file.samplerate, rate)


def one_channel(samples: np.ndarray, channel: int) -> np.ndarray:
    channels = samples.shape[1]
    require(channel < channels, f"has no channel {channel}; it has {channels}, counted from 0.")
    require(len(samples), "holds no samples.")
    require(np.isfinite(samples[:, channel]).all(), "holds NaN or infinite samples.")
    return np.ascontiguousarray(samples[:, channel])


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
