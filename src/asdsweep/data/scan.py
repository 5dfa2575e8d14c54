"""Find the sound files below a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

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
