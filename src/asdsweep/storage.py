"""Files that are whole or absent, and that say which format they are in."""

import csv
import hashlib
import json
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from asdsweep.errors import UserError, require

FORMAT = 1

T = TypeVar("T")
adapter: Any = cache(TypeAdapter)


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, and rename it to `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{_scratch_prefix(path)}{uuid.uuid4().hex[:8]}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        scratch.unlink(missing_ok=True)


def clear_scratch(folder: Path) -> None:
    """Remove what killed processes staged for `folder`. The caller must be its only writer."""
    for scratch in folder.parent.glob(f"{_scratch_prefix(folder)}*.partial"):
        shutil.rmtree(scratch)


def _scratch_prefix(path: Path) -> str:
    return f".{fingerprint(path.name)[:8]}-"


def write_record(path: Path, record: object) -> None:
    """Save a dataclass as JSON, with the format's version."""
    fields = adapter(type(record)).dump_python(record, mode="json")
    with staged(path) as scratch:
        scratch.write_text(json.dumps({"format": FORMAT, **fields}))


def read_record(path: Path, kind: type[T]) -> T:
    try:
        fields = json.loads(path.read_bytes())
        version = fields.pop("format")
        require(version <= FORMAT, f"{path} is in format {version}, which needs a newer asdsweep.")
        return adapter(kind).validate_python(fields)
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged: {str(error).splitlines()[0]}") from error


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Save rows so that a spreadsheet takes no text in them for a formula."""
    with (
        staged(path) as scratch,
        scratch.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file,
    ):
        csv.writer(file, lineterminator="\n").writerows(map(_inert, row) for row in rows)


def _inert(cell: object) -> object:
    formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if formula else cell
