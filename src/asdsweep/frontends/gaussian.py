"""Pool a clip's log-mel over time, which needs no training."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from asdsweep.errors import require
from asdsweep.features.frames import Frames
from asdsweep.frontends.base import FrontEnd, Model, Profiled, Scores

_BANDS, _RATES, _SPAN = 64, 4, 32  # of the modulation spectrum; its window is in frames


@dataclass(frozen=True, kw_only=True)
class Gaussian(FrontEnd):
    version: ClassVar[int] = 1

    frames: int = 2
    pooling: Literal["mean", "quiet", "loud", "change", "rank", "modulation"]
    rank_decay: float | None = None  # of the weights from rank to rank
    bands: Literal["lower", "upper"] | None = None  # that half of the mel bands; None is all

    def __post_init__(self) -> None:
        require(
            self.pooling != "rank"
            or (self.rank_decay is not None and 0 <= self.rank_decay < math.inf),
            f"model.rank_decay={self.rank_decay} must be a number from 0 up.",
        )

    def for_ids(self, id_count: int) -> Self:
        return self if self.pooling == "rank" else replace(self, rank_decay=None)

    def build(self, mels: int, id_count: int) -> Model:
        return Pooled(self, mels, id_count)


class Pooled(Profiled):
    length: Tensor  # the median training clip's

    def __init__(self, settings: Gaussian, mels: int, id_count: int) -> None:
        super().__init__(mels, id_count)
        self.settings = settings
        self.register_buffer("length", torch.tensor(settings.frames))

    def learn(self, train: Frames) -> None:
        self.length.copy_(train.lengths.median())
        super().learn(train)

    def pool(self, clips: Tensor) -> Tensor:
        """(clips, frames, mels) in dB -> (clips, size)."""
        half = clips.shape[2] // 2
        bands = {None: slice(None), "lower": slice(max(1, half)), "upper": slice(half, None)}
        clips = clips[:, :, bands[self.settings.bands]]
        if self.settings.pooling == "rank":
            return rank_weighted(clips, self.settings.rank_decay or 0, int(self.length))
        return _POOLINGS[self.settings.pooling](clips)

    def describe(self, clips: Tensor, ids: Tensor) -> tuple[Scores, Tensor]:
        return {}, self.pool(clips)


def quiet(clips: Tensor) -> Tensor:
    """The mean of each band's quieter half, which a passing noise doesn't reach."""
    return _sorted(clips)[:, :, : max(1, clips.shape[1] // 2)].mean(dim=2)


def loud(clips: Tensor) -> Tensor:
    """The mean of each band's loudest fiftieth, where strokes and clicks are."""
    return _sorted(clips)[:, :, -max(1, round(clips.shape[1] / 50)) :].mean(dim=2)


def change(clips: Tensor) -> Tensor:
    """The log of how far each band's level jumps from frame to frame."""
    return (clips.diff(dim=1).square().mean(dim=1) + 1e-6).log()


def _sorted(clips: Tensor) -> Tensor:
    """(clips, mels, frames), from quiet to loud. On a CPU numpy is ten times as fast."""
    if clips.is_cuda:
        return clips.mT.sort().values
    return torch.from_numpy(np.sort(clips.mT.contiguous().numpy()))


def rank_weighted(clips: Tensor, decay: float, length: int) -> Tensor:
    """Each band's t-th loudest frame weighs decay ** t: 0 is the maximum, and 1 the mean.

    Ranks are stretched to `length` frames, or a clip's length would pass for a fault.
    """
    ranked = _sorted(clips).flip(2)
    if clips.shape[1] != length:
        ranked = functional.adaptive_avg_pool1d(ranked, length)
    return ranked @ torch.xlogy(torch.arange(length, device=clips.device), decay).softmax(dim=0)


def modulation(clips: Tensor) -> Tensor:
    """How strongly each band's amplitude swings, at a few rates from slow to fast, in dB."""
    bands, span = min(_BANDS, clips.shape[2]), min(_SPAN, clips.shape[1])
    envelopes = functional.adaptive_avg_pool1d(10 ** (clips / 10), bands).sqrt()
    windows = envelopes.unfold(1, span, span // 2)  # (clips, windows, bands, frames)
    swings = windows - windows.mean(dim=3, keepdim=True)
    spectrum = torch.fft.rfft(swings * torch.hann_window(span, device=clips.device), _SPAN)
    power = torch.view_as_real(spectrum[..., 1:]).square().sum(dim=-1).mean(dim=1)
    return 10 * (power.unflatten(2, (_RATES, -1)).mean(dim=3) + 1e-20).log10().flatten(1)


_POOLINGS: dict[str, Callable[[Tensor], Tensor]] = {
    "mean": lambda clips: clips.mean(dim=1),
    **{pooling.__name__: pooling for pooling in (quiet, loud, change, modulation)},
}
