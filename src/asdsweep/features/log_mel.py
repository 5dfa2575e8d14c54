"""The log-mel of the DCASE baseline, which both papers use."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from asdsweep.errors import require, require_positive
from asdsweep.features.base import Change, Constants, Sound, SoundFeatures

_EPS = float(np.finfo(np.float64).eps)
_MOST_FRAMES = 60_000  # of a clip: over half an hour, by default
_MOST_VALUES = 1 << 27  # in its spectrum


@dataclass(frozen=True, kw_only=True)
class LogMel(SoundFeatures):
    version: ClassVar[int] = 1

    n_fft: int = 1024
    hop: int = 512
    mels: int = 128

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "n_fft", "hop", "mels")
        for key, most in {"n_fft": 65_536, "mels": 2048}.items():
            require(
                getattr(self, key) <= most, f"{key}={getattr(self, key)} must be at most {most:,}."
            )

    @property
    def width(self) -> int:
        return self.mels

    @property
    def most_frames(self) -> int:
        return min(_MOST_FRAMES, _MOST_VALUES // max(self.n_fft, self.hop, 8 * self.mels))

    def seconds(self, frames: int) -> float:
        return frames * self.hop / self.sample_rate

    def constants(self) -> Constants:
        """librosa's Slaney filters, as (bins, mels)."""
        from librosa.filters import mel  # a saved detector starts without librosa

        with warnings.catch_warnings(action="ignore"):
            bank = mel(sr=self.sample_rate, n_fft=self.n_fft, n_mels=self.mels)
        empty = int((bank.max(axis=1) == 0).sum())
        require(
            not empty,
            f"mels={self.mels} with n_fft={self.n_fft} leaves {empty} mel filters empty. "
            "Use fewer mels or a larger n_fft.",
        )
        return {"bank": torch.from_numpy(bank.T.copy())}

    def of(self, sound: Sound, constants: Constants) -> Tensor:
        power = sound.power(self.sample_rate, self.channel, self.n_fft, self.hop)
        mels = [power[:, bins] @ filters for bins, filters in _blocks(constants["bank"])]
        return torch.cat(mels, dim=1).add_(_EPS).log10_().mul_(10)

    def altered(self, clips: Sequence[Tensor], changes: Sequence[Change]) -> list[Tensor]:
        places = torch.linspace(0, 1, self.mels)
        return [change(clip, places) for clip, change in zip(clips, changes, strict=True)]


@lru_cache(maxsize=64)
def _blocks(bank: Tensor) -> list[tuple[slice, Tensor]]:
    """Neighbouring filters with the few bins that they cover: the rest of a bank is zeros."""
    blocks = []
    for filters in bank.split(32, dim=1):
        covered = filters.any(dim=1).nonzero()
        bins = slice(int(covered[0]), int(covered[-1]) + 1)
        blocks.append((bins, filters[bins].contiguous()))
    return blocks
