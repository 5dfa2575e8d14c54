"""Put a detector into a folder that may be in use, and may hold the user's own files.

Renaming the manifest is the one moment at which the new detector takes over. Only files that the
manifest before it lists are replaced or removed.
"""

import json
from contextlib import suppress
from pathlib import Path

from asdsweep.detector.detector import Detector
from asdsweep.detector.manifest import MANIFEST, Manifest
from asdsweep.errors import require
from asdsweep.terminal import short
from asdsweep.workspace.files import write_bytes
from asdsweep.workspace.records import Damaged, read_arrays, read_if_whole


def install(new: Detector, folder: Path) -> Path | None:
    """Returns where the detector from before is kept, if there was one that works."""
    require(folder.is_dir() or not folder.exists(), f"{short(folder)} is a file. Name a folder.")
    require(folder.name, f"a detector can't be saved in {folder} itself. Name a folder.")
    old, kept = _working(folder), folder.with_name(f"{folder.name}.previous")
    _require_room(new.folder, new.manifest, folder)
    if old and old != new.manifest:
        _require_room(folder, old, kept)
        _copy(folder, old, kept)
    _copy(new.folder, new.manifest, folder)
    return kept if old and old != new.manifest else None


def _working(folder: Path) -> Manifest | None:
    manifest = read_if_whole(folder / MANIFEST, Manifest)
    try:
        for name in manifest.needed if manifest else ():
            read_arrays(folder / name)
    except Damaged:
        return None
    return manifest


def _listed(folder: Path, manifest: Manifest) -> set[str]:
    """The files in `folder` that were written with `manifest`."""
    names = {*manifest.files, *manifest.needed}
    if not manifest.files:  # format 1 has no list
        patterns = "official/anomaly_score_*.csv", "official/result.csv", "MLmodel"
        names |= {p.relative_to(folder).as_posix() for each in patterns for p in folder.glob(each)}
        names |= {f"scores-{machine}.csv" for machine in manifest.machines}
    inside = folder.resolve()  # a manifest from elsewhere may name any path
    return {
        name
        for name in names
        if (folder / name).is_file() and (folder / name).parent.resolve().is_relative_to(inside)
    }


def _require_room(source: Path, manifest: Manifest, folder: Path) -> None:
    """Refuse before anything is written, if a file of the user's has one of our names."""
    old = read_if_whole(folder / MANIFEST, Manifest)
    if not old and _lost_its_manifest(folder):
        return
    ours = {MANIFEST, *_listed(folder, old)} if old else set()
    for name in sorted({MANIFEST, *_listed(source, manifest)} - ours - manifest.needed):
        require(
            not (folder / name).exists(),
            f"{short(folder / name)} is no part of a detector and would be lost. "
            "Move it, or name another folder with --to.",
        )


def _lost_its_manifest(folder: Path) -> bool:
    with suppress(OSError, ValueError):
        json.loads((folder / MANIFEST).read_bytes())
        return False  # whole, so it is somebody else's
    return any(folder.glob("run-*.safetensors"))


def _copy(source: Path, manifest: Manifest, folder: Path) -> None:
    old = read_if_whole(folder / MANIFEST, Manifest)
    before, names = _listed(folder, old) if old else set(), _listed(source, manifest)
    for name in (*manifest.needed, MANIFEST, *names - manifest.needed):
        write_bytes(folder.resolve() / name, (source / name).read_bytes())
    for name in before - names:
        (folder / name).unlink()
