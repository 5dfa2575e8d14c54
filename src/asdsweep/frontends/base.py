"""What every front end offers to sweeps, ensembles and detectors."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Literal, Self

import torch
from torch import Tensor, nn

from asdsweep.data.clips import ClipTable
from asdsweep.features.frames import Frames
from asdsweep.stages import Stage

Scores = dict[str, Tensor]  # by aggregation, one value per clip
Reads = Literal["log_mel", "samples", "columns"]

DISTANCES = "mahalanobis", "per_id", "subspace", "nearest", "centres", "density"
_GPU_BATCH_FRAMES = 1 << 16


class Model(nn.Module, ABC):
    """A front end with its weights."""

    clips_at_once = 1  # on a CPU, whose cache more would overflow

    @abstractmethod
    def describe(self, clips: Tensor, ids: Tensor) -> tuple[Scores, Tensor]:
        """(clips, frames, width) -> the direct scores, and (clips, size) vectors."""

    @abstractmethod
    def expected(self, clip: Tensor, id: Tensor) -> Tensor:
        """What a normal unit would have sounded like: (frames, mels) in dB -> the same."""

    def learn(self, train: Frames) -> None:
        """Set the buffers that follow from the training clips in closed form."""

    @torch.no_grad()
    def describe_all(self, clips: Frames) -> tuple[Scores, Tensor]:
        """As `describe`, for clips of any lengths. The results are on the CPU."""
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
        return {name: values.cpu() for name, values in scores.items()}, described.cpu()


class Profiled(Model):
    """Reconstructs nothing, so all that it can expect of a clip is its ID's mean spectrum."""

    spectra: Tensor

    def __init__(self, mels: int, id_count: int) -> None:
        super().__init__()
        self.register_buffer("spectra", torch.zeros(id_count, mels))

    def learn(self, train: Frames) -> None:
        sums = torch.zeros_like(self.spectra)
        for clip, id in zip(train.clips(), train.ids.tolist(), strict=True):
            sums[id] += clip.mean(dim=0)
        self.spectra = sums / train.ids.bincount()[:, None].to(sums.device)

    def expected(self, clip: Tensor, id: Tensor) -> Tensor:
        return self.spectra[id].expand_as(clip)


def _batches(clips: Frames, on_cpu: int) -> list[list[int]]:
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
class FrontEnd(Stage, ABC):
    """The settings under `model`: all that decides a model, but for its data and seed."""

    random: ClassVar[bool] = False  # whether the seed has an effect
    # Whether a training step has fixed shapes and never waits for the host, so it can be compiled.
    static: ClassVar[bool] = False

    name: str
    frames: int = 1  # in a window, so also the fewest that a clip may have

    @abstractmethod
    def build(self, width: int, id_count: int, /) -> Model:
        """An untrained model for frames of `width` values. Saved weights can be loaded into it."""

    @property
    def features(self) -> Reads:
        return "log_mel"

    @property
    def aggregations(self) -> tuple[str, ...]:
        """Its direct scores, and the back ends that every run gets. The first is the default."""
        return DISTANCES

    @property
    def planned_epochs(self) -> int:
        """0 for one that takes no gradient steps."""
        return 0

    @property
    def frames_per_step(self) -> int:
        return 1

    @property
    def cohort_key(self) -> Hashable | None:
        """Settings with equal keys can share a job. None is alone in its job."""
        return ""

    def resolved(self, sample_rate: int) -> Self:
        """These settings with the outside files that they name pinned, as a sweep starts."""
        return self

    def start_key(self, width: int, id_count: int, seed: int) -> str:
        """Of the weights that it starts from, where its settings and its seed don't decide them."""
        return ""

    def for_ids(self, id_count: int) -> Self:
        """These settings less those that have no effect with so many IDs."""
        return self

    def for_table(self, table: ClipTable) -> Self:
        """These settings as they take effect on these clips."""
        return self.for_ids(len(table.ids))

    def classes(self, table: ClipTable) -> list[int] | None:
        """Each training clip's class, counted from 0, if training gets those in place of IDs."""
        return None

    def params(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}
