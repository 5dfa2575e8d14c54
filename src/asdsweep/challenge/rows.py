"""Read small tables as people and spreadsheets save them."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from asdsweep.data.dcase_names import parse_name
from asdsweep.data.table_cells import read_lines
from asdsweep.data.table_numbers import number
from asdsweep.errors import UserError, require
from asdsweep.words import short

Row = tuple[str, list[str]]  # where it stands, and its cells


def read_rows(path: Path) -> Iterator[Row]:
    """Each row that isn't blank, without its empty cells, and where it stands."""
    _, lines = read_lines(path)
    for line, row in lines:
        yield f"{short(path)}, line {line}", [cell.strip() for cell in row if cell.strip()]


def clip_rows(rows: Iterable[Row]) -> dict[str, Row]:
    """The cells after each clip's name, by that name. Rows above the first clip are a header."""
    clips: dict[str, Row] = {}
    for where, (first, *rest) in rows:
        name = file_name(first)
        if not parse_name(name):
            numbered = [first, *rest] == ["0", "1"]  # pandas' header for columns without names
            header = not clips and (numbered or all(number(cell) is None for cell in rest))
            require(header, f"{where}: '{first}' is not the name of one of the challenge's clips.")
            continue
        if name in clips:
            raise UserError(f"{where}: {name} is repeated from {clips[name][0]}.")
        clips[name] = where, rest
    return clips


def file_name(cell: str) -> str:
    return re.split(r"[/\\]", cell)[-1]


def flag(cell: str) -> bool | None:
    """0 or 1, however it is written. None for anything else."""
    value = number(cell)
    return value == 1 if value in (0, 1) else None
