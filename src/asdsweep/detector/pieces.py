"""Cut a recording into the pieces that are scored, holding one at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
import torch
from torch import Tensor

from asdsweep.data.audio import open_audio, require_file, require_rate
from asdsweep.data.samples import Stretch, one_channel, stretches
from asdsweep.data.scan import PRECOMPUTED
from asdsweep.data.signal import measure, offset, sounding
from asdsweep.data.signal_problems import Problem, problem, top_changes
from asdsweep.detector.manifest import Machine
from asdsweep.errors import require
from asdsweep.features.base import Constants, Features, Sound, SoundFeatures
from asdsweep.features.denoised import Denoised
from asdsweep.features.log_mel import LogMel
from asdsweep.features.precomputed import as_log_mel, read_precomputed, require_recipe

_SILENT_DB = -156  # the log-mel of zeros is -156.5
_HEADROOM = 8  # times full scale; beyond it, samples are integers that were not scaled


@dataclass(frozen=True, kw_only=True)
class Piece:
    start: float
    seconds: float
    features: dict[Features, Tensor] | None  # None where there is no signal
    problem: Problem | None = None


@dataclass(frozen=True)
class Cutter:
    """For one unit. Errors leave out the file's name; the caller puts it in front."""

    machine: Machine
    id: str
    constants: Mapping[Features, Constants]  # of each kind that a member reads

    @property
    def recipe(self) -> LogMel:
        """That a precomputed log-mel must have."""
        first, *others = self.constants
        require(not others, "is a log-mel, but the members read several kinds. Give the audio.")
        return as_log_mel(first)

    def file(self, path: Path, note: Callable[[str], object] | None = None) -> Iterator[Piece]:
        """`note` hears at the end if the file disagrees with its header."""
        if path.suffix.lower() == PRECOMPUTED:
            require_file(path)
            require_recipe(path.parent, self.recipe)
            yield from self.log_mel(read_precomputed(path, self.recipe))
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
        recipe, seconds = self.recipe, self.recipe.seconds(len(frames))
        if frames.size and frames.max() < _SILENT_DB:
            yield Piece(start=0.0, seconds=seconds, features=None, problem="no signal")
        else:
            yield Piece(start=0.0, seconds=seconds, features={recipe: torch.from_numpy(frames)})

    def vector(self, values: np.ndarray) -> Iterator[Piece]:
        columns = self.machine.columns
        require(columns, "is a vector, but this detector was trained on sound.")
        require(
            values.shape == (len(columns),) and values.dtype.kind in "fiu",
            f"must hold {len(columns)} numbers, one for each column.",
        )
        require(np.isfinite(values).all(), "holds NaN or infinite values.")
        frame = torch.tensor(values[None], dtype=torch.float32)
        yield Piece(start=0.0, seconds=0.0, features=dict.fromkeys(self.constants, frame))

    def _pieces(self, blocks: Iterable[np.ndarray], rate: float) -> Iterator[Piece]:
        require(not self.machine.columns, "is sound, but this detector was trained on vectors.")
        seconds = self.machine.clip_seconds
        whole = max(2 * seconds, self.machine.longest_seconds)
        return (self._piece(each, rate) for each in stretches(blocks, rate, seconds, whole))

    def _piece(self, stretch: Stretch, rate: float) -> Piece:
        typical = self.machine.typical.get(self.id)
        start, seconds = stretch.start or 0.0, len(stretch.samples) / rate
        kinds = cast(Mapping[SoundFeatures, Constants], self.constants)
        heard = typical or next(iter(kinds))
        samples = stretch.samples
        if typical and not typical.still:
            samples = samples[sounding(one_channel(samples, heard.channel), rate)]
        signal = measure(samples, rate, heard.channel, heard.sample_rate)
        far = next((kind.far_channel for kind in kinds if isinstance(kind, Denoised)), None)
        if (found := problem(signal, typical, far)) == "no signal":
            return Piece(start=start, seconds=seconds, features=None, problem=found)
        sound = Sound(samples, rate)
        if typical:  # as in training: no offset, and the same upper end of the band
            constant = offset(one_channel(samples, heard.channel), rate)
            top = None if found else top_changes(signal, typical)
            sound = Sound(samples, rate, constant, typical.rate, top)
        features: dict[Features, Tensor] = {kind: kind.of(sound, kinds[kind]) for kind in kinds}
        return Piece(start=start, seconds=seconds, features=features, problem=found)
