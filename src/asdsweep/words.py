"""Numbers, names and paths as they stand in messages."""

import re
from pathlib import Path

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Keep a file's name from steering the terminal."""
    return _CONTROL.sub("?", text)


def percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{100 * fraction:.2f}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def short(path: Path) -> str:
    """A path as seen from the working folder, where it lies below it."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def typed(value: object) -> str:
    """A setting as a user would type it, so that 5 and 5.0 read alike."""
    if isinstance(value, tuple | list):
        return f"[{','.join(map(typed, value))}]"
    if isinstance(value, bool | float):
        return str(value).lower().removesuffix(".0")
    return printable(str(value))
