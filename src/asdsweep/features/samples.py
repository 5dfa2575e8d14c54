"""The samples themselves, each as a frame of one value."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from asdsweep.features.base import Change, Constants, Sound, SoundFeatures

_WINDOW = 1024  # of the spectrum in which a stand-in anomaly is made
_MEL_KNEE = 700  # hertz


@dataclass(frozen=True, kw_only=True)
class Samples(SoundFeatures):
    version: ClassVar[int] = 1

    @property
    def width(self) -> int:
        return 1

    @property
    def most_frames(self) -> int:
        return 1 << 25

    def seconds(self, frames: int) -> float:
        return frames / self.sample_rate

    def of(self, sound: Sound, constants: Constants) -> Tensor:
        return torch.tensor(sound.at(self.sample_rate, self.channel))[:, None]

    def altered(self, clips: Sequence[Tensor], changes: Sequence[Change]) -> list[Tensor]:
        return [self._altered(clip, change) for clip, change in zip(clips, changes, strict=True)]

    def _altered(self, clip: Tensor, change: Change) -> Tensor:
        """Bands lie where a log-mel has them, so that both hear the same change."""
        window, hop = torch.hann_window(_WINDOW), _WINDOW // 2
        spectrum = clip[:, 0].stft(
            _WINDOW, hop, None, window, True, "constant", return_complex=True
        )
        levels = 20 * (spectrum.abs().T + 1e-10).log10()
        mels = (torch.linspace(0, self.sample_rate / 2, len(spectrum)) / _MEL_KNEE).log1p()
        gain = 10 ** ((change(levels, mels / mels[-1]) - levels) / 20)
        return torch.istft(spectrum * gain.T, _WINDOW, hop, None, window, length=len(clip))[:, None]
