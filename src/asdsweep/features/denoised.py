"""The near microphone's log-mel, less the noise that a far microphone predicts.

The machine is louder at the near one, so what is louder at the far one is noise. Only there is
the path between the two fitted: a fit on all of the clip would cancel the machine as well.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from torch import Tensor

from asdsweep.errors import require
from asdsweep.features.base import Constants, Sound, power_of, stft
from asdsweep.features.log_mel import LogMel

_EPS = float(np.finfo(np.float64).eps)


@dataclass(frozen=True, kw_only=True)
class Denoised(LogMel):
    version: ClassVar[int] = 1

    far_channel: int

    def of(self, sound: Sound, constants: Constants) -> Tensor:
        require(
            self.far_channel < sound.channels,
            f"has no channel {self.far_channel} for the far microphone (data.far_channel); "
            f"it has {sound.channels}, counted from 0.",
        )
        bank, distant = constants["bank"], sound.at(self.sample_rate, self.far_channel)
        near = stft(sound.at(self.sample_rate, self.channel), self.n_fft, self.hop)
        far = stft(distant - distant.mean(), self.n_fft, self.hop)  # (frames, bins)
        heard = power_of(near) @ bank  # (frames, mels)
        noise = far * (power_of(far) @ bank > heard)[:, bank.argmax(dim=1)]
        # (bins,): the gain and phase from far to near, by least squares. 0 where it is never noisy.
        path = (near * noise.conj()).sum(dim=0) / (power_of(noise).sum(dim=0) + _EPS)
        left = power_of(near - path * far) @ bank
        return 10 * (left.minimum(heard) + _EPS).log10()  # taking noise out can't add power

    def probe_channels(self, samples: np.ndarray) -> np.ndarray:
        """The same sound backwards is the noise."""
        channels = np.zeros((len(samples), max(self.channel, self.far_channel) + 1))
        channels[:, self.channel] = samples + samples[::-1]
        channels[:, self.far_channel] = 4 * samples[::-1]
        return channels
