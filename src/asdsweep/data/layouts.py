"""Read each clip's machine, ID, split and label off its path."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from asdsweep.data import folder_names as names
from asdsweep.data.clips import Clip, Split
from asdsweep.data.dcase_names import dcase_clip
from asdsweep.data.folder_names import NUMBERED_ID, Patterns, as_text, says_unlabelled
from asdsweep.data.scan import Scan, scan
from asdsweep.data.twins import part_twins
from asdsweep.errors import UserError, require
from asdsweep.words import short

EXPECTED = """Expected one of these layouts:
  your own    PATH/{normal,anomaly}/*.wav, PATH/<unit>/{normal,anomaly}/*.wav or PATH/<unit>/*.wav
  DCASE       PATH/<machine>/{train,test}/normal_id_00_*.wav, or section_00_*.wav
  raw MIMII   PATH/<machine>/id_00/{normal,abnormal}/*.wav"""
_SAY_WHICH = (
    "Move it into a folder named normal or anomaly, "
    "or say which is which with data.normal=PATTERN and data.anomaly=PATTERN."
)
_MICROPHONE = re.compile(r"(?<=_(?:IND|CNT)_ch)\d(?=_)")  # in ToyADMOS's names

Folders = tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class _Path:
    """A file's folders from the root down, less those that give its label, split or date."""

    file: Path
    top: Path
    above: Folders  # from `top` to the first folder that gives a label or a split
    below: Folders  # after that
    split: Split | None
    label: bool | None
    in_label_folder: bool


def find_clips(
    roots: Sequence[Path], skip: Path | None = None, patterns: Patterns | None = None
) -> tuple[list[Clip], list[Scan]]:
    """List the clips below the absolute paths `roots`, leaving out the folder `skip`."""
    patterns, scans = patterns or Patterns(), []
    clips: dict[Path, tuple[Clip, Folders]] = {}
    for root in roots:
        require(root.is_dir(), f"{root} is not a folder. {EXPECTED}")
        scans.append(found := scan(root, skip))
        require(not found.unreadable, " ".join(found.unreadable))
        require(found.files, f"no sound files in {root}. {found.note or ''}\n{EXPECTED}")
        _keep_one_microphone(found)
        challenge = {file: clip for file in found.files if (clip := dcase_clip(file))}
        paths = [_read(file, root, patterns) for file in found.files if file not in challenge]
        clips |= {file: (clip, ()) for file, clip in challenge.items()} | _place(paths)
    _require_used(patterns, scans)
    return part_twins([clips[file] for file in sorted(clips)]), scans


def _keep_one_microphone(found: Scan) -> None:
    """ToyADMOS has each sound in four files, which would count four times."""
    heard = {file: match[0] for file in found.files if (match := _MICROPHONE.search(file.name))}
    first = min(heard.values(), default=None)
    found.passed_over += [file for file, microphone in heard.items() if microphone != first]
    found.files = [file for file in found.files if heard.get(file, first) == first]


def _require_used(patterns: Patterns, scans: Sequence[Scan]) -> None:
    seen = {
        name
        for found in scans
        for file in found.files
        for name in (file.stem, *file.parts[len(found.root.parts) - 1 :])
    }
    for key, own in vars(patterns).items():
        for pattern in own:
            require(
                any(names.fits(name, pattern) for name in seen),
                f"data.{key}={pattern} fits the name of no folder or file. "
                "A pattern fits one whole name, and * stands for any text.",
            )


def _read(file: Path, root: Path, patterns: Patterns) -> _Path:
    def label_of(folder: str) -> bool | None:
        own = patterns.label(folder)
        return names.common_label(folder) if own is None else own

    top, sorted_inside = (
        root,
        any(label_of(folder) is not None for folder in file.parent.parts[len(root.parts) :]),
    )
    while top.parent.name and (
        names.split_of(top.name) or (label_of(top.name) is not None and not sorted_inside)
    ):
        top = top.parent  # the root is itself normal/ or train/, so the unit lies above
    inside = names.without_dates(file.parent.parts[len(top.parts) :])
    marks = [(label_of(folder), names.split_of(folder)) for folder in inside]
    first = next((n for n, mark in enumerate(marks) if mark != (None, None)), len(inside))
    labels = {label for label, _ in marks} - {None}
    if (own := patterns.label(file.name)) is None:
        own = patterns.label(file.stem)
    require(
        own is not None or len(labels) < 2,
        f"{short(file)} lies in a folder for normal clips and in one for faults. Move it.",
    )
    require(
        own is not False or True not in labels,
        f"data.normal fits {short(file)}, which lies in a folder for faults. Narrow the pattern.",
    )
    return _Path(
        file=file,
        top=top,
        above=(top.name, *inside[:first]),
        below=tuple(
            folder
            for folder, mark in zip(inside[first:], marks[first:], strict=True)
            if mark == (None, None)
        ),
        split=next((split for _, split in reversed(marks) if split), None),
        label=own if own is not None else next(iter(labels), None),
        in_label_folder=bool(labels),
    )


def _place(paths: Sequence[_Path]) -> dict[Path, tuple[Clip, Folders]]:
    """Each file's clip, and the folders that lead to its unit."""
    _refuse_doubtful(paths)
    groups = defaultdict(list)
    for path in paths:
        groups[path.above].append(path)
    placed = {}
    for above, group in groups.items():
        group = _unit_first(group)
        depth = _unit_depth(group)
        # MVTec's way: beside train/good, each other folder in test/ is a kind of fault.
        kinds = any(path.split == "train" and path.label is False for path in group)
        for path in group:
            label, rest = path.label, path.below[depth:]
            if label is None and path.split == "test" and rest and not says_unlabelled(rest[0]):
                doubtful = not kinds or names.sounds_normal(rest[0])
                require(
                    not doubtful, f"can't tell whether {short(path.file)} is normal. {_SAY_WHICH}"
                )
                label = True
            unit = (*above, *path.below[:depth])
            placed[path.file] = _clip(path, unit, label), (*path.top.parent.parts, *unit)
    return placed


def _unit_first(group: Sequence[_Path]) -> list[_Path]:
    """Read anomaly/crack/left as anomaly/left/crack, where there is a normal/left."""
    units = {path.below[0] for path in group if path.below and path.label is False}
    return [
        replace(path, below=tuple(sorted(path.below, key=lambda folder: folder not in units)))
        if path.label
        else path
        for path in group
    ]


def _unit_depth(group: Sequence[_Path]) -> int:
    """How many folders after a label or a split name the unit, as `left` does in normal/left/.

    They don't where faults are sorted in another way, as in normal/quiet/ beside anomaly/crack/.
    """
    learned = {path.below for path in group if path.split != "test" and not path.label}
    others = [path for path in group if path.split == "test" or path.label]
    if NUMBERED_ID.fullmatch(group[0].above[-1]) or not learned:
        return 0
    if not others and len(group[0].above) > 1:
        return 0  # the folder above the label is the unit
    for depth in range(min(map(len, learned)), 0, -1):
        units = {below[:depth] for below in learned}
        strays = [path for path in others if path.below[:depth] not in units]
        if not strays:
            return depth
        if depth == 1 and len(strays) < len(others):
            raise UserError(
                f"can't tell which unit {short(strays[0].file)} is of. Move it into a folder "
                f"named like one of the others: {', '.join(sorted(unit for (unit,) in units))}."
            )
    return 0


def _clip(path: _Path, unit: Folders, label: bool | None) -> Clip:
    machine, id = unit[-2:] if len(unit) > 1 else unit * 2
    if numbered := NUMBERED_ID.fullmatch(id):
        machine, id = (path.top.parent.name, *unit)[-2], numbered[1]
    split = "test" if label else path.split
    return Clip(
        path=str(path.file),
        machine=as_text(machine),
        id=as_text(id),
        split=split,
        anomalous=label if split == "test" else False,
    )


def _refuse_doubtful(paths: Sequence[_Path]) -> None:
    """A clip with no label counts as normal, unless something suggests otherwise."""
    labelled = {(path.above, path.split) for path in paths if path.in_label_folder}
    sorted_units = {above for above, _ in labelled}
    split_units = {path.above for path in paths if path.split}
    branches = {path.above[:end] for path in paths for end in range(1, len(path.above))}
    for path in paths:
        if path.label is not None or path.split == "test":
            continue
        if path.split:
            doubtful = (path.above, path.split) in labelled
        else:
            around = {path.above[:end] for end in range(1, len(path.above) + 1)}
            doubtful = path.above in branches or bool(around & (sorted_units | split_units))
        require(
            not doubtful,
            f"can't tell whether {short(path.file)} is normal: the clips beside it are in folders. "
            + _SAY_WHICH,
        )
        named = "/".join([*(path.above[1:] or path.above), *path.below, path.file.stem])
        require(
            not names.sounds_like_a_fault(named),
            f"{short(path.file)} is named like a fault but lies where normal clips do. "
            + _SAY_WHICH,
        )
