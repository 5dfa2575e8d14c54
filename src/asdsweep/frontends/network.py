"""What the front ends that learn by gradient descent have in common."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import torch
from torch import Tensor, nn

from asdsweep.errors import require, require_positive
from asdsweep.features.frames import Frames
from asdsweep.frontends.base import FrontEnd

_LARGEST_BATCH = 65_536
_MIN_STD = 1e-3  # dB; a band this still is left unscaled


class Scaler(nn.Module):
    """Standardises each band. Until it is fitted it changes nothing."""

    mean: Tensor
    std: Tensor

    def __init__(self, mels: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(mels))
        self.register_buffer("std", torch.ones(mels))

    def fit(self, train: Frames) -> None:
        clips, frames = train.clips(), int(train.lengths.sum())
        sums, squares = train.frames.new_zeros(2, train.width, dtype=torch.float64)
        for clip in clips:
            sums += clip.sum(dim=0, dtype=torch.float64)
        mean = sums / frames
        for clip in clips:
            squares += (clip - mean).square().sum(dim=0)
        std = (squares / frames).sqrt()
        self.mean.copy_(mean)
        self.std.copy_(std.where(std > _MIN_STD, 1))

    def forward(self, frames: Tensor) -> Tensor:
        return (frames - self.mean) / self.std


class Objective(nn.Module, ABC):
    """A cohort's networks with their losses.

    Every tensor of `network` has the members on its first axis, unless there is only one.
    """

    scaler: Scaler
    network: nn.Module

    def read(self, windows: Tensor) -> Tensor:
        """(batch, frames, mels) in dB -> the same, as `losses` takes them."""
        return self.scaler(windows)

    @abstractmethod
    def losses(self, batch: Tensor, ids: Tensor, chance: Tensor) -> Tensor:
        """What `read` gave, (batch,), and (2, batch) uniform draws -> (members,)."""

    def forward(self, windows: Tensor, ids: Tensor, chance: Tensor) -> Tensor:
        return self.losses(self.read(windows), ids, chance)


@dataclass(frozen=True, kw_only=True)
class Network(FrontEnd):
    random: ClassVar[bool] = True
    effort: ClassVar[int] = 1  # the time that a window takes to train, against the IDCAE's

    standardise: bool = True
    epochs: int
    batch_size: int = 512
    windows_per_clip: int | None  # drawn in each epoch; None takes every window once
    least_steps: int = 1  # in an epoch: with few clips, each gives more windows
    learning_rate: float = 1e-3
    decay: float = 1.0  # the learning rate's factor, every `decay_every` epochs
    decay_every: int = 5
    validation: float = 0.0  # the share of training clips kept back to measure the loss
    patience: int | None = None  # epochs without a better validation loss before stopping
    settle: bool = False  # average the last steps' weights, and measure batch-norm anew

    def __post_init__(self) -> None:
        require_positive(self, "frames", "epochs", "windows_per_clip", "learning_rate")
        require_positive(self, "decay", "decay_every", "patience", "least_steps")
        require(
            2 <= self.batch_size <= _LARGEST_BATCH,
            f"model.batch_size={self.batch_size} must be from 2 to {_LARGEST_BATCH:,}.",
        )
        require(
            0 <= self.validation < 1, f"validation={self.validation} must be from 0 to below 1."
        )
        require(self.validation or not self.patience, "patience needs model.validation above 0.")

    @abstractmethod
    def objective(self, cohort: Sequence[Self], mels: int, id_count: int) -> Objective:
        """Fresh networks for settings that share this one's `cohort_key`."""

    def briefly(self, epochs: int) -> Self:
        """The same training, stopped early, for a model that need only be good enough to rank."""
        return replace(self, epochs=epochs)

    @property
    def planned_epochs(self) -> int:
        return self.epochs

    @property
    def frames_per_step(self) -> int:
        return self.batch_size * self.frames

    @property
    def cohort_key(self) -> Hashable | None:
        return None
