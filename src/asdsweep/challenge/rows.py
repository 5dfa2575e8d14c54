"""Read small tables as people and spreadsheets save them."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from asdsweep.errors import UserError
from asdsweep.terminal import short


def read_rows(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Each row that isn't blank, without its trailing empty cells, and where it stands."""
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
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield f"{short(path)}, line {reader.line_num}", cells
    except csv.Error as error:
        raise UserError(f"{short(path)}, line {reader.line_num}: {error}.") from error
