"""Cut a recording into the pieces that are scored, holding one at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from asdsweep.data.audio import at_rate, one_channel, open_audio, read_span, require_rate, span
from asdsweep.data.logmel import Recipe, log_mel, power_spectrum
from asdsweep.data.precomputed import read_precomputed, require_recipe
from asdsweep.data.scan import PRECOMPUTED
from asdsweep.detector.manifest import Machine
from asdsweep.errors import require

_SILENT_DB = -156  # the log-mel of zeros is -156.5
_HEADROOM = 8  # times full scale; beyond it, samples are integers that were not scaled
_LEAST_REST = 0.1  # of a piece; a shorter rest at the end isn't scored

Banks = Mapping[Recipe, Tensor]


@dataclass(frozen=True, kw_only=True)
class Piece:
    start: float
    seconds: float
    features: dict[Recipe, Tensor] | None  # None for digital silence


def from_file(path: Path, machine: Machine, banks: Banks) -> Iterator[Piece]:
    require(path.is_file(), "is not there.")
    if path.suffix.lower() == PRECOMPUTED:
        for recipe in banks:
            require_recipe(path.parent, recipe)
        yield from from_log_mel(read_precomputed(path, recipe), banks)
        return
    with open_audio(path) as file:
        for start, seconds in _spans(file.frames / file.samplerate, machine):
            yield _piece(read_span(file, start, seconds), file.samplerate, start, banks)


def from_samples(
    samples: np.ndarray, rate: float, machine: Machine, banks: Banks
) -> Iterator[Piece]:
    require_rate(rate)
    require(
        samples.ndim == 1 or (samples.ndim == 2 and samples.shape[0] > samples.shape[1]),
        f"has the shape {samples.shape}, not (samples,) or (samples, channels).",
    )
    require(
        samples.dtype.kind == "f" or samples.dtype in (np.int16, np.int32),
        f"holds {samples.dtype}, not floats from -1 to 1, int16 or int32.",
    )
    full_scale = 1 if samples.dtype.kind == "f" else -np.iinfo(samples.dtype).min
    channels = samples[:, None] if samples.ndim == 1 else samples
    for start, seconds in _spans(len(samples) / rate, machine):
        first, count = span(start, seconds, rate)
        part = (channels[first:][: count if count > 0 else None] / full_scale).astype(np.float32)
        require(
            not (np.abs(part) > _HEADROOM).any(),
            "must lie from -1 to 1. Divide 16-bit values by 32768.",
        )
        yield _piece(part, rate, start, banks)


def from_log_mel(frames: np.ndarray, banks: Banks) -> Iterator[Piece]:
    """Precomputed log-mels are scored whole, as they are trained on."""
    recipe, *others = banks
    require(not others, "is a log-mel, but the members need several recipes. Give the audio.")
    silent = frames.size and frames.max() < _SILENT_DB
    features = None if silent else {recipe: torch.from_numpy(frames)}
    yield Piece(start=0.0, seconds=len(frames) * recipe.hop / recipe.sample_rate, features=features)


def _spans(length: float, machine: Machine) -> Iterator[tuple[float, float | None]]:
    """The last piece ends with the recording, so it may overlap the one before."""
    piece = machine.clip_seconds
    if length <= max(2 * piece, machine.longest_seconds):
        yield 0.0, None
        return
    whole = int(length / piece)
    yield from ((number * piece, piece) for number in range(whole))
    if length - whole * piece > _LEAST_REST * piece:
        yield length - piece, piece


def _piece(samples: np.ndarray, rate: float, start: float, banks: Banks) -> Piece:
    features = {}
    for recipe, bank in banks.items():
        channel = one_channel(samples, recipe.channel)
        if channel.min() == channel.max():
            return Piece(start=start, seconds=len(samples) / rate, features=None)
        power = power_spectrum(at_rate(channel, rate, recipe.sample_rate), recipe.n_fft, recipe.hop)
        features[recipe] = log_mel(power, bank)
    return Piece(start=start, seconds=len(samples) / rate, features=features)
