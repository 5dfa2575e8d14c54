"""Files for people and other programs, written where the user says."""

import csv
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from asdsweep.errors import require
from asdsweep.words import short
from asdsweep.workspace.files import staged


@contextmanager
def exported(path: Path) -> Iterator[Path]:
    """Yield the path to write to. A link, a pipe or a device is written through, and stays."""
    require(not path.is_dir(), f"{short(path)} is a folder. Name a file.")
    require(
        not path.exists() or os.access(path, os.W_OK), f"{short(path)} is read-only. Name another."
    )
    if path.exists() and not path.is_file():
        yield path
        return
    with staged(path.resolve()) as scratch:
        yield scratch
        if path.exists():
            shutil.copymode(path, scratch)


def file_name(text: str) -> str:
    """A machine or an ID from a table may be any text, and must not lead to another folder."""
    return re.sub(r'[\x00-\x1f/\\:*?"<>|]', lambda sign: f"%{ord(sign[0]):02X}", text)


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Save rows so that a spreadsheet takes no text in them for a formula."""
    with (
        exported(path) as target,
        target.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file,
    ):
        csv.writer(file, lineterminator="\n").writerows(map(_inert, row) for row in rows)


def _inert(cell: object) -> object:
    formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if formula else cell
