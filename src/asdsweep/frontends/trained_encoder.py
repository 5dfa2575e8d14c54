"""A user's own encoder that is trained with its own loss, such as a VAE."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from torch import Tensor

from asdsweep.frontends.frozen_encoder import Encoder
from asdsweep.frontends.network import Network, Objective, Scaler


@dataclass(frozen=True, kw_only=True)
class TrainedEncoder(Encoder, Network):
    version: ClassVar[int] = 1

    def __post_init__(self) -> None:
        Network.__post_init__(self)
        Encoder.__post_init__(self)

    def objective(self, cohort: Sequence[Self], mels: int, id_count: int) -> Objective:
        return OwnLoss(self, mels, id_count)


class OwnLoss(Objective):
    def __init__(self, settings: TrainedEncoder, width: int, id_count: int) -> None:
        super().__init__()
        self.settings, self.scaler = settings, Scaler(width)
        self.network = settings.construct(width, id_count)

    def losses(self, batch: Tensor, ids: Tensor, chance: Tensor) -> Tensor:
        return self.settings.call(self.network, "loss", batch, ids).mean()[None]
