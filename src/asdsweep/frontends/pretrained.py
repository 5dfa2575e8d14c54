"""Pool one layer of a pretrained audio model, which is never trained further."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import torch
from torch import Tensor

from asdsweep.errors import require
from asdsweep.frontends import pretrained_files
from asdsweep.frontends.base import FrontEnd, Model, Profiled, Reads, Scores
from asdsweep.frontends.pretrained_networks import SHORTEST, AudioNetwork, Checkpoint


@dataclass(frozen=True, kw_only=True)
class Pretrained(FrontEnd):
    version: ClassVar[int] = 1

    frames: int = SHORTEST
    source: str  # a name on the Hugging Face Hub, or a folder
    revision: str | None = None  # once pinned: the commit, or the digest of the folder's files
    layer: int = -1  # 0 is the first layer's input; negative ones count from the end
    pooling: Literal["mean", "max", "mean_std"] = "mean"

    def __post_init__(self) -> None:
        require(self.frames >= SHORTEST, f"model.frames={self.frames} must be {SHORTEST} or more.")

    @property
    def features(self) -> Reads:
        return "samples"

    def resolved(self, sample_rate: int) -> Self:
        source, revision = pretrained_files.pin(self.source, self.revision)
        checkpoint = Checkpoint.find(source, revision)
        rate, last = checkpoint.sample_rate, checkpoint.layers
        require(
            sample_rate == rate,
            f"{self.source} needs sample_rate={rate}, not {sample_rate}. Clips are resampled.",
        )
        require(
            -last - 1 <= self.layer <= last,
            f"{self.source} has no layer {self.layer}. Give model.layer from 0 to {last}.",
        )
        return replace(self, source=source, revision=revision, layer=self.layer % (last + 1))

    def build(self, width: int, id_count: int) -> Model:
        return PooledLayer(self, width, id_count)


class PooledLayer(Profiled):
    """The network is no submodule, so its weights are not stored. It follows `spectra`'s device."""

    def __init__(self, settings: Pretrained, width: int, id_count: int) -> None:
        super().__init__(width, id_count)
        assert settings.revision, "only resolved settings can be built"
        self.settings = settings
        self._checkpoint = Checkpoint.find(settings.source, settings.revision)
        self._network: AudioNetwork | None = None

    @property
    def network(self) -> AudioNetwork:
        if not self._network or self._network.device != self.spectra.device:
            self._network = self._checkpoint.network(self.settings.layer, self.spectra.device)
        return self._network

    def describe(self, clips: Tensor, ids: Tensor) -> tuple[Scores, Tensor]:
        return {}, torch.stack([self._pool(self.network.encode(clip[:, 0])) for clip in clips])

    def _pool(self, tokens: Tensor) -> Tensor:
        """(tokens, size) -> (size,), or twice that for mean_std."""
        if self.settings.pooling == "mean_std":
            return torch.cat([tokens.mean(dim=0), tokens.std(dim=0, correction=0)])
        return tokens.amax(dim=0) if self.settings.pooling == "max" else tokens.mean(dim=0)
