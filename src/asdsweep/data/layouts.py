"""Read each clip's machine, ID, split and label off its path."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from asdsweep.data.clips import Clip, Edition, Split
from asdsweep.data.dcase_names import parse_name
from asdsweep.data.scan import sound_files
from asdsweep.errors import require

EXPECTED = """Expected one of these layouts:
  your own    PATH/{normal,anomaly}/*.wav, PATH/<unit>/{normal,anomaly}/*.wav or PATH/<unit>/*.wav
  DCASE       PATH/<machine>/{train,test}/normal_id_00_*.wav, or section_00_*.wav
  raw MIMII   PATH/<machine>/id_00/{normal,abnormal}/*.wav"""

_LABELS = dict.fromkeys(["normal", "normals", "good", "healthy"], False) | dict.fromkeys(
    ["anomaly", "anomalies", "anomalous", "abnormal", "fault", "faults", "faulty", "bad"], True
)
_SPLITS: dict[str, Split] = {"train": "train", "test": "test"}
_DCASE_FOLDER = re.compile(r"(?:(?P<domain>source|target)_)?(?P<split>train|test)")
_MIMII_ID = re.compile(r"id_(\d+)", re.IGNORECASE)
_FAULTY = re.compile(
    r"(?<![a-z])(anomal|abnormal|fault|defect|broken|damaged|fail|(bad|nok|ng)(?![a-z]))",
    re.IGNORECASE,
)
_NOISE_LEVEL = re.compile(r"-?\d+_?dB")


def find_clips(roots: Sequence[Path], skip: Path | None = None) -> list[Clip]:
    """List the clips below the absolute paths `roots`, leaving out the folder `skip`."""
    clips: dict[Path, Clip] = {}
    for root in roots:
        require(root.is_dir(), f"{root} is not a folder. {EXPECTED}")
        files = sound_files(root, skip)
        require(files, f"no sound files in {root}. {EXPECTED}")
        _refuse_ambiguous(files, root)
        clips |= {file: place(file, root) for file in files}
    return _part_noise_levels(list(clips.values()))


def place(file: Path, root: Path) -> Clip:
    return _in_dcase(file) or _in_folders(file, root)


def numbered_id(file: Path) -> str | None:
    """The ID that a challenge's file name states, or a folder of raw MIMII."""
    if name := parse_name(file.name):
        return name.id
    folders = (_MIMII_ID.fullmatch(folder.name) for folder in file.parents[:2])
    return next((found[1] for found in folders if found), None)


def unit_folders(file: Path) -> list[str]:
    """The names of the folders that may be a file's unit, the nearest first."""
    if _label_folder(file, Path(file.anchor)) in file.parents[:2]:
        return [place(file, Path(file.anchor)).id]
    # Above the file's own folder, a number is more likely a date.
    return [file.parent.name, *(f.name for f in file.parents[1:] if not f.name.isdigit())]


def _in_dcase(file: Path) -> Clip | None:
    name, folder = parse_name(file.name), _DCASE_FOLDER.fullmatch(file.parent.name.lower())
    if not (name and folder):
        return None
    clip = _clip(file, file.parent.parent.name, name.id, _SPLITS[folder["split"]], name.anomalous)
    edition: Edition = "2021" if folder["domain"] else "2022" if name.sectioned else "2020"
    return replace(clip, domain=name.domain or folder["domain"], edition=edition)


def _in_folders(file: Path, root: Path) -> Clip:
    """`[machine/]unit/[train|test/][normal|anomaly/]...`, which covers raw MIMII too."""
    labelled = _label_folder(file, root)
    unit = labelled.parent if labelled else file.parent
    if split := _SPLITS.get(unit.name.lower()):
        unit = unit.parent
    label = _LABELS[labelled.name.lower()] if labelled else None
    if numbered := _MIMII_ID.fullmatch(unit.name):
        return _clip(file, unit.parent.name, numbered[1], split, label)
    machine = unit.parent.name if root in unit.parents else unit.name
    return _clip(file, machine, unit.name, split, label)


def _clip(file: Path, machine: str, id: str, split: Split | None, label: bool | None) -> Clip:
    if label:
        split = "test"
    elif split != "test":
        label = False
    return Clip(path=str(file), machine=machine, id=id, split=split, anomalous=label)


def _label_folder(file: Path, root: Path) -> Path | None:
    inside = file.parents[: len(file.parts) - len(root.parts)]
    return next((folder for folder in inside if folder.name.lower() in _LABELS), None)


def _refuse_ambiguous(files: Sequence[Path], root: Path) -> None:
    """A clip outside normal/ and anomaly/ counts as normal, unless something suggests otherwise."""
    labelled = {file: _label_folder(file, root) for file in files if not _in_dcase(file)}
    sorted_units = {folder.parent for folder in labelled.values() if folder}
    branches = {folder for leaf in {file.parent for file in files} for folder in leaf.parents}
    for file in (file for file, folder in labelled.items() if not folder):
        mend = "Move it into a folder named normal or anomaly."
        require(
            file.parent not in branches and sorted_units.isdisjoint(file.parents),
            f"can't tell whether {file} is normal: the clips beside it are in folders. {mend}",
        )
        require(
            not _FAULTY.search(f"{file.parent.name}/{file.stem}"),
            f"{file} is named like a fault but lies where normal clips do. {mend}",
        )


def _part_noise_levels(clips: list[Clip]) -> list[Clip]:
    """Raw MIMII repeats each machine at three noise levels, which are separate problems."""
    found = [noise_level(clip) for clip in clips]
    levels = defaultdict(set)
    for clip, level in zip(clips, found, strict=True):
        levels[clip.machine].add(level)
    return [
        replace(clip, machine=f"{clip.machine}_{level}")
        if level and len(levels[clip.machine]) > 1
        else clip
        for clip, level in zip(clips, found, strict=True)
    ]


def noise_level(clip: Clip) -> str | None:
    parts = Path(clip.path).parts  # ..., -6dB_fan, fan, id_00, normal, 00000000.wav
    level = len(parts) > 5 and _MIMII_ID.fullmatch(parts[-3]) and _NOISE_LEVEL.match(parts[-5])
    return level[0] if level else None
