"""Files that are whole or absent: written aside, flushed to disk, and then renamed."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def file_digest(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, and rename it to `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{_scratch_prefix(path)}{uuid.uuid4().hex[:8]}.partial")
    try:
        yield scratch
        for each in (*scratch.rglob("*"), scratch):
            flush(each)
        scratch.replace(path)
        flush(path.parent)
    finally:
        remove(scratch)


def write_bytes(path: Path, content: bytes) -> None:
    with staged(path) as scratch:
        scratch.write_bytes(content)


def flush(path: Path) -> None:
    if path.is_dir():
        with suppress(OSError):  # Windows and some network drives can't flush a folder
            _sync(path, os.O_RDONLY)
    else:
        _sync(path, os.O_RDWR)


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def remove(path: Path) -> None:
    """Delete a file or folder, if it is there."""
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def clear_scratch(path: Path) -> None:
    """Remove what killed processes staged for `path`. The caller must be its only writer."""
    for scratch in path.parent.glob(f"{_scratch_prefix(path)}*.partial"):
        remove(scratch)


def _scratch_prefix(path: Path) -> str:
    return f".{fingerprint(path.name)[:8]}-"
