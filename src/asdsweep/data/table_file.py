"""A user's table: a row per clip, with its sound file or its vector."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from asdsweep.data.clips import Split
from asdsweep.data.folder_names import common_label, split_of
from asdsweep.data.table_cells import Cells, read_cells
from asdsweep.data.table_numbers import Numbers, is_numeric, number
from asdsweep.errors import UserError, require
from asdsweep.words import short

TABLES = (".csv", ".tsv", ".parquet")

_KNOWN = ("machine", "id", "label", "split", "domain", "recording", "path")
_INDEX = re.compile(r"|unnamed: \d+(\.\d+)?|__index_level_\d+__")
_ROW_OR_TIME = re.compile(
    r"index|idx|#|n[or]\.?|row([_ ]?(number|no))?|date|(date[_ ]?)?time([_ ]?stamp)?"
    r"|(row|clip|sample|file|machine|unit)[_ ]?id"
)
_LIKE_A_LABEL = re.compile(
    r"(is[_ ]?)?(anomal(y|ies|ous)|(ab)?normal|fault[sy]?|failure|defect(ive)?|outlier)"
    r"|class|target|y([_ ]true)?|ground[_ ]?truth|(.+[_ ])?labels?"
)
_LIKE_A_PATH = re.compile(r".*(file|path|wav|audio).*")


@dataclass(frozen=True, kw_only=True)
class Row:
    where: str  # for messages: "train.csv, line 7" or "train.parquet, row 6"
    path: Path | None  # absolute
    machine: str | None
    id: str | None
    anomalous: bool | None  # None where the cell is empty or there is no label column
    split: Split | None
    domain: str | None
    recording: str | None


@dataclass(frozen=True, kw_only=True)
class TableFile:
    rows: list[Row]  # in the file's order, without empty rows
    labelled: bool  # whether there is a label column
    columns: tuple[str, ...]  # of the vector; () for a list of files
    vectors: np.ndarray  # float32 (rows, columns)
    ignored: tuple[str, ...]  # named columns that are neither known nor part of the vector


def lists_files(path: Path) -> bool:
    cells = read_cells(path, _KNOWN, names_only=True)
    return any(name.casefold() == "path" for name, _ in cells.columns)


def read_table_file(path: Path, columns: Sequence[str] | None = None) -> TableFile:
    """With `columns`, only they, the machine and the ID are read. () asks for a list of files."""
    asked = [name.strip().casefold() for name in columns or ()]
    cells, file = read_cells(path, {*_KNOWN, *asked}), short(path)
    require(cells.places, f"{file} has a header but no rows.")
    named = [(name, get) for name, get in cells.columns if not _INDEX.fullmatch(name.casefold())]
    fetch = {name.casefold(): get for name, get in named}
    read = _KNOWN if columns is None else ("machine", "id", *(asked or ["path"]))
    for key, times in Counter(name.casefold() for name, _ in named).items():
        harmless = times == 1 or (columns is not None and key not in read)
        require(harmless, f"{file} has {times} columns named '{key}'. Rename or remove one.")
    others = [name for name, _ in named if name.casefold() not in _KNOWN]

    if columns is None:
        vector = {} if "path" in fetch else _vector(file, cells, others, fetch, choose=True)
        require(
            vector or "path" in fetch, _no_column("of numbers, and none named 'path'", file, named)
        )
    else:
        for name in columns or ["path"]:
            if name.strip().casefold() not in fetch:
                raise UserError(_no_column(f"'{name}', which the detector needs", file, named))
        vector = _vector(file, cells, columns, fetch, choose=False)

    known = {key: _texts(fetch[key]()) for key in _KNOWN if key in fetch and key in read}
    for key in ("path", "machine", "id"):
        if "" in known.get(key, ()) and (key == "path" or any(known[key])):
            raise UserError(
                f"{cells.places[known[key].index('')]}: the {key} is empty. "
                "Fill it in on every row, also where cells were merged."
            )
    folder, used = path.absolute().parent, {name.strip().casefold() for name in vector}
    rows = [
        _row(where, {key: texts[row] for key, texts in known.items() if texts[row]}, folder)
        for row, where in enumerate(cells.places)
    ]
    return TableFile(
        rows=rows,
        labelled="label" in fetch,
        columns=tuple(vector),
        vectors=np.column_stack([np.empty((len(rows), 0), np.float32), *vector.values()]),
        ignored=tuple(name for name in others if name.casefold() not in used),
    )


def _vector(
    file: str, cells: Cells, names: Sequence[str], fetch: dict[str, Callable], choose: bool
) -> dict[str, np.ndarray]:
    """The values of the columns `names` or, to `choose`, of those that hold measurements."""
    numbers, vector = Numbers(cells.places.__getitem__, cells.delimiter), {}
    for name in names:
        key = name.strip().casefold()
        column = fetch[key]()
        if choose and (_ROW_OR_TIME.fullmatch(key) or not is_numeric(column)):
            continue
        require(
            not (choose and _LIKE_A_LABEL.fullmatch(key)),
            f"{file}: the column '{name}' looks like a label, and would give the answer away. "
            "Rename it to label, or remove it. If it is a measurement, give it another name.",
        )
        vector[name] = numbers.read(name, column)
    numbers.check_marks()
    return vector


def _no_column(what: str, file: str, named: Sequence[tuple[str, object]]) -> str:
    names = [name for name, _ in named]
    found = ", ".join(names[:12]) + (", ..." if names[12:] else "")
    text = f"{file} has no column {what}. Its header has: {found or 'no names'}."
    for name in names:
        if "'path'" in what and _LIKE_A_PATH.fullmatch(name.casefold()) and "." not in name:
            return f"{text} If '{name}' lists sound files, rename it to path."
    return text


def _texts(column: Any) -> list[str]:
    def text(value: object) -> str:
        if isinstance(value, bytes):
            return os.fsdecode(value)
        if value is None or value != value:  # pandas writes NaN for an empty cell
            return ""
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)

    return [text(value) for value in column.to_pylist()]


def _row(where: str, cells: dict[str, str], folder: Path) -> Row:
    def meaning(key: str, parse: Callable[[str], Any], accepted: str) -> Any:
        value = parse(cells[key].lower()) if key in cells else None
        if value is None and key in cells:
            raise UserError(f"{where}: '{cells[key]}' is not a {key}. Write {accepted}.")
        return value

    return Row(
        where=where,
        path=_locate(cells["path"], folder) if "path" in cells else None,
        machine=cells.get("machine"),
        id=cells.get("id"),
        anomalous=meaning(
            "label", _label, "0, false or normal; 1, true or anomaly for a fault; or nothing"
        ),
        split=meaning("split", split_of, "train or test"),
        domain=meaning("domain", {"source": "source", "target": "target"}.get, "source or target"),
        recording=cells.get("recording"),
    )


def _label(cell: str) -> bool | None:
    value = {"true": 1, "false": 0}.get(cell, number(cell))
    return value == 1 if value in (0, 1) else common_label(cell)


def _locate(cell: str, folder: Path) -> Path:
    """From the table's folder, unless the file is only in the working folder."""
    cell = os.path.expanduser(cell.replace("\\", "/"))
    if not os.path.isfile(folder / cell) and os.path.isfile(cell):
        return Path(cell).absolute()
    return folder / cell
