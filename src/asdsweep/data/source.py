"""Where a data set comes from, and how it becomes one table of clips per machine."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from asdsweep.data.clips import Clip, ClipTable
from asdsweep.data.folder_names import Patterns, as_text
from asdsweep.data.layouts import find_clips
from asdsweep.data.scan import refuse_files
from asdsweep.data.screen import Reason, Screened, drop_copies, require_right_channel, screen
from asdsweep.data.splits import draw_splits
from asdsweep.data.survey import Listening, Survey, survey
from asdsweep.errors import UserError, as_path, require
from asdsweep.words import short
from asdsweep.workspace.out import Workspace


@dataclass(frozen=True, kw_only=True)
class Listing:
    """A data set's files or vectors, before any is read or split."""

    clips: list[Clip]
    notes: list[str]
    columns: tuple[str, ...] = ()
    vectors: dict[str, np.ndarray] = field(default_factory=dict)  # by digest


@dataclass(frozen=True, kw_only=True)
class Loaded:
    table: ClipTable
    left_out: dict[Clip, Reason]
    notes: list[str]
    vectors: dict[str, np.ndarray]  # by digest, where the clips are a table's rows
    present: list[str]  # all the data set's machines


@dataclass(frozen=True, kw_only=True)
class Source(ABC):
    """The settings under `data`."""

    synthetic: ClassVar[bool] = False
    # For messages.
    to_mark_faults: ClassVar[str] = "If one holds faults, name it with data.anomaly=NAME."
    to_add_normals: ClassVar[str] = "some (not silent, not copies)"

    holdout: float = 0.1
    test_share: float = 0.2
    additional: bool = True
    split_seed: int = 0
    channel: int | None = None  # None is 0, unless the sound seems to be on another
    far_channel: int | None = None  # of a microphone that hears more of the noise
    clip_seconds: float = 10.0
    few_clips: int = 0
    keep_odd: bool = False
    normal: str | tuple[str, ...] = ()
    anomaly: str | tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for key, share in {"holdout": self.holdout, "test_share": self.test_share}.items():
            require(0 <= share < 1, f"data.{key}={share:g} must be at least 0 and below 1.")
        require((self.channel or 0) >= 0, f"data.channel={self.channel} must be 0 or more.")
        require(
            (self.far_channel or 0) >= 0 and self.far_channel != (self.channel or 0),
            f"data.far_channel={self.far_channel} must be 0 or more, and not the near "
            f"microphone's data.channel, which is {self.channel or 0}.",
        )
        require(
            0.1 <= self.clip_seconds <= 60,
            f"data.clip_seconds={self.clip_seconds:g} must be from 0.1 to 60.",
        )

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def listing(self, machines: Sequence[str], out: Workspace) -> Listing:
        """What holds `machines` (none means all), made or fetched if need be."""

    def in_folders(self, roots: Sequence[Path], out: Workspace) -> Listing:
        patterns = Patterns(normal=_listed(self.normal), anomaly=_listed(self.anomaly))
        clips, scans = find_clips(roots, out.root, patterns)
        return Listing(clips=clips, notes=[found.note for found in scans if found.note])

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
        listing = self.listing(machines, out)
        files = self.choose(listing.clips)
        present = sorted({file.machine for file in files})
        self.require_known(machines, present)
        files = [file for file in files if file.machine in (machines or present)]
        listening = Listening(
            channel=self.channel or 0, clip_seconds=self.clip_seconds, sample_rate=sample_rate
        )
        surveys, problems = survey([] if listing.columns else files, listening, out)
        refuse_files(problems)
        odd = [
            f"{short(Path(path))} {each.oddity}" for path, each in surveys.items() if each.oddity
        ]
        loaded = []
        for machine in machines or present:
            own = [file for file in files if file.machine == machine]
            screened = (
                self._screened(own, surveys, sample_rate) if surveys else Screened(own, {}, {})
            )
            table = ClipTable(
                data=self.name,
                synthetic=self.synthetic,
                machine=machine,
                clips=self._split(own, screened.kept),
                typical=screened.typical,
                unjudged_faults=screened.unjudged_faults,
                columns=listing.columns,
            )
            loaded.append(
                Loaded(
                    table=table,
                    left_out=screened.left_out,
                    notes=[*odd, *listing.notes],
                    vectors=listing.vectors,
                    present=present,
                )
            )
        return loaded

    def require_known(self, machines: Sequence[str], found: Sequence[str]) -> None:
        for machine in machines:
            require(
                machine in found,
                f"no machine '{machine}' in {self.name}. Found: {', '.join(found)}.",
            )

    def _screened(
        self, files: Sequence[Clip], surveys: Mapping[str, Survey], sample_rate: int
    ) -> Screened:
        kept, copies = drop_copies(files, {file.path: surveys[file.path].sound for file in files})
        signals = {clip: s for file in kept for clip, s in surveys[file.path].clips(file)}
        if self.channel is None:
            require_right_channel(signals, self.far_channel)
        screened = screen(signals, sample_rate, self.keep_odd, self.far_channel)
        return replace(screened, left_out=copies | screened.left_out)

    def _split(self, files: Sequence[Clip], kept: Sequence[Clip]) -> tuple[Clip, ...]:
        drawn = draw_splits(kept, self.test_share, self.holdout, self.split_seed, self.few_clips)
        trained = {clip.id for clip in drawn if clip.split == "train"}
        for file in (file for file in files if file.id not in trained):
            evaluation = file.edition and file.anomalous is None
            mend = "the additional training set" if evaluation else self.to_add_normals
            raise UserError(
                f"{file.machine} ID {file.id} has no normal training clips, so {file.path} can't "
                f"be scored. Add {mend}, or move that ID away."
            )
        return tuple(drawn)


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

    def listing(self, machines: Sequence[str], out: Workspace) -> Listing:
        for root in self._roots:
            require(not root.is_file(), f"{short(root)} is a file. For a table, use data=table.")
        return self.in_folders(self._roots, out)

    @property
    def _roots(self) -> list[Path]:
        return [as_path(root, "a folder") for root in _listed(self.root)]
