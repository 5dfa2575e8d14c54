"""A user's own auto-encoder: a plain `nn.Module`, named by `_target_`."""

import inspect
from dataclasses import dataclass, fields
from typing import Any, Self

from torch import nn

from asdsweep.errors import UserError, require
from asdsweep.models.autoencoder import AutoEncoder
from asdsweep.models.single import Single
from asdsweep.settings import locate


@dataclass(frozen=True, kw_only=True)
class Custom(AutoEncoder):
    module: str
    arguments: dict[str, Any]  # for its constructor

    @classmethod
    def sort_keys(cls, module: str, config: dict[str, Any]) -> dict[str, Any]:
        """Keys that are no training settings go to the module's constructor."""
        require("epochs" in config, f"the config of {module} must begin with: defaults: [custom]")
        ours = {field.name for field in fields(AutoEncoder)} - {"conditioned"}
        settings = {key: value for key, value in config.items() if key in ours}
        arguments = {key: value for key, value in config.items() if key not in ours}
        arguments |= arguments.pop("arguments", {})
        name = config.get("name") or module.rpartition(".")[2]
        return settings | {"name": name, "module": module, "arguments": arguments}

    def __post_init__(self) -> None:
        super().__post_init__()
        ours = {field.name for field in fields(AutoEncoder)} - {"frames", "conditioned"}
        for key in ours & inspect.signature(self._class).parameters.keys() - self.arguments.keys():
            raise UserError(
                f"model.{key} is a training setting. Give {self.module} its own '{key}' "
                f"as +model.arguments.{key}=VALUE"
            )
        try:
            inspect.signature(self._class).bind(**self._arguments(mels=1, id_count=1))
        except TypeError as error:
            raise UserError(
                f"can't construct {self.module}: {error}. With model=custom it is given mels, "
                "frames and ids where it names them, and your own keys, as in +model.width=32."
            ) from error

    @property
    def _class(self) -> type[nn.Module]:
        found = locate(self.module)
        require(
            isinstance(found, type) and issubclass(found, nn.Module),
            f"{self.module} is no nn.Module.",
        )
        return found

    @property
    def _takes_ids(self) -> bool:
        _, _, *others = inspect.signature(self._class.forward).parameters.values()
        return any(other.name == "ids" or other.default is other.empty for other in others[:1])

    def _arguments(self, mels: int, id_count: int) -> dict[str, Any]:
        offered = {"mels": mels, "frames": self.frames, "ids": id_count}
        named = inspect.signature(self._class).parameters
        return {key: value for key, value in offered.items() if key in named} | self.arguments

    def for_ids(self, id_count: int) -> Self:
        return super().for_ids(id_count if self._takes_ids else 1)

    def network(self, mels: int, id_count: int, members: int) -> nn.Module:
        return Single(self._class(**self._arguments(mels, id_count)), self._takes_ids)

    def classes(self) -> list[type]:
        return [type(self), self._class]

    def params(self) -> dict[str, Any]:
        own = super().params()
        return {f"model.{key}": value for key, value in own.pop("arguments").items()} | own
