"""Where a data set comes from, and how it becomes one table of clips per machine."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from asdsweep.data.clips import Clip, ClipTable
from asdsweep.data.layouts import find_clips
from asdsweep.data.probe import probe
from asdsweep.data.silence import drop_silent
from asdsweep.data.splits import cut, draw_splits, drop_repeats
from asdsweep.errors import UserError, require
from asdsweep.workspace.out import Workspace


@dataclass(frozen=True, kw_only=True)
class Loaded:
    table: ClipTable
    repeats: list[Clip]  # left out of the table
    silent: list[Clip]  # likewise
    present: list[str]  # all the data set's machines


@dataclass(frozen=True, kw_only=True)
class Source(ABC):
    """The settings under `data`."""

    synthetic: ClassVar[bool] = False

    holdout: float = 0.1
    test_share: float = 0.2
    additional: bool = True
    split_seed: int = 0
    channel: int = 0
    clip_seconds: float = 10.0

    def __post_init__(self) -> None:
        for key, share in {"holdout": self.holdout, "test_share": self.test_share}.items():
            require(0 <= share < 1, f"data.{key}={share:g} must be at least 0 and below 1.")
        require(self.channel >= 0, f"data.channel={self.channel} must be 0 or more.")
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

    def load(self, machines: Sequence[str], out: Workspace) -> list[Loaded]:
        clips = self.choose(find_clips(self.folders(machines, out), skip=out.root))
        found = sorted({clip.machine for clip in clips})
        self.require_known(machines, found)
        clips = [clip for clip in clips if clip.machine in (machines or found)]
        clips = probe(clips, self.channel, out.surveys)
        return [self._split([c for c in clips if c.machine == m], found) for m in machines or found]

    def require_known(self, machines: Sequence[str], found: Sequence[str]) -> None:
        for machine in machines:
            require(
                machine in found,
                f"no machine '{machine}' in {self.name}. Found: {', '.join(found)}.",
            )

    def _split(self, clips: list[Clip], present: list[str]) -> Loaded:
        machine = clips[0].machine
        kept, repeats = drop_repeats(clips)
        pieces = [piece for clip in kept for piece in cut(clip, self.clip_seconds)]
        heard, silent = drop_silent(pieces)
        drawn = draw_splits(heard, self.test_share, self.holdout, self.split_seed)
        trained = {clip.id for clip in drawn if clip.split == "train"}
        for clip in (clip for clip in clips if clip.id not in trained):
            evaluation = clip.edition and clip.anomalous is None
            mend = "the additional training set" if evaluation else "some (not silent, not copies)"
            raise UserError(
                f"{machine} ID {clip.id} has no normal training clips, so {clip.path} can't be "
                f"scored. Add {mend}, or move that ID away."
            )
        table = ClipTable(
            data=self.name, synthetic=self.synthetic, machine=machine, clips=tuple(drawn)
        )
        return Loaded(table=table, repeats=repeats, silent=silent, present=present)


@dataclass(frozen=True, kw_only=True)
class Folder(Source):
    root: str | tuple[str, ...] | None

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.root, "data=folder needs the folder of your recordings: data.root=PATH")

    @property
    def name(self) -> str:
        return "+".join(root.name for root in self._roots)

    def folders(self, machines: Sequence[str], out: Workspace) -> list[Path]:
        return self._roots

    @property
    def _roots(self) -> list[Path]:
        roots = [self.root] if isinstance(self.root, str) else self.root or ()
        return [Path(os.path.abspath(os.path.expanduser(root))) for root in roots]
