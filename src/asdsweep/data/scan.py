"""Find the sound files below a folder."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from asdsweep.errors import require
from asdsweep.words import count, short

SOUND = {
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".aif", ".aiff", ".aifc", ".caf", ".au", ".snd"),
    *(".flac", ".wv", ".ogg", ".oga", ".opus", ".mp3", ".mp2", ".m4a", ".aac", ".wma", ".amr"),
    *(".3gp", ".3ga", ".mp4", ".mov", ".mka", ".webm", ".weba"),
}
PRECOMPUTED = ".npy"
_LITTER = {"__MACOSX", "Thumbs.db", "desktop.ini", "features.json"}
_NO_MACHINE = re.compile(r"supplemental|EnvironmentalNoise.*|env_noise")  # DCASE's and ToyADMOS's


@dataclass
class Scan:
    root: Path
    files: list[Path] = field(default_factory=list)
    passed_over: list[Path] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)  # a sentence for each folder

    @property
    def note(self) -> str | None:
        if not self.passed_over:
            return None
        kinds = Counter(file.suffix.lower() or "no ending" for file in self.passed_over)
        listed = ", ".join(f"{kind} ({number:,})" for kind, number in kinds.most_common(5))
        return (
            f"Passed over {count(len(self.passed_over), 'file')} in {short(self.root)}: {listed}. "
            f"The first is {short(self.passed_over[0])}."
        )


def scan(root: Path, skip: Path | None = None) -> Scan:
    """The sound files below `root` or, where there is none, the precomputed log-mels."""
    found = Scan(root)
    files = sorted(_walk(root, {skip.resolve()} if skip else set(), found.unreadable))
    depth = len(root.parts)
    usable = [f for f in files if not any(map(_NO_MACHINE.fullmatch, f.parts[depth:-1]))]
    found.files = [file for file in usable if file.suffix.lower() in SOUND]
    found.files = found.files or [file for file in usable if file.suffix.lower() == PRECOMPUTED]
    found.passed_over = sorted(set(files) - set(found.files))
    return found


def _walk(folder: Path, closed: set[Path], unreadable: list[str]) -> Iterator[Path]:
    try:
        closed = closed | {folder.resolve()}  # a link back to a parent would never end
        entries = list(os.scandir(folder))
    except OSError as error:
        unreadable.append(f"can't read the folder {short(folder)}: {error.strerror}.")
        return
    for entry in entries:
        if entry.name.startswith(".") or entry.name in _LITTER:
            continue
        if not os.path.isdir(entry):
            yield Path(entry)
        elif Path(entry).resolve() not in closed:
            yield from _walk(Path(entry), closed, unreadable)


def refuse_files(problems: Mapping[str, str]) -> None:
    """Name all the bad files at once. `problems` are by path."""
    lines = [f"  {short(Path(path))} {problem}" for path, problem in sorted(problems.items())]
    require(not lines, "\n".join([f"mend or remove {count(len(lines), 'file')}:", *lines]))


def natural(path: Path) -> list[list[str | int]]:
    """A sort key by which `_2` comes before `_10`."""
    return [
        [int(word) if place % 2 else word for place, word in enumerate(re.split(r"([0-9]+)", part))]
        for part in path.parts
    ]
