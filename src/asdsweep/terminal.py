"""What the commands print."""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.cells import cell_len

DEFAULT_OUT = Path("outputs")
SYNTHETIC = (
    "The demo data is synthetic: its figures say nothing about real machines.\n"
    "For real recordings, add: data=folder data.root=PATH"
)
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Keep a file's name from steering the terminal."""
    return _CONTROL.sub("?", text)


def say(text: str = "") -> None:
    """When nobody reads any more, as after `| head`, the work still goes on."""
    try:
        print(printable(text), flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[object]], text: int = 1
) -> None:
    """Print aligned rows: the first `text` columns to the left, the figures to the right."""
    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    say(f"\n{title}")
    for line in lines:
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [
            c + p if i < text else p + c for i, (c, p) in enumerate(zip(line, pads, strict=True))
        ]
        say(("  " + "  ".join(cells)).rstrip())


def percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{100 * fraction:.2f}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def short(path: Path) -> str:
    """A path as seen from the working folder, where it lies below it."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def command(verb: str, out: Path) -> str:
    """The command to type next for the results in `out`."""
    where = "" if out == DEFAULT_OUT.absolute() else f" --out {shlex.quote(short(out))}"
    return f"asdsweep {verb}{where}"
