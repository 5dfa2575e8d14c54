"""Read a detector's folder, in any format."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from asdsweep.detector import format1
from asdsweep.detector.manifest import MANIFEST, SAVE_AGAIN, Manifest, Member
from asdsweep.workspace.records import Arrays, read_arrays, read_record


@dataclass(frozen=True, kw_only=True)
class Stored:
    """A member's arrays. One from format 1 has no references, and so no probe."""

    weights: Arrays
    constants: Arrays
    backend: Arrays
    references: Arrays
    probe_frames: int | None


def read_manifest(folder: Path) -> Manifest:
    return read_record(folder / MANIFEST, Manifest, SAVE_AGAIN, partial(format1.manifest, folder))


def read_member(folder: Path, member: Member) -> Stored:
    arrays: dict[str, Arrays] = {"backend": {}, "references": {}}
    fields: dict[str, Any] = {}
    for role, name in member.files.items():
        arrays[role], more = read_arrays(folder / name, SAVE_AGAIN)
        fields |= more
    if combined := arrays.pop("format 1", None):
        path = folder / member.files["format 1"]
        arrays["weights"], states = format1.split(path, combined, SAVE_AGAIN)
        arrays["backend"] = states.get(member.aggregation, {})
    return Stored(**arrays, probe_frames=fields.get("probe_frames"))
