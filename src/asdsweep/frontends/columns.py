"""A table's own vectors, standardised so that no column counts more for its unit."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from asdsweep.features.frames import Frames
from asdsweep.frontends.base import FrontEnd, Model, Profiled, Reads, Scores


@dataclass(frozen=True, kw_only=True)
class Standardised(FrontEnd):
    version: ClassVar[int] = 1

    standardise: bool = True

    @property
    def features(self) -> Reads:
        return "columns"

    def build(self, width: int, id_count: int) -> Model:
        return Row(width, id_count, self.standardise)


class Row(Profiled):
    mean: Tensor
    spread: Tensor

    def __init__(self, width: int, id_count: int, standardise: bool) -> None:
        super().__init__(width, id_count)
        self.standardise = standardise
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    def learn(self, train: Frames) -> None:
        if self.standardise:
            spread, mean = torch.std_mean(train.frames[train.starts].double(), dim=0, correction=0)
            self.mean.copy_(mean)
            self.spread.copy_(spread.where(spread > 0, 1))

    def describe(self, clips: Tensor, ids: Tensor) -> tuple[Scores, Tensor]:
        return {}, (clips[:, 0] - self.mean) / self.spread
