"""What features, front ends and back ends have in common: settings, a version and a key."""

import inspect
from dataclasses import dataclass, field
from functools import cached_property
from types import ModuleType
from typing import Any, ClassVar, TypeVar

from asdsweep.errors import UserError, require
from asdsweep.own_code import code_key
from asdsweep.settings import adapter, locate, validate
from asdsweep.workspace.files import fingerprint

S = TypeVar("S", bound="Stage")


@dataclass(frozen=True, kw_only=True)
class Spec:
    """A stage as it is stored. It is read without importing the stage."""

    kind: str  # the module of a built-in stage, or a user's class
    settings: dict[str, Any] = field(default_factory=dict)
    version: int
    code: str = ""  # the fingerprint of a user's own code

    @cached_property
    def key(self) -> str:
        """Settings of None don't count, so a new one can be added without losing stored runs."""
        chosen = {name: value for name, value in self.settings.items() if value is not None}
        return fingerprint(self.kind, chosen, self.version, self.code)

    @property
    def subject(self) -> tuple[str, str | None]:
        """Whose code it runs: its kind, and the user's class that this wraps, if any."""
        return self.kind, self.settings.get("module") or self.settings.get("estimator")

    def stage(self, base: type[S]) -> S:
        """The stage that it was made of. An error, if that now behaves differently."""
        stage = validate(stage_class(self.kind, base), self.settings)
        require(
            stage.version == self.version,
            f"this was made with version {self.version} of {self.kind}, and this asdsweep has "
            f"version {stage.version}, which gives other scores. Sweep or fit again.",
        )
        if self.code and stage.spec.code != self.code:
            names = ", ".join(each.__name__ for each in stage.own_classes()) or "your class"
            raise UserError(
                f"the code of {names} has changed since training. Restore it, or sweep again."
            )
        return stage

    def outdated(self) -> bool:
        """Whether it is a built-in stage whose version has changed since."""
        built_in = self.kind.startswith("asdsweep.")
        return built_in and stage_class(self.kind, Stage).version != self.version


@dataclass(frozen=True, kw_only=True)
class Stage:
    """A subclass's fields are its settings."""

    # Raise it with any change to the numbers that the stage gives. Stored results are reused
    # for as long as it stays, however the code is renamed or rearranged.
    version: ClassVar[int] = 1

    def own_classes(self) -> list[type]:
        """The user's classes that it runs, whose source is part of its key."""
        return [] if type(self).__module__.startswith("asdsweep.") else [type(self)]

    @cached_property
    def spec(self) -> Spec:
        module, name = type(self).__module__, type(self).__qualname__
        return Spec(
            kind=module if module.startswith("asdsweep.") else f"{module}.{name}",
            settings=adapter(type(self)).dump_python(self, mode="json"),
            version=self.version,
            code=code_key(self.own_classes()),
        )


def is_stage(found: object, base: type["Stage"]) -> bool:
    return isinstance(found, ModuleType) or (isinstance(found, type) and issubclass(found, base))


def stage_class(target: str, base: type[S]) -> type[S]:
    """The class that `target` names, or the one that is defined in the module that it names."""
    found = locate(target)
    named = [found]
    if isinstance(found, ModuleType):
        named = [each for each in vars(found).values() if inspect.getmodule(each) is found]
    for each in named:
        if isinstance(each, type) and issubclass(each, base) and not inspect.isabstract(each):
            return each
    raise UserError(f"_target_ '{target}' names no {base.__name__}. Name a class.")
