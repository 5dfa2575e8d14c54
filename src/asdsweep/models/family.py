"""What every model family offers to sweeps, ensembles and detectors."""

from abc import ABC, abstractmethod
from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import Any, Self, cast

import torch
from torch import Tensor, nn

from asdsweep.data.spectrograms import Spectrograms
from asdsweep.scoring.distances import Distance, cross_fit

Scores = dict[str, Tensor]  # by aggregation, one value per clip

_GPU_BATCH_FRAMES = 1 << 16


class Model(nn.Module, ABC):
    """Scores clips: some scores directly, the rest as distances of one vector per clip."""

    distances: nn.ModuleDict
    clips_at_once = 1  # on a CPU, whose cache more would overflow

    @abstractmethod
    def describe(self, clips: Tensor, ids: Tensor) -> tuple[Scores, Tensor]:
        """(clips, frames, mels) in dB -> the direct scores, and (clips, size) vectors."""

    @abstractmethod
    def expected(self, clip: Tensor, id: Tensor) -> Tensor:
        """What a normal unit would have sounded like: (frames, mels) in dB -> the same."""

    @torch.no_grad()
    def calibrate(self, train: Spectrograms) -> Scores:
        """Fit the distances on the training clips, and return those clips' scores."""
        scores, vectors, ids = self._describe_all(train)
        for name, distance in self.distances.items():
            scores[name] = cross_fit(cast(Distance, distance), vectors, ids)
        return scores

    @torch.no_grad()
    def score(self, clips: Spectrograms) -> Scores:
        scores, vectors, ids = self._describe_all(clips)
        return scores | {name: distance(vectors, ids) for name, distance in self.distances.items()}

    def _describe_all(self, clips: Spectrograms) -> tuple[Scores, Tensor, Tensor]:
        self.eval()
        frames, ids = clips.clips(), clips.ids.to(clips.frames.device)
        scores: Scores = {}
        for number, rows in enumerate(_batches(clips, self.clips_at_once)):
            part, vectors = self.describe(torch.stack([frames[row] for row in rows]), ids[rows])
            if not number:
                # Filled in place: small results kept between large buffers fragment the heap.
                scores = {name: values.new_empty(len(clips)) for name, values in part.items()}
                described = vectors.new_empty(len(clips), vectors.shape[1])
            described[rows] = vectors
            for name, values in part.items():
                scores[name][rows] = values
        return scores, described, ids


class Profiled(Model):
    """Reconstructs nothing, so all that it can expect of a clip is its ID's mean spectrum."""

    spectra: Tensor

    def __init__(self, mels: int, id_count: int) -> None:
        super().__init__()
        self.register_buffer("spectra", torch.zeros(id_count, mels))

    def calibrate(self, train: Spectrograms) -> Scores:
        sums = torch.zeros_like(self.spectra)
        for clip, id in zip(train.clips(), train.ids.tolist(), strict=True):
            sums[id] += clip.mean(dim=0)
        self.spectra = sums / train.ids.bincount()[:, None].to(sums.device)
        return super().calibrate(train)

    def expected(self, clip: Tensor, id: Tensor) -> Tensor:
        return self.spectra[id].expand_as(clip)


def _batches(clips: Spectrograms, on_cpu: int) -> list[list[int]]:
    """Rows of clips of equal length."""
    by_length = defaultdict(list)
    for row, length in enumerate(clips.lengths.tolist()):
        by_length[length].append(row)
    batches = []
    for length, rows in by_length.items():
        size = max(1, _GPU_BATCH_FRAMES // length) if clips.frames.is_cuda else on_cpu
        batches += [rows[first : first + size] for first in range(0, len(rows), size)]
    return batches


@dataclass(frozen=True, kw_only=True)
class Family(ABC):
    """The settings under `model`: all that decides a model, but for its data and seed."""

    name: str
    frames: int  # in a window, so also the fewest that a clip may have

    @property
    @abstractmethod
    def aggregations(self) -> tuple[str, ...]:
        """The scores that its models give; the first is the default."""

    @abstractmethod
    def build(self, mels: int, id_count: int) -> Model:
        """An untrained model, into which saved weights can be loaded."""

    def for_ids(self, id_count: int) -> Self:
        """These settings less those that have no effect with so many IDs."""
        return self

    def classes(self) -> list[type]:
        """The classes whose source decides the weights."""
        return [type(self)]

    def params(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}
