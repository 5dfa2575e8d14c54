"""What the front ends around a user's plain `nn.Module` have in common."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

from torch import nn

from asdsweep.errors import UserError, require
from asdsweep.frontends.base import FrontEnd
from asdsweep.settings import importing_from_here, locate


def module_class(target: str) -> type[nn.Module]:
    found = locate(target)
    require(
        isinstance(found, type) and issubclass(found, nn.Module),
        f"{target} is no nn.Module. Name a class that derives from it.",
    )
    return found


def takes_ids(method: Callable[..., object]) -> bool:
    """Whether a method of the class has a parameter for them after its input."""
    _, _, *others = inspect.signature(method).parameters.values()
    return any(other.name == "ids" or other.default is other.empty for other in others[:1])


@dataclass(frozen=True, kw_only=True)
class OwnModule(FrontEnd):
    module: str
    arguments: dict[str, Any]  # for its constructor

    def check_constructor(self) -> None:
        signature = inspect.signature(module_class(self.module))
        ours = {field.name for field in fields(self)} - {"frames", "conditioned"}
        for key in ours & signature.parameters.keys() - self.arguments.keys():
            raise UserError(
                f"model.{key} is one of asdsweep's settings. Give {self.module} its own '{key}' "
                f"as +model.arguments.{key}=VALUE"
            )
        try:
            signature.bind(**self._arguments(width=1, id_count=1))
        except TypeError as error:
            raise UserError(
                f"can't construct {self.module}: {error}. It is given mels, frames, ids and "
                "sample_rate where it names them, and your own keys, as in +model.width=32."
            ) from error

    def _arguments(self, width: int, id_count: int) -> dict[str, Any]:
        offered = {"mels": width, "columns": width, "frames": self.frames, "ids": id_count}
        named = inspect.signature(module_class(self.module)).parameters
        return {key: value for key, value in offered.items() if key in named} | self.arguments

    def construct(self, width: int, id_count: int) -> nn.Module:
        try:
            with importing_from_here():
                module = module_class(self.module)(**self._arguments(width, id_count))
        except OSError as error:
            raise UserError(
                f"the constructor of {self.module} failed: {error}. It runs again whenever the "
                "model is loaded, so keep the files that it reads."
            ) from error
        # An own `train` may keep some layers frozen. Without one, the constructor's modes hold.
        if type(module).train is not nn.Module.train:
            module.train()
        return module

    def own_classes(self) -> list[type]:
        return [module_class(self.module)]

    def params(self) -> dict[str, Any]:
        own = super().params()
        return {f"model.{key}": value for key, value in own.pop("arguments").items()} | own
