"""Read one channel of a sound file at the rate that a recipe wants."""

import re
import shlex
from pathlib import Path

import numpy as np
import soundfile
import soxr

from asdsweep.data.scan import NEED_CONVERTING
from asdsweep.errors import UserError, require

_DECLARED = re.compile(r"^data : (\d+) \(should be (\d+)\)", re.MULTILINE)
_STREAMED = 0x7F000000  # recorders that can't know the length declare about 2 or 4 GB


def read_audio(path: Path, rate: int, channel: int) -> np.ndarray:
    """Raises a UserError whose text reads on from the file's name."""
    if path.suffix.lower() in NEED_CONVERTING:
        convert = shlex.join(["ffmpeg", "-i", str(path), str(path.with_suffix(".wav"))])
        raise UserError(f"can't be read as it is. Convert it, then remove it: {convert}")
    try:
        with soundfile.SoundFile(path) as file:
            sizes = _DECLARED.search(file.extra_info)
            require(
                not sizes or not int(sizes[2]) + 1 < int(sizes[1]) < _STREAMED,
                "is cut off: it is shorter than its header says.",
            )
            require(
                channel < file.channels,
                f"has no channel {channel}; it has {file.channels}, counted from 0.",
            )
            samples = file.read(dtype="float32", always_2d=True)[:, channel]
            return at_rate(samples, file.samplerate, rate)
    except soundfile.LibsndfileError as error:
        raise UserError(f"is not readable audio: {error.error_string}") from error


def at_rate(samples: np.ndarray, rate: float, wanted: int) -> np.ndarray:
    require(len(samples), "holds no samples.")
    require(np.isfinite(samples).all(), "holds NaN or infinite samples.")
    samples = np.ascontiguousarray(samples)
    return samples if rate == wanted else soxr.resample(samples, rate, wanted)
