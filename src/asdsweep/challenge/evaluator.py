"""The labels and domains in the folder of an official evaluator, from 2021 on."""

import re
from pathlib import Path

from asdsweep.challenge.labels import Label, Labels
from asdsweep.challenge.rows import clip_rows, flag, read_rows
from asdsweep.data.dcase_names import parse_name
from asdsweep.errors import UserError, require
from asdsweep.words import short

_PREFIX = "ground_truth_"
_DATA, _DOMAIN, _ATTRIBUTES = (f"{_PREFIX}{part}" for part in ("data", "domain", "attributes"))
_NAME = re.compile(
    rf"{_PREFIX}(?P<machine>.+?)_section_(?P<section>\d+)"
    r"(?:_(?P<domain>source|target))?(?:_test)?\.csv",
    re.IGNORECASE,
)


def is_evaluator(path: Path) -> bool:
    return path.is_dir() or bool(_NAME.fullmatch(path.name))


def evaluator_files(path: Path) -> list[Path]:
    """All that lies below `path`, and in the evaluator's ground-truth folders."""
    root = _label_folder(path).parent
    folders = path, root / _DATA, root / _DOMAIN, root / _ATTRIBUTES
    return [path, *(file for folder in folders for file in folder.rglob("*"))]


def read_evaluator(path: Path) -> Labels:
    """`path` is the evaluator's folder, one of its ground-truth folders, or a file in one."""
    folder = _label_folder(path)
    pattern = f"{_PREFIX}*.[cC][sS][vV]"
    files = sorted(folder.glob(pattern)) if path.is_dir() else [folder / path.name]
    require(files, f"{short(path)} is not an evaluator's folder: it has no {_DATA}/{_PREFIX}*.csv.")
    machines: Labels = {}
    for file in files:
        machine, labels = _read_section(file)
        known = machines.setdefault(machine, {})
        for name, label in labels.items():
            if name in known:
                raise UserError(f"{label.where}: {name} is repeated from {known[name].where}.")
            known[name] = label
    return machines


def _label_folder(path: Path) -> Path:
    """The domains' files look just like the labels', so only the folder's name tells them apart."""
    folder = path if path.is_dir() else path.parent
    for place in (folder, folder.resolve()):
        if place.name in (_DATA, _DOMAIN, _ATTRIBUTES) and (place.parent / _DOMAIN).is_dir():
            return place.parent / _DATA
    return folder / _DATA if path.is_dir() and (folder / _DATA).is_dir() else folder


def _read_section(path: Path) -> tuple[str, dict[str, Label]]:
    if not (file := _NAME.fullmatch(path.name)):
        raise UserError(f"{short(path)} must be named {_PREFIX}<machine>_section_<NN>_test.csv.")
    flags = _read_flags(path)
    if file["domain"]:
        domains = dict.fromkeys(flags, file["domain"].lower())
    else:
        domains = _read_domains(path, flags)
    labels = {}
    for key, (where, anomalous) in flags.items():
        name = parse_name(key)
        assert name
        require(name.id == file["section"], f"{where}: {key} is not in section {file['section']}.")
        require(name.anomalous in (None, anomalous), f"{where}: the name and the label disagree.")
        name = name._replace(anomalous=anomalous, domain=domains.get(key, name.domain))
        labels[key] = Label(name, where, "2021" if file["domain"] else "2022")
    return file["machine"], labels


def _read_domains(labels: Path, clips: dict[str, tuple[str, bool]]) -> dict[str, str]:
    path = labels.parent.parent / _DOMAIN / labels.name
    if not path.exists():
        return {}
    targets = _read_flags(path)
    for lacks, rows, others in ((path, targets, clips), (labels, clips, targets)):
        for name, (where, _) in others.items():
            require(name in rows, f"{short(lacks)} lacks a row for {name} ({where}).")
    return {name: "target" if target else "source" for name, (_, target) in targets.items()}


def _read_flags(path: Path) -> dict[str, tuple[str, bool]]:
    flags = {}
    for name, (where, cells) in clip_rows(read_rows(path)).items():
        value = flag(cells[0]) if len(cells) == 1 else None
        if value is None:
            raise UserError(f"{where}: expected 0 or 1 after {name}, not '{','.join(cells)}'.")
        flags[name] = where, value
    require(flags, f"{short(path)} has no rows of name,0 or name,1.")
    return flags
