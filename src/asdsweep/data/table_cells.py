"""From a CSV or Parquet file to named columns of cells."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from asdsweep.data.table_numbers import is_number_type, number
from asdsweep.errors import UserError, require
from asdsweep.words import short

if TYPE_CHECKING:
    import pyarrow as pa

_HEAD = 50  # the lines in which the delimiter and the header are looked for
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)

Line = tuple[int, list[str]]  # its number in the file, and its cells


@dataclass(frozen=True, kw_only=True)
class Cells:
    # A column is fetched on demand, so that one that isn't used can cause no error.
    columns: list[tuple[str, Callable[[], "pa.Array"]]]
    places: list[str]  # of each row, for messages
    delimiter: str | None = None


def read_cells(path: Path, known: Collection[str], names_only: bool = False) -> Cells:
    """The names in `known` help to tell the header from a title."""
    import pyarrow as pa

    try:
        require(path.exists(), f"there is no file {short(path)}.")
        require(path.is_file(), f"{short(path)} is not a plain file. Give a CSV or Parquet file.")
        read = _read_parquet if path.suffix.lower() == ".parquet" else _read_csv
        return read(path, known, names_only)
    except (OSError, ValueError, pa.ArrowException) as error:
        raise UserError(f"can't read {short(path)} as a table: {error}") from error


def read_lines(path: Path) -> tuple[str, Iterator[Line]]:
    """The delimiter of a CSV file, and its rows that aren't blank."""
    text = _text(path)
    head = list(islice(text, _HEAD))
    if head and (stated := re.match(r'"?sep=(.)', head[0], re.IGNORECASE)):
        delimiter, head[0] = stated[1], ""
    else:  # commas lose a tie, since they may be decimal commas
        delimiter = max("\t;,", key=partial(_even_rows, head))
    return delimiter, _split(path, chain(head, text), delimiter)


def _text(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield from file
    except UnicodeDecodeError as error:
        raise UserError(f"{short(path)} is not UTF-8 text. Save it as CSV in UTF-8.") from error


def _even_rows(head: list[str], delimiter: str) -> int:
    """How many lines the delimiter cuts into the same number of cells."""
    cuts = Counter(re.sub(r'"[^"]*"', "", line).count(delimiter) for line in head)
    return max((lines for count, lines in cuts.items() if count), default=0)


def _split(path: Path, text: Iterator[str], delimiter: str) -> Iterator[Line]:
    # The empty line that is added comes out as an empty row, unless a quote swallows it.
    reader = csv.reader(chain(text, [""]), delimiter=delimiter, skipinitialspace=True)
    start, end, row = 0, 0, []
    try:
        for row in reader:
            start, end = end + 1, reader.line_num
            if any(map(str.strip, row)):
                yield start, row
    except csv.Error as error:
        raise UserError(f"{short(path)}, line {end + 1}: {error}. Is a quote open?") from error
    require(not row, f"{short(path)}, line {start}: a quote is never closed.")


def _read_csv(path: Path, known: Collection[str], names_only: bool) -> Cells:
    import pyarrow as pa
    import pyarrow.compute as pc

    name, (delimiter, lines) = short(path), read_lines(path)
    head = list(islice(lines, _HEAD))
    require(head, f"{name} has no rows.")
    top = _find_header(name, head, known)
    header, rows, places = head[top][1], [], []
    width = len(header)
    for line, row in () if names_only else chain(head[top + 1 :], lines):
        if row == header or _is_total(row):
            continue
        places.append(f"{name}, line {line}")
        require(
            not any(map(str.strip, row[width:])),
            f"{places[-1]} has {len(row)} cells, but the header has {width}. Name every column, "
            f"and put quotes around a cell with {delimiter!r} in it, such as a decimal number.",
        )
        rows.append(pa.array(row[:width] + [""] * (width - len(row)), pa.large_string()))
    flat = pa.concat_arrays(rows or [pa.array([], pa.large_string())])

    def column(index: int) -> pa.Array:
        return pc.utf8_trim_whitespace(flat.take(np.arange(index, len(flat), width)))

    return Cells(
        columns=[(cell.strip(), partial(column, index)) for index, cell in enumerate(header)],
        places=places,
        delimiter=delimiter,
    )


def _find_header(name: str, head: list[Line], known: Collection[str]) -> int:
    """The first row with the most known names, or else the widest row of names."""
    rows = [[cell.strip().casefold() for cell in row] for _, row in head]
    filled = [sum(map(bool, row)) for row in rows]

    def likeness(row: list[str]) -> tuple[int, int]:
        numbers = [cell for cell in row if number(cell) is not None]
        counting = numbers == [str(n) for n in range(len(numbers))]  # as pandas names columns
        familiar = sum(cell in known for cell in set(row))
        width = max(index for index, cell in enumerate(row, 1) if cell)
        return familiar, width if familiar or counting else 0

    top = rows.index(max(rows, key=likeness))
    familiar, width = likeness(rows[top])
    only_titles_above = familiar or all(cells < filled[top] for cells in filled[:top])
    require(
        width and only_titles_above and 2 * filled[top] >= np.median(filled[top:]),
        f"{name} has no header. Add a first line that names the columns, such as machine,id,rms.",
    )
    return top


def _is_total(row: list[str]) -> bool:
    filled = filter(None, map(str.strip, row))
    return bool(_TOTAL.fullmatch(next(filled))) and all(number(c) is not None for c in filled)


def _read_parquet(path: Path, known: Collection[str], names_only: bool) -> Cells:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with path.open("rb") as file:
        parquet = pq.ParquetFile(file)
        table = parquet.schema_arrow.empty_table() if names_only else parquet.read()
    table.validate(full=True)
    filled = np.zeros(len(table), bool)
    for cells in table.columns:
        filled |= cells.is_valid().to_numpy()
    table = table if filled.all() else table.filter(filled)
    name = short(path)
    places = [f"{name}, row {row + 1}" for row in np.flatnonzero(filled)]
    columns: list[tuple[str, Callable[[], pa.Array]]] = []
    for title, cells in zip(map(str.strip, table.column_names), table.columns, strict=True):
        listed = pa.types.is_nested(cells.type) and hasattr(cells.type, "value_type")
        if listed and is_number_type(cells.type.value_type) and title.casefold() not in known:
            columns += _spread(title, cells.combine_chunks(), places)
        else:
            columns.append((title, partial(_plain, cells)))
    return Cells(columns=columns, places=places)


def _plain(chunks: "pa.ChunkedArray") -> "pa.Array":
    """Text of every kind becomes what a CSV file gives."""
    import pyarrow as pa
    import pyarrow.compute as pc

    cells = chunks.combine_chunks()
    cells = cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
    if cells.type in (pa.string(), pa.large_string(), pa.string_view()):
        return pc.utf8_trim_whitespace(cells.cast(pa.large_string())).fill_null("")
    return cells


def _spread(
    title: str, lists: "pa.Array", places: list[str]
) -> list[tuple[str, Callable[[], "pa.Array"]]]:
    """A column of lists of numbers, as a column for each position."""
    lengths, flat = lists.value_lengths().fill_null(0).to_numpy(), lists.flatten()
    width = int(np.bincount(lengths[lengths > 0], minlength=1).argmax())
    odd = np.flatnonzero(lengths != width)

    def column(index: int) -> "pa.Array":
        if len(odd):
            raise UserError(
                f"{places[odd[0]]}: the list in column '{title}' is {lengths[odd[0]]} long, but "
                f"most are {width} long. Give all the same length."
            )
        return flat.take(np.arange(index, len(flat), width))

    return [(f"{title}_{index}", partial(column, index)) for index in range(width)]
