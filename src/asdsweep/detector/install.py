"""Put a detector into a folder that may be in use, and may hold the user's own files.

Renaming the manifest is the one moment at which the new detector takes over. Only files that the
manifest before it lists are replaced or removed.
"""

import json
from contextlib import suppress
from pathlib import Path

from asdsweep.detector.detector import Detector
from asdsweep.detector.manifest import MANIFEST, Manifest
from asdsweep.detector.stored import read_manifest, read_member
from asdsweep.errors import require
from asdsweep.words import short
from asdsweep.workspace.files import file_digest, write_bytes
from asdsweep.workspace.records import Damaged


def install(new: Detector, folder: Path) -> Path | None:
    """Returns where the detector from before is kept, if there was one that works."""
    require(folder.is_dir() or not folder.exists(), f"{short(folder)} is a file. Name a folder.")
    require(folder.name, f"a detector can't be saved in {folder} itself. Name a folder.")
    old, kept = _working(folder), folder.with_name(f"{folder.name}.previous")
    if old == new.manifest:
        old = None
    _require_room(folder, new.manifest)
    if old:
        _require_room(kept, old)
        _copy(folder, old, kept)
    _copy(new.folder, new.manifest, folder)
    return kept if old else None


def _manifest(folder: Path) -> Manifest | None:
    with suppress(Damaged):
        return read_manifest(folder)
    return None


def _working(folder: Path) -> Manifest | None:
    with suppress(Damaged):
        manifest = read_manifest(folder)
        for member in (each for machine in manifest.machines.values() for each in machine.members):
            read_member(folder, member)
        return manifest
    return None


def _ours(folder: Path, manifest: Manifest | None) -> set[str]:
    """The files that are still as `manifest` wrote them. One that was edited is the user's."""
    inside = folder.resolve()  # a manifest from elsewhere may name any path
    if not manifest:
        return set()
    return {
        name
        for name, digest in manifest.files.items()
        if (path := folder / name).is_file()
        and path.parent.resolve().is_relative_to(inside)
        and (name in manifest.needed or file_digest(path) == digest)
    }


def _require_room(folder: Path, new: Manifest) -> None:
    """Refuse before anything is written, if a file of the user's has one of our names."""
    old = _manifest(folder)
    free = _ours(folder, old) | _ours(folder, new) | new.needed
    if old or not _is_json(folder / MANIFEST):  # a whole one that we can't read is the user's
        free.add(MANIFEST)
    for name in sorted({MANIFEST, *new.files} - free):
        why = "was changed since we wrote it" if old and name in old.files else "is not listed"
        if not old or name not in old.files:
            why += f" in a readable {short(folder / MANIFEST)}"
        require(
            not (folder / name).exists(),
            f"{short(folder / name)} {why}, and would be lost. "
            "Move or delete it and run the command again, or name another folder with --to.",
        )


def _is_json(path: Path) -> bool:
    with suppress(OSError, ValueError):
        json.loads(path.read_bytes())
        return True
    return False


def _copy(source: Path, manifest: Manifest, folder: Path) -> None:
    """The side files of the old one go first, since afterwards no manifest would list them."""
    old, names = _manifest(folder), _ours(source, manifest)
    before, in_use = _ours(folder, old), old.needed if old else set()
    for name in before - in_use:
        (folder / name).unlink()
    for name in (*manifest.needed, MANIFEST, *names - manifest.needed):
        write_bytes(folder.resolve() / name, (source / name).read_bytes())
    for name in (before & in_use) - names:
        (folder / name).unlink()
