"""Give each score its label, by the names of its machine and its clip."""

from dataclasses import dataclass, field, replace

from asdsweep.challenge.labels import Label, Labels
from asdsweep.challenge.score_files import ScoreFile, read_scores
from asdsweep.data.clips import Clip
from asdsweep.data.dcase_names import parse_name
from asdsweep.errors import UserError, require
from asdsweep.words import count, short


@dataclass
class Joined:
    scores: dict[str, dict[Clip, float]] = field(default_factory=dict)  # by machine
    unlabelled: set[tuple[str, str]] = field(default_factory=set)  # machines and IDs


def join(files: list[ScoreFile], labels: Labels) -> Joined:
    joined = Joined()
    for file in _one_each(_one_spelling(files, labels)):
        if not (scores := _label(file, labels.get(file.machine, {}))):
            joined.unlabelled.add((file.machine, file.id))
            continue
        known = joined.scores.setdefault(file.machine, {})
        known |= scores
        require(
            len({clip.edition for clip in known}) == 1,
            f"{short(file.path)} is from another year's challenge than the other files of "
            f"{file.machine}. Keep each year in a folder of its own.",
        )
    return joined


def _one_spelling(files: list[ScoreFile], labels: Labels) -> list[ScoreFile]:
    """Spell each machine as the labels do, or else as its first file does."""
    known, spelled = list(labels), []
    for file in files:
        if file.machine not in known:
            alike = [name for name in known if name.casefold() == file.machine.casefold()]
            require(
                len(alike) < 2,
                f"{short(file.path)} could be of {' or '.join(alike)}, which both have labels. "
                "Spell the machine in its name as the labels do.",
            )
            if alike:
                file = replace(file, machine=alike[0])
            else:
                known.append(file.machine)
        spelled.append(file)
    return spelled


def _one_each(files: list[ScoreFile]) -> list[ScoreFile]:
    earlier: dict[tuple[str, str], list[ScoreFile]] = {}
    for file in files:
        others = earlier.setdefault((file.machine, file.id), [])
        for other in others:
            if {file.domain, other.domain} == {"source", "target"}:
                continue
            both = f"{short(other.path)} and {file.path.name}"
            part = f"{file.machine} {'ID' if file.edition == '2020' else 'section'} {file.id}"
            if file.seed and other.seed and file.seed != other.seed:
                raise UserError(f"{both} are two seeds of {part}. Give each seed its own folder.")
            raise UserError(f"{both} both score {part}. Move one of them to another folder.")
        others.append(file)
    return files


def _label(file: ScoreFile, listed: dict[str, Label]) -> dict[Clip, float]:
    """The scores of all of a file's clips, or nothing if none of them has a label."""
    scores, clips, unlabelled = read_scores(file.path), {}, []
    for key, (where, score) in scores.items():
        label = listed.get(key)
        name = label.name if label else parse_name(key)
        assert name
        require(name.id == file.id, f"{where}: {key} is not a clip of ID {file.id}.")
        require(
            file.domain is None or name.domain in (None, file.domain),
            f"{where}: {key} is not a clip of the {file.domain} domain.",
        )
        if name.anomalous is None:
            unlabelled.append(f"{where}: {key}")
            continue
        clip = Clip(
            path=key,
            machine=file.machine,
            id=file.id,
            split="test",
            anomalous=name.anomalous,
            domain=name.domain or file.domain,
            edition=(label and label.edition) or file.edition,
        )
        clips[clip] = score
    if clips and unlabelled:
        raise UserError(
            f"{unlabelled[0]} has no label, though other clips of that file have. "
            "Add it to the labels that you give with --labels, or remove its row."
        )
    missing = [
        f"{key} ({label.where})"
        for key, label in listed.items()
        if label.name.id == file.id
        and file.domain in (None, label.name.domain)
        and key not in scores
    ]
    if missing:
        raise UserError(
            f"{short(file.path)} lacks {count(len(missing), 'row')}, the first for {missing[0]}."
        )
    return clips
