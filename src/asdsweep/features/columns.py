"""A table's numeric columns: one frame for each clip."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from asdsweep.features.base import Change, Constants, Features


@dataclass(frozen=True, kw_only=True)
class Columns(Features):
    version: ClassVar[int] = 1

    columns: tuple[str, ...]

    @property
    def width(self) -> int:
        return len(self.columns)

    def seconds(self, frames: int) -> float:
        return 0.0

    def probe(self, frames: int, constants: Constants) -> Tensor:
        values = np.random.RandomState(0).standard_normal((frames, self.width))
        return torch.from_numpy(values).float()

    def altered(self, clips: Sequence[Tensor], changes: Sequence[Change]) -> list[Tensor]:
        """A column's standard deviation counts as a decibel."""
        spread, mean = torch.std_mean(torch.cat(list(clips)), dim=0, correction=0)
        spread, places = spread.where(spread > 0, 1), torch.linspace(0, 1, self.width)
        return [
            mean + spread * change((clip - mean) / spread, places)
            for clip, change in zip(clips, changes, strict=True)
        ]
