"""Cut a recording into the pieces that are scored, holding one at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from asdsweep.data.audio import open_audio, require_file, require_rate
from asdsweep.data.logmel import Recipe, log_mel, power_spectrum
from asdsweep.data.precomputed import read_precomputed, require_recipe
from asdsweep.data.samples import Stretch, at_rate, one_channel, stretches
from asdsweep.data.scan import PRECOMPUTED
from asdsweep.data.signal import Problem, measure, offset, problem
from asdsweep.detector.manifest import Machine
from asdsweep.errors import require

_SILENT_DB = -156  # the log-mel of zeros is -156.5
_HEADROOM = 8  # times full scale; beyond it, samples are integers that were not scaled


@dataclass(frozen=True, kw_only=True)
class Piece:
    start: float
    seconds: float
    features: dict[Recipe, Tensor] | None  # None where there is no signal
    problem: Problem | None = None


@dataclass(frozen=True)
class Cutter:
    """For one unit. Errors leave out the file's name; the caller puts it in front."""

    machine: Machine
    id: str
    banks: Mapping[Recipe, Tensor]

    def file(self, path: Path, note: Callable[[str], object] | None = None) -> Iterator[Piece]:
        """`note` hears at the end if the file disagrees with its header."""
        if path.suffix.lower() == PRECOMPUTED:
            require_file(path)
            for recipe in self.banks:
                require_recipe(path.parent, recipe)
            yield from self.log_mel(read_precomputed(path, recipe))
            return
        with open_audio(path) as recording:
            yield from self._pieces(recording.blocks(), recording.rate)
        if note and recording.oddity:
            note(recording.oddity)

    def samples(self, samples: np.ndarray, rate: float) -> Iterator[Piece]:
        require_rate(rate)
        require(
            samples.ndim == 1 or (samples.ndim == 2 and samples.shape[0] > samples.shape[1]),
            f"has the shape {samples.shape}, not (samples,) or (samples, channels).",
        )
        require(
            samples.dtype.kind == "f" or samples.dtype in (np.int16, np.int32),
            f"holds {samples.dtype}, not floats from -1 to 1, int16 or int32.",
        )
        require(samples.size, "holds no samples.")
        require(
            samples.dtype.kind != "f" or not max(-samples.min(), samples.max()) > _HEADROOM,
            "must lie from -1 to 1. Divide 16-bit values by 32768.",
        )
        yield from self._pieces([samples.reshape(len(samples), -1)], rate)

    def log_mel(self, frames: np.ndarray) -> Iterator[Piece]:
        """Precomputed log-mels are scored whole, as they are trained on."""
        recipe, *others = self.banks
        require(not others, "is a log-mel, but the members need several recipes. Give the audio.")
        seconds = len(frames) * recipe.hop / recipe.sample_rate
        if frames.size and frames.max() < _SILENT_DB:
            yield Piece(start=0.0, seconds=seconds, features=None, problem="no signal")
        else:
            yield Piece(start=0.0, seconds=seconds, features={recipe: torch.from_numpy(frames)})

    def _pieces(self, blocks: Iterable[np.ndarray], rate: float) -> Iterator[Piece]:
        seconds = self.machine.clip_seconds
        whole = max(2 * seconds, self.machine.longest_seconds)
        return (self._piece(each, rate) for each in stretches(blocks, rate, seconds, whole))

    def _piece(self, stretch: Stretch, rate: float) -> Piece:
        typical = self.machine.typical.get(self.id)
        start, seconds = stretch.start or 0.0, len(stretch.samples) / rate
        channel = typical.channel if typical else next(iter(self.banks)).channel
        sample_rate = typical.sample_rate if typical else next(iter(self.banks)).sample_rate
        found = problem(measure(stretch.samples, rate, channel, sample_rate), typical)
        if found == "no signal":
            return Piece(start=start, seconds=seconds, features=None, problem=found)
        features = {}
        for recipe, bank in self.banks.items():
            heard, heard_rate = one_channel(stretch.samples, recipe.channel), rate
            if typical:  # as in training: no offset, and nothing above the band that it heard
                heard = heard - offset(heard, rate)
                if typical.rate < min(rate, recipe.sample_rate):
                    heard, heard_rate = at_rate(heard, rate, round(typical.rate)), typical.rate
            heard = at_rate(heard, heard_rate, recipe.sample_rate)
            features[recipe] = log_mel(power_spectrum(heard, recipe.n_fft, recipe.hop), bank)
        return Piece(start=start, seconds=seconds, features=features, problem=found)
