"""Closed-form detectors: pool a clip to one vector, and measure how far it lies from normal."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

import torch
from torch import Tensor
from torch.nn import functional

from asdsweep.errors import require
from asdsweep.models.family import Family, Model, Profiled, Scores
from asdsweep.scoring.distances import DISTANCES, distances

_BANDS, _RATES, _SPAN = 64, 4, 32  # of the modulation spectrum; its window is in frames


@dataclass(frozen=True, kw_only=True)
class Gaussian(Family):
    frames: int = 2
    pooling: Literal["mean", "rank", "modulation"]
    decay: float | None = None  # of the weights from rank to rank

    def __post_init__(self) -> None:
        require(
            self.pooling != "rank" or (self.decay is not None and 0 <= self.decay < math.inf),
            f"model.decay={self.decay} must be a number from 0 up.",
        )

    @property
    def aggregations(self) -> tuple[str, ...]:
        return tuple(DISTANCES)

    def for_ids(self, id_count: int) -> Self:
        return self if self.pooling == "rank" else replace(self, decay=None)

    def build(self, mels: int, id_count: int) -> Model:
        return Pooled(self, mels, id_count)

    def pool(self, clips: Tensor) -> Tensor:
        """(clips, frames, mels) in dB -> (clips, size)."""
        if self.pooling == "rank":
            return rank_weighted(clips, self.decay or 0)
        return modulation(clips) if self.pooling == "modulation" else clips.mean(dim=1)


class Pooled(Profiled):
    def __init__(self, settings: Gaussian, mels: int, id_count: int) -> None:
        super().__init__(mels, id_count)
        self.pool = settings.pool
        size = self.pool(torch.zeros(1, settings.frames, mels)).shape[1]
        self.distances = distances(settings.aggregations, size, id_count)

    def describe(self, clips: Tensor, ids: Tensor) -> tuple[Scores, Tensor]:
        return {}, self.pool(clips)


def rank_weighted(clips: Tensor, decay: float) -> Tensor:
    """Each band's t-th loudest frame weighs decay ** t: 0 is the maximum, and 1 the mean."""
    ranks = torch.arange(clips.shape[1], device=clips.device)
    weights = torch.xlogy(ranks, decay).softmax(dim=0)
    return clips.mT.contiguous().sort(descending=True).values @ weights


def modulation(clips: Tensor) -> Tensor:
    """How strongly each band's amplitude swings, at a few rates from slow to fast, in dB."""
    bands, span = min(_BANDS, clips.shape[2]), min(_SPAN, clips.shape[1])
    envelopes = functional.adaptive_avg_pool1d(10 ** (clips / 10), bands).sqrt()
    windows = envelopes.unfold(1, span, span // 2)  # (clips, windows, bands, frames)
    swings = windows - windows.mean(dim=3, keepdim=True)
    spectrum = torch.fft.rfft(swings * torch.hann_window(span, device=clips.device), _SPAN)
    power = torch.view_as_real(spectrum[..., 1:]).square().sum(dim=-1).mean(dim=1)
    return 10 * (power.unflatten(2, (_RATES, -1)).mean(dim=3) + 1e-20).log10().flatten(1)
