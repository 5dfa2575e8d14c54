"""Where a data set comes from, and how it becomes one table of clips per machine."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from asdsweep.data.clips import Clip, ClipTable
from asdsweep.data.folder_names import Patterns, as_text
from asdsweep.data.layouts import find_clips
from asdsweep.data.scan import Scan, refuse_files
from asdsweep.data.screen import Reason, drop_copies, require_right_channel, screen
from asdsweep.data.splits import draw_splits
from asdsweep.data.survey import Listening, Survey, survey
from asdsweep.errors import UserError, require
from asdsweep.workspace.out import Workspace


@dataclass(frozen=True, kw_only=True)
class Loaded:
    table: ClipTable
    left_out: dict[Clip, Reason]
    oddities: dict[str, str]  # by path, for files that disagree with their headers
    scans: list[Scan]
    present: list[str]  # all the data set's machines


@dataclass(frozen=True, kw_only=True)
class Source(ABC):
    """The settings under `data`."""

    synthetic: ClassVar[bool] = False

    holdout: float = 0.1
    test_share: float = 0.2
    additional: bool = True
    split_seed: int = 0
    channel: int | None = None  # None is 0, unless the sound seems to be on another
    clip_seconds: float = 10.0
    keep_odd: bool = False
    normal: str | tuple[str, ...] = ()
    anomaly: str | tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for key, share in {"holdout": self.holdout, "test_share": self.test_share}.items():
            require(0 <= share < 1, f"data.{key}={share:g} must be at least 0 and below 1.")
        require((self.channel or 0) >= 0, f"data.channel={self.channel} must be 0 or more.")
        require(
            0.1 <= self.clip_seconds <= 60,
            f"data.clip_seconds={self.clip_seconds:g} must be from 0.1 to 60.",
        )

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def folders(self, machines: Sequence[str], out: Workspace) -> list[Path]:
        """The folders that hold `machines` (none means all), made or fetched if need be."""

    def choose(self, clips: list[Clip]) -> list[Clip]:
        """An additional set is the IDs that lack labelled test clips, where others have them."""
        tested = {
            (c.machine, c.id) for c in clips if c.split != "train" and c.anomalous is not None
        }
        machines = {machine for machine, _ in tested}
        return [
            c
            for c in clips
            if self.additional or (c.machine, c.id) in tested or c.machine not in machines
        ]

    def load(self, machines: Sequence[str], out: Workspace, sample_rate: int) -> list[Loaded]:
        patterns = Patterns(normal=_listed(self.normal), anomaly=_listed(self.anomaly))
        files, scans = find_clips(self.folders(machines, out), out.root, patterns)
        files = self.choose(files)
        present = sorted({file.machine for file in files})
        self.require_known(machines, present)
        files = [file for file in files if file.machine in (machines or present)]
        listening = Listening(
            channel=self.channel or 0, clip_seconds=self.clip_seconds, sample_rate=sample_rate
        )
        surveys, problems = survey(files, listening, out)
        refuse_files(problems)
        loaded = []
        for machine in machines or present:
            own = [file for file in files if file.machine == machine]
            table, left_out = self._table(own, surveys, sample_rate)
            oddities = {file.path: text for file in own if (text := surveys[file.path].oddity)}
            loaded.append(
                Loaded(
                    table=table, left_out=left_out, oddities=oddities, scans=scans, present=present
                )
            )
        return loaded

    def require_known(self, machines: Sequence[str], found: Sequence[str]) -> None:
        for machine in machines:
            require(
                machine in found,
                f"no machine '{machine}' in {self.name}. Found: {', '.join(found)}.",
            )

    def _table(
        self, files: Sequence[Clip], surveys: Mapping[str, Survey], sample_rate: int
    ) -> tuple[ClipTable, dict[Clip, Reason]]:
        machine = files[0].machine
        kept, copies = drop_copies(files, {file.path: surveys[file.path].sound for file in files})
        signals = {clip: s for file in kept for clip, s in surveys[file.path].clips(file)}
        if self.channel is None:
            require_right_channel(signals)
        screened = screen(signals, sample_rate, self.keep_odd)
        drawn = draw_splits(screened.kept, self.test_share, self.holdout, self.split_seed)
        trained = {clip.id for clip in drawn if clip.split == "train"}
        for file in (file for file in files if file.id not in trained):
            evaluation = file.edition and file.anomalous is None
            mend = "the additional training set" if evaluation else "some (not silent, not copies)"
            raise UserError(
                f"{machine} ID {file.id} has no normal training clips, so {file.path} can't be "
                f"scored. Add {mend}, or move that ID away."
            )
        table = ClipTable(
            data=self.name,
            synthetic=self.synthetic,
            machine=machine,
            clips=tuple(drawn),
            typical=screened.typical,
        )
        return table, {**dict.fromkeys(copies, "copy"), **screened.left_out}


def _listed(names: str | tuple[str, ...] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names or ()


@dataclass(frozen=True, kw_only=True)
class Folder(Source):
    root: str | tuple[str, ...] | None

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.root, "data=folder needs the folder of your recordings: data.root=PATH")

    @property
    def name(self) -> str:
        return "+".join(as_text(root.name) for root in self._roots)

    def folders(self, machines: Sequence[str], out: Workspace) -> list[Path]:
        return self._roots

    @property
    def _roots(self) -> list[Path]:
        return [Path(os.path.abspath(os.path.expanduser(root))) for root in _listed(self.root)]
