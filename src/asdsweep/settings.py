"""Turn plain config values into the dataclasses that check themselves."""

import dataclasses
import difflib
import os
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from asdsweep.errors import UserError

T = TypeVar("T")
adapter: Any = cache(TypeAdapter)


@contextmanager
def importing_from_here() -> Iterator[None]:
    """Let the working folder be imported from, and leave `sys.path` as it was."""
    sys.path.append(here := os.getcwd())
    try:
        yield
    finally:
        sys.path.pop(len(sys.path) - 1 - sys.path[::-1].index(here))


def locate(target: str) -> Any:
    """Import a dotted name, from the working folder too."""
    try:
        with importing_from_here():
            return pkgutil.resolve_name(target)
    except (ImportError, ValueError) as error:
        raise UserError(
            f"can't import _target_ '{target}': {error}. "
            "Run from the folder that holds it, or add that to PYTHONPATH."
        ) from error
    except (AttributeError, SyntaxError) as error:
        raise UserError(f"can't import _target_ '{target}': {error}.") from error


def validate(kind: type[T], values: dict[str, Any], prefix: str = "") -> T:
    known = [field.name for field in dataclasses.fields(kind)]  # type: ignore[arg-type]
    for key in values.keys() - known:
        raise unknown_key(prefix + key, [prefix + name for name in known])
    try:
        return adapter(kind).validate_python(values)
    except ValidationError as error:
        first = error.errors()[0]
        key = str(first["loc"][0])
        raise UserError(f"{key}={values.get(key)} is not valid: {first['msg']}.") from error


def unknown_key(key: str, known: list[str]) -> UserError:
    lowered = {name.lower(): name for name in known}
    close = [lowered[name] for name in difflib.get_close_matches(key.lower(), lowered, n=1)]
    close += [name for name in known if name.endswith(f".{key}")]
    hint = f"Did you mean '{close[-1]}'?" if close else f"Known: {', '.join(known) or 'none'}."
    return UserError(f"no setting '{key}'. {hint}")
