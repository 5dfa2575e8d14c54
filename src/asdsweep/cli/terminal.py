"""Print lines and tables."""

import logging
import os
import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from asdsweep.words import printable, short

DEFAULT_OUT = Path("outputs")
SYNTHETIC = (
    "The demo data is synthetic: its figures say nothing about real machines.\n"
    "For real recordings, add: data=folder data.root=PATH"
)
_NO_WRAPPING = 100_000  # columns


def say(text: str = "") -> None:
    """When nobody reads any more, as after `| head`, the work still goes on."""
    try:
        print(printable(text), flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class Notes(logging.Handler):
    """Prints what the core logs."""

    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[object]], text: int = 1
) -> None:
    """The first `text` columns are aligned to the left, and the figures to the right."""
    grid = Table.grid(padding=(0, 2))
    for column in range(len(header)):
        grid.add_column(justify="left" if column < text else "right")
    for row in (header, *rows):
        grid.add_row(*(Text(printable(str(cell))) for cell in row))
    lines = Console(width=_NO_WRAPPING).render_lines(Padding.indent(grid, 2), pad=False)
    say("\n".join(["", title, *("".join(part.text for part in line).rstrip() for line in lines)]))


def command(verb: str, out: Path) -> str:
    """The command to type next for the results in `out`."""
    where = "" if out == DEFAULT_OUT.absolute() else f" --out {shlex.quote(short(out))}"
    return f"asdsweep {verb}{where}"
