"""Our two stored forms, JSON records and arrays. Each carries its format and a checksum."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from asdsweep.errors import UserError, require
from asdsweep.settings import adapter
from asdsweep.words import short
from asdsweep.workspace.files import fingerprint, write_bytes

FORMAT = 2
_OURS = "asdsweep"  # one key of a safetensors file's metadata, since several have no fixed order

T = TypeVar("T")
Arrays = Mapping[str, np.ndarray]


class Damaged(UserError):
    """A stored file is missing, or is not what was written."""

    def __init__(self, problem: str, mend: str = "") -> None:
        super().__init__(f"{problem} {mend}".strip())
        self.problem = problem


def write_record(path: Path, record: object) -> None:
    """Save a dataclass, or a dict of plain values."""
    fields = adapter(type(record)).dump_python(record, mode="json")
    write_bytes(path, _sealed(fields, {}).encode())


def read_record(
    path: Path, kind: type[T], mend: str = "", from_format_1: Callable[[Any], T] | None = None
) -> T:
    with _checking(path, mend):
        version, fields = _unsealed(path, path.read_bytes(), {})
        if version == 1 and from_format_1:
            return from_format_1(fields)
        return adapter(kind).validate_python(fields)


def in_format_1(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(13) == b'{"format": 1,'
    return False


def read_if_whole(path: Path, kind: type[T]) -> T | None:
    """For records that can be made again: None where it is missing or damaged."""
    try:
        return read_record(path, kind)
    except Damaged:
        return None


def write_arrays(path: Path, arrays: Arrays, fields: Mapping[str, Any] | None = None) -> None:
    """Save named arrays as safetensors, with any plain values that belong to them."""
    packed = {name: np.array(array, order="C", copy=None) for name, array in arrays.items()}
    write_bytes(path, save(packed, {_OURS: _sealed(fields or {}, packed)}))


def read_arrays(path: Path, mend: str = "") -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    with _checking(path, mend), safe_open(path, "numpy") as file:
        arrays = {name: file.get_tensor(name) for name in sorted(file.keys())}
        metadata = file.metadata() or {}
        if _OURS in metadata:
            return arrays, _unsealed(path, metadata[_OURS], arrays)[1]
        return arrays, {key: json.loads(text) for key, text in metadata.items()}  # format 1


@contextmanager
def _checking(path: Path, mend: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise Damaged(f"{short(path)} is missing.", mend) from error
    except OSError as error:
        raise UserError(f"can't read {short(path)}: {error.strerror or error}.") from error
    except (ValueError, KeyError, TypeError, AttributeError, SafetensorError) as error:
        raise Damaged(f"{short(path)} is damaged.", mend) from error


def _sealed(fields: Mapping[str, Any], arrays: Arrays) -> str:
    return json.dumps({"format": FORMAT, "checksum": _checksum(fields, arrays), **fields})


def _unsealed(path: Path, text: str | bytes, arrays: Arrays) -> tuple[int, dict[str, Any]]:
    fields = json.loads(text)
    version = fields.pop("format")
    require(
        version <= FORMAT, f"{short(path)} is in format {version}, which needs a newer asdsweep."
    )
    if version > 1 and fields.pop("checksum") != _checksum(fields, arrays):
        raise ValueError("the checksum differs")
    return version, fields


def _checksum(fields: Mapping[str, Any], arrays: Arrays) -> str:
    contents = {
        name: [str(array.dtype), array.shape, hashlib.sha256(array.tobytes()).hexdigest()]
        for name, array in arrays.items()
    }
    return fingerprint(fields, contents)
