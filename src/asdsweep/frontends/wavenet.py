"""Our reading of Agrawal and Maurya's WaveNet-style auto-encoder, which they only outline."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from asdsweep.errors import require, require_positive
from asdsweep.frontends.autoencoder import AutoEncoder
from asdsweep.frontends.single import Single


@dataclass(frozen=True, kw_only=True)
class WaveNet(AutoEncoder):
    version: ClassVar[int] = 1
    static: ClassVar[bool] = True
    effort: ClassVar[int] = 25

    layers: int  # in the encoder, and as many in the decoder
    channels: int
    bottleneck: int
    kernel: int
    heads: int

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "layers", "channels", "bottleneck", "kernel", "heads")
        require(
            self.channels % self.heads == 0, "model.channels must be a multiple of model.heads."
        )

    def network(self, mels: int, id_count: int, members: int) -> nn.Module:
        return Single(WaveNetwork(self, mels, id_count), takes_ids=True)


class WaveNetwork(nn.Module):
    """All runs through the bottleneck, which narrows the channels and keeps every time step."""

    def __init__(self, settings: WaveNet, mels: int, id_count: int) -> None:
        super().__init__()
        channels, code = settings.channels, settings.bottleneck
        self.encoder = Stack(mels, settings)
        self.attention = nn.MultiheadAttention(channels, settings.heads, batch_first=True)
        self.narrow = nn.Linear(channels, code)
        self.id = nn.Embedding(id_count, code) if settings.conditioned else None
        self.decoder = Stack(code, settings)
        self.widen = nn.Linear(channels, mels)

    def forward(self, windows: Tensor, ids: Tensor) -> Tensor:
        x = self.encoder(windows)  # (batch, frames, channels)
        code = self.narrow(x + self.attention(x, x, x, need_weights=False)[0])
        if self.id:
            code = code + self.id(ids)[:, None]
        return self.widen(self.decoder(code))


class Stack(nn.Module):
    """Gated, dilated convolutions over time, with residual and skip connections."""

    def __init__(self, inputs: int, settings: WaveNet) -> None:
        super().__init__()
        channels, self.kernel = settings.channels, settings.kernel
        doublings = max(1, (settings.frames - 1).bit_length())  # then dilations start again
        self.dilations = [2 ** (layer % doublings) for layer in range(settings.layers)]
        self.enter = nn.Linear(inputs, channels)
        self.gates = nn.ModuleList(
            nn.Linear(self.kernel * channels, 2 * channels) for _ in self.dilations
        )
        self.mixes = nn.ModuleList(nn.Linear(channels, 2 * channels) for _ in self.dilations)

    def forward(self, x: Tensor) -> Tensor:
        x = skips = self.enter(x)  # (batch, frames, channels)
        for dilation, gate, mix in zip(self.dilations, self.gates, self.mixes, strict=True):
            signal, opening = gate(self._taps(x, dilation)).chunk(2, dim=-1)
            residual, skip = mix(signal.tanh() * opening.sigmoid()).chunk(2, dim=-1)
            x, skips = x + residual, skips + skip
        return skips

    def _taps(self, x: Tensor, dilation: int) -> Tensor:
        """Each frame beside its neighbours, so that the convolution is one matrix product."""
        reach, frames = dilation * (self.kernel - 1), x.shape[1]
        padded = functional.pad(x, (0, 0, reach - reach // 2, reach // 2))
        return torch.cat([padded[:, t : t + frames] for t in range(0, reach + 1, dilation)], dim=-1)
