"""A user's own auto-encoder: a plain `nn.Module`, named by `_target_`."""

from dataclasses import dataclass
from typing import ClassVar, Self

from torch import nn

from asdsweep.frontends.autoencoder import AutoEncoder
from asdsweep.frontends.own_module import OwnModule, module_class, takes_ids
from asdsweep.frontends.single import Single


@dataclass(frozen=True, kw_only=True)
class Custom(OwnModule, AutoEncoder):
    version: ClassVar[int] = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_constructor()

    @property
    def _takes_ids(self) -> bool:
        return takes_ids(module_class(self.module).forward)

    def for_ids(self, id_count: int) -> Self:
        return super().for_ids(id_count if self._takes_ids else 1)

    def network(self, mels: int, id_count: int, members: int) -> nn.Module:
        return Single(self.construct(mels, id_count), self._takes_ids)
