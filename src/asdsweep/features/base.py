"""What every kind of features offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from asdsweep.data.samples import at_rate, one_channel, with_top
from asdsweep.errors import require
from asdsweep.stages import Stage

Constants = dict[str, Tensor]
# Takes levels in dB as (frames, bands), and where each band lies from 0 (low) to 1 (high).
Change = Callable[[Tensor, Tensor], Tensor]


class Sound:
    """One clip's samples. Features that need the same conversion of them share it."""

    def __init__(
        self,
        samples: np.ndarray,
        rate: float,
        offset: float = 0,
        band_rate: float | None = None,
        top: np.ndarray | None = None,
    ) -> None:
        """`samples` are (samples, channels), as decoded. Only what `band_rate` holds is kept.

        `top` undoes another roll-off at the top of the band.
        """
        self._samples, self._rate, self._offset, self._top = samples, rate, offset, top
        self._band_rate = min(rate, band_rate or rate)
        self._resampled: dict[tuple[int, int], np.ndarray] = {}
        self._spectra: dict[tuple[int, ...], Tensor] = {}

    @property
    def channels(self) -> int:
        return self._samples.shape[1]

    def at(self, sample_rate: int, channel: int) -> np.ndarray:
        if (key := (sample_rate, channel)) not in self._resampled:
            heard, rate = one_channel(self._samples, channel) - self._offset, self._rate
            if self._band_rate < sample_rate:
                heard, rate = at_rate(heard, rate, round(self._band_rate)), self._band_rate
            heard = at_rate(heard, rate, sample_rate)
            self._resampled[key] = heard if self._top is None else with_top(heard, self._top)
        return self._resampled[key]

    def power(self, sample_rate: int, channel: int, n_fft: int, hop: int) -> Tensor:
        if (key := (sample_rate, channel, n_fft, hop)) not in self._spectra:
            self._spectra[key] = power_of(stft(self.at(sample_rate, channel), n_fft, hop))
        return self._spectra[key]


def stft(samples: np.ndarray, n_fft: int, hop: int) -> Tensor:
    """Centred Hann frames with reflect padding: (samples,) -> (frames, bins)."""
    require(len(samples) > n_fft // 2, f"is too short: it has only {len(samples)} samples.")
    frames = torch.from_numpy(np.pad(samples, n_fft // 2, mode="reflect")).unfold(0, n_fft, hop)
    return torch.fft.rfft(frames * torch.hann_window(n_fft))


def power_of(spectrum: Tensor) -> Tensor:
    return torch.addcmul(spectrum.real.square(), spectrum.imag, spectrum.imag)


@dataclass(frozen=True, kw_only=True)
class Features(Stage, ABC):
    """Turns a clip into frames of `width` values.

    Errors leave out the file's name; the caller puts it in front.
    """

    @property
    @abstractmethod
    def width(self) -> int: ...

    @abstractmethod
    def seconds(self, frames: int) -> float:
        """How long so many frames last."""

    @abstractmethod
    def probe(self, frames: int, constants: Constants) -> Tensor:
        """The frames of a made-up clip that is always the same."""

    @abstractmethod
    def altered(self, clips: Sequence[Tensor], changes: Sequence[Change]) -> list[Tensor]:
        """The frames of each clip, with its spectrum changed."""

    def constants(self) -> Constants:
        """What is slow to set up. A detector stores it."""
        return {}


@dataclass(frozen=True, kw_only=True)
class SoundFeatures(Features):
    sample_rate: int = 16_000
    channel: int = 0

    def __post_init__(self) -> None:
        require(
            100 <= self.sample_rate <= 1_000_000,
            f"sample_rate={self.sample_rate} must be from 100 to 1,000,000 Hz.",
        )

    @abstractmethod
    def of(self, sound: Sound, constants: Constants) -> Tensor:
        """(frames, width)."""

    @property
    @abstractmethod
    def most_frames(self) -> int:
        """That a clip may have, for the sake of memory."""

    def require_short(self, frames: float) -> None:
        require(
            frames <= self.most_frames,
            f"is too long: {frames:,.0f} frames, where a clip may have {self.most_frames:,} "
            f"({self.seconds(self.most_frames):,.0f} s). Cut it.",
        )

    def probe(self, frames: int, constants: Constants) -> Tensor:
        """A swelling noise and a tone. numpy promises never to change RandomState's numbers."""
        steps = np.arange(round((self.seconds(frames + 1) + 0.5) * self.sample_rate))
        noise = np.random.RandomState(0).standard_normal(len(steps))
        samples = 0.02 * (1.5 + np.sin(steps / 700)) * noise + 0.03 * np.sin(steps / 5)
        return self.of(Sound(self.probe_channels(samples), self.sample_rate), constants)[:frames]

    def probe_channels(self, samples: np.ndarray) -> np.ndarray:
        """(samples,) -> (samples, channels), with every channel that it reads."""
        return np.broadcast_to(samples[:, None], (len(samples), self.channel + 1))
