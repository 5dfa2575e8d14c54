"""The log-mel of the DCASE baseline, which both papers use."""

import warnings
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from asdsweep.errors import require, require_positive

_EPS = float(np.finfo(np.float64).eps)
MAX_FRAMES = 60_000  # of a clip: over half an hour, by default
_MAX_VALUES = 1 << 27  # in its spectrum


@dataclass(frozen=True, kw_only=True)
class Recipe:
    sample_rate: int = 16_000
    n_fft: int = 1024
    hop: int = 512
    mels: int = 128
    channel: int = 0

    def __post_init__(self) -> None:
        require_positive(self, "sample_rate", "n_fft", "hop", "mels")
        for key, most in {"sample_rate": 1_000_000, "n_fft": 65_536, "mels": 2048}.items():
            require(
                getattr(self, key) <= most, f"{key}={getattr(self, key)} must be at most {most:,}."
            )

    def require_short(self, frames: float) -> None:
        """Refuse a clip that wouldn't fit in memory. The caller puts the file's name in front."""
        most = min(MAX_FRAMES, _MAX_VALUES // max(self.n_fft, self.hop, 8 * self.mels))
        require(
            frames <= most,
            f"is too long: {frames:,.0f} frames, where a clip may have {most:,} "
            f"({most * self.hop / self.sample_rate:,.0f} s). Cut it, or raise hop.",
        )


def filter_bank(recipe: Recipe) -> Tensor:
    """librosa's Slaney filters, as (bins, mels)."""
    from librosa.filters import mel  # a saved detector brings its own, and starts without librosa

    with warnings.catch_warnings(action="ignore"):
        bank = mel(sr=recipe.sample_rate, n_fft=recipe.n_fft, n_mels=recipe.mels)
    empty = int((bank.max(axis=1) == 0).sum())
    require(
        not empty,
        f"mels={recipe.mels} with n_fft={recipe.n_fft} leaves {empty} mel filters empty. "
        "Use fewer mels or a larger n_fft.",
    )
    return torch.from_numpy(bank.T.copy())


def power_spectrum(samples: np.ndarray, n_fft: int, hop: int) -> Tensor:
    """Centred Hann frames with reflect padding: (samples,) -> (frames, bins)."""
    require(len(samples) > n_fft // 2, f"is too short: it has only {len(samples)} samples.")
    frames = torch.from_numpy(np.pad(samples, n_fft // 2, mode="reflect")).unfold(0, n_fft, hop)
    spectrum = torch.fft.rfft(frames * torch.hann_window(n_fft))
    return torch.addcmul(spectrum.real.square(), spectrum.imag, spectrum.imag)


def log_mel(power: Tensor, bank: Tensor) -> Tensor:
    """(frames, bins) -> (frames, mels), in dB."""
    mels = torch.cat([power[:, bins] @ filters for bins, filters in _blocks(bank)], dim=1)
    return mels.add_(_EPS).log10_().mul_(10)


@lru_cache(maxsize=64)
def _blocks(bank: Tensor) -> list[tuple[slice, Tensor]]:
    """Neighbouring filters with the few bins that they cover: the rest of a bank is zeros."""
    blocks = []
    for filters in bank.split(32, dim=1):
        covered = filters.any(dim=1).nonzero()
        bins = slice(int(covered[0]), int(covered[-1]) + 1)
        blocks.append((bins, filters[bins].contiguous()))
    return blocks
