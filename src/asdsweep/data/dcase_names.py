"""What the challenge's file names say."""

import re
from pathlib import Path, PurePath
from typing import NamedTuple

from asdsweep.data.clips import Clip
from asdsweep.data.folder_names import as_text

_NAME = re.compile(
    r"(?:(?P<early>normal|anomaly)_)?id_(?P<id>\d+)_"
    r"|section_(?P<section>\d+)_(?:(?P<domain>source|target)_)?(?:train_|test_)?"
    r"(?:(?P<late>normal|anomaly)_)?",
    re.IGNORECASE,
)
_ATTRIBUTES = re.compile(r"section_\d+_(?:[a-z]+_)*\d+_(.+)", re.IGNORECASE)
_FOLDER = re.compile(r"(?:(?P<domain>source|target)_)?(?P<split>train|test)")


class Name(NamedTuple):
    id: str  # from 2021, the section
    sectioned: bool
    domain: str | None
    anomalous: bool | None


def parse_name(name: str) -> Name | None:
    if not (found := _NAME.match(name)):
        return None
    label = found["early"] or found["late"]
    return Name(
        id=found["id"] or found["section"],
        sectioned=bool(found["section"]),
        domain=found["domain"] and found["domain"].lower(),
        anomalous=label.lower() == "anomaly" if label else None,
    )


def attributes_of(clip: Clip) -> str:
    """How the machine ran: what follows the clip's number, such as vel_6_loc_A. May be empty."""
    found = _ATTRIBUTES.fullmatch(PurePath(clip.path).stem)
    return found[1] if found else ""


def dcase_clip(file: Path) -> Clip | None:
    name, folder = parse_name(file.name), _FOLDER.fullmatch(file.parent.name.lower())
    if not (name and folder):
        return None
    tested = folder["split"] == "test" or name.anomalous
    return Clip(
        path=str(file),
        machine=as_text(file.parent.parent.name),
        id=name.id,
        split="test" if tested else "train",
        anomalous=name.anomalous if tested else False,
        domain=name.domain or folder["domain"],
        edition="2021" if folder["domain"] else "2022" if name.sectioned else "2020",
    )
