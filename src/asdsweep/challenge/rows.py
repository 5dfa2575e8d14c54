"""Read small tables as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from asdsweep.data.dcase_names import parse_name
from asdsweep.errors import UserError, require
from asdsweep.terminal import short

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")

Row = tuple[str, list[str]]  # where it stands, and its cells


def read_rows(path: Path) -> Iterator[Row]:
    """Each row that isn't blank, without its empty cells, and where it stands."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{short(path)} is not UTF-8 text. Save it as CSV in UTF-8.") from error
    # Commas come last, since they may be decimal commas.
    delimiter = next(
        (d for d in "\t;" if 2 * text.count(d) >= text.count(".wav") and d in text), ","
    )
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if cells := [cell.strip() for cell in row if cell.strip()]:
                yield f"{short(path)}, line {reader.line_num}", cells
    except csv.Error as error:
        raise UserError(f"{short(path)}, line {reader.line_num}: {error}.") from error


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


def number(cell: str) -> float | None:
    """With a decimal point or a decimal comma. None if the cell is no number."""
    cell = cell.replace("\N{MINUS SIGN}", "-")
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def flag(cell: str) -> bool | None:
    """0 or 1, however it is written. None for anything else."""
    value = number(cell)
    return value == 1 if value in (0, 1) else None
