"""Find the sound files below a folder, and notice when they change."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from asdsweep.errors import UserError
from asdsweep.storage import staged

READABLE = {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".caf", ".w64"}
# Listed so that they are refused by name, not passed over.
NEED_CONVERTING = {".m4a", ".aac", ".wma", ".amr", ".3gp", ".mp4", ".webm"}
PRECOMPUTED = ".npy"
_PASSED_OVER = {"__MACOSX", "supplemental"}  # the second holds DCASE 2025's clean and noise clips


def sound_files(root: Path, skip: Path | None = None) -> list[Path]:
    """The audio files below `root` or, where there is none, the precomputed log-mels."""
    files = sorted(_walk(root, {skip.resolve()} if skip else set()))
    audio = [file for file in files if file.suffix.lower() in READABLE | NEED_CONVERTING]
    return audio or [file for file in files if file.suffix.lower() == PRECOMPUTED]


def _walk(folder: Path, closed: set[Path]) -> Iterator[Path]:
    closed = closed | {folder.resolve()}  # a link back to a parent would never end
    for entry in os.scandir(folder):
        if entry.name.startswith(".") or entry.name in _PASSED_OVER:
            continue
        if not entry.is_dir():
            yield Path(entry)
        elif Path(entry).resolve() not in closed:
            yield from _walk(Path(entry), closed)


def digests(paths: Sequence[str], memo: Path) -> list[str]:
    """Hash each file, reading only those whose size or times changed since the last call."""
    known = json.loads(memo.read_bytes()) if memo.exists() else {}

    def stamp(path: str) -> list[int]:
        stat = os.stat(path)
        return [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]

    def read(path: str) -> list[object]:
        with open(path, "rb") as file:
            return [stamps[path], hashlib.file_digest(file, "sha256").hexdigest()[:24]]

    try:
        stamps = {path: stamp(path) for path in paths}
        changed = [path for path in paths if path not in known or known[path][0] != stamps[path]]
        with ThreadPoolExecutor() as pool:
            known.update(zip(changed, pool.map(read, changed), strict=True))
    except OSError as error:
        raise UserError(f"can't read {error.filename}: {error.strerror}.") from error
    if changed:
        with staged(memo) as scratch:
            scratch.write_text(json.dumps(known))
    return [known[path][1] for path in paths]
