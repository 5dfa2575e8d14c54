"""A user's own encoder, used as it is constructed."""

import zlib
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn

from asdsweep.errors import UserError, require, require_positive
from asdsweep.frontends.base import DISTANCES, Model, Profiled, Reads, Scores
from asdsweep.frontends.network import Scaler
from asdsweep.frontends.own_module import OwnModule, module_class, takes_ids
from asdsweep.frontends.weights import as_arrays, new_model
from asdsweep.seeding import seeded
from asdsweep.workspace.files import fingerprint


@dataclass(frozen=True, kw_only=True)
class Encoder(OwnModule):
    version: ClassVar[int] = 1
    random: ClassVar[bool] = True  # its constructor may draw weights

    reads: Reads = "log_mel"
    stride: int | None = None  # frames between the windows of a clip; None encodes it whole

    def __post_init__(self) -> None:
        require_positive(self, "frames", "stride")
        self.check_constructor()

    @property
    def features(self) -> Reads:
        return self.reads

    @property
    def scores_directly(self) -> bool:
        return hasattr(module_class(self.module), "score")

    @property
    def aggregations(self) -> tuple[str, ...]:
        return ("score", *DISTANCES) if self.scores_directly else DISTANCES

    def build(self, width: int, id_count: int) -> Model:
        return Encoded(self, width, id_count)

    def start_key(self, width: int, id_count: int, seed: int) -> str:
        """Its constructor may load them from a file that has changed."""
        state = new_model(self, width, id_count, seed).state_dict()
        require(
            not any(map(nn.parameter.is_lazy, state.values())),
            f"{self.name} has lazy layers. Give each its input size.",
        )
        arrays = as_arrays(state).items()
        return fingerprint({name: zlib.crc32(array.tobytes()) for name, array in arrays})

    def call(self, network: nn.Module, method: str, windows: Tensor, ids: Tensor) -> Tensor:
        """`windows` are (batch, frames, width). An axis that has no meaning is left out."""
        given = {"log_mel": windows, "samples": windows[..., 0], "columns": windows[:, 0]}
        arguments = [given[self.reads].contiguous()]
        if takes_ids(getattr(type(network), method)):
            arguments.append(ids)
        result = (network if method == "forward" else getattr(network, method))(*arguments)
        if not isinstance(result, Tensor):
            raise UserError(
                f"{self.name}.{method} must return a tensor, not {type(result).__name__}."
            )
        return result.float()


class Encoded(Profiled):
    """A clip's vector and its score are the means over its windows."""

    def __init__(self, settings: Encoder, width: int, id_count: int) -> None:
        super().__init__(width, id_count)
        self.settings, self.scaler = settings, Scaler(width)
        self.network = settings.construct(width, id_count)

    def describe(self, clips: Tensor, ids: Tensor) -> tuple[Scores, Tensor]:
        scores, vectors = zip(*map(self._one, self.scaler(clips), ids), strict=True)
        direct = {"score": torch.stack(scores)} if self.settings.scores_directly else {}
        return direct, torch.stack(vectors)

    def _one(self, clip: Tensor, id: Tensor) -> tuple[Tensor, Tensor]:
        settings, score = self.settings, clip.new_zeros(1)
        windows = (
            clip.unfold(0, settings.frames, settings.stride).mT if settings.stride else clip[None]
        )
        ids, batch = id.expand(len(windows)), len(windows)
        with seeded(0, clip.device):  # a VAE draws, and a clip must always get the same score
            vectors = settings.call(self.network, "forward", windows, ids)
            if settings.scores_directly:
                score = settings.call(self.network, "score", windows, ids)
        if vectors.dim() not in (2, 3) or len(vectors) != batch:
            raise UserError(
                f"{settings.name}.forward must return (batch, size) or (batch, time, size) "
                f"with a batch of {batch}, but gave {tuple(vectors.shape)}."
            )
        require(
            score.numel() == batch or not settings.scores_directly,
            f"{settings.name}.score must return one number for each of the {batch} windows, "
            f"but gave {tuple(score.shape)}.",
        )
        return score.mean(), vectors.flatten(0, -2).mean(dim=0)
