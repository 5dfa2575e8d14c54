"""The table of clips that stands behind every layout."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from pathlib import PurePath
from typing import Literal

import numpy as np

from asdsweep.data.signal import Signal
from asdsweep.workspace.files import fingerprint

MIN_FAULTS = 5  # recordings of one machine, for an AUC and its five folds
MIN_CROSS_FITTED = 3  # training clips of an ID, so that two are left to fit on

Split = Literal["train", "holdout", "test"]
Edition = Literal["2020", "2021", "2022"]  # of the challenge's rules; 2022's hold until 2025


@dataclass(frozen=True, kw_only=True)
class Clip:
    path: str
    machine: str
    id: str
    split: Split | None  # None where the layout has no split, until one is drawn
    anomalous: bool | None  # None where the label is hidden
    domain: str | None = None
    edition: Edition | None = None
    digest: str = ""  # of the file's bytes, and of the stretch where the clip is cut from it
    start: float | None = None  # seconds into a long recording; None for a whole file
    seconds: float | None = None  # None for a precomputed log-mel, or a vector
    recording: str | None = None  # where a table names the one that it is from
    offset: float = 0  # a constant in its samples, which is taken out

    @property
    def name(self) -> str:
        return PurePath(self.path).name

    @property
    def in_target(self) -> bool:
        return self.domain == "target"

    @property
    def place(self) -> str:
        """For people: its folder and name, and its time in a long recording."""
        time = "" if self.start is None else f" at {timedelta(seconds=round(self.start))}"
        return "/".join(PurePath(self.path).parts[-3:]) + time

    @property
    def event(self) -> str:
        """The same for all clips of one fault's recording, which no fold or third may part."""
        if self.recording:
            return self.origin
        return self.file_digest if self.anomalous else self.digest

    @property
    def origin(self) -> str:
        """The recording that it is, or is part of."""
        return f"{self.id}/{self.recording}" if self.recording else self.path

    @property
    def file_digest(self) -> str:
        return self.digest.partition("@")[0]


def in_order(clip: Clip) -> tuple[str, str, str, str, float]:
    return clip.id, clip.recording or "", PurePath(clip.path).stem, clip.path, clip.start or 0


def enough_faults(clips: Iterable[Clip]) -> bool:
    return len({clip.event or clip.path for clip in clips if clip.anomalous}) >= MIN_FAULTS


@dataclass(frozen=True, kw_only=True)
class ClipTable:
    """The clips of one machine in one data set. Scores are stored in the order of `clips`."""

    data: str
    synthetic: bool
    machine: str
    clips: tuple[Clip, ...]
    typical: dict[str, Signal] = field(default_factory=dict)  # each ID's signal, where it is audio
    unjudged_faults: int = 0  # recordings of faults that were left out for a bad signal
    columns: tuple[str, ...] = ()  # where its clips are a table's vectors

    @cached_property
    def key(self) -> str:
        """Changes with any clip's contents, name, label or split, but not with its folder."""
        rows = [(c.id, c.name, c.split, c.anomalous, c.domain, c.digest) for c in self.clips]
        recordings = [clip.origin for clip in self.clips if clip.recording]
        return fingerprint(self.machine, rows, *recordings, *self.columns)

    @cached_property
    def training_key(self) -> str:
        train = [clip for clip in self.clips if clip.split == "train"]
        targets = [place for place, clip in enumerate(train) if clip.in_target]
        return fingerprint([(clip.id, clip.digest) for clip in train], *targets)

    @cached_property
    def test_key(self) -> str:
        tested = [self.clips[row] for row in self.labelled]
        return fingerprint(self.machine, [(c.id, c.anomalous, c.digest) for c in tested])

    @property
    def title(self) -> str:
        return f"{self.data} (synthetic)" if self.synthetic else self.data

    @cached_property
    def ids(self) -> list[str]:
        return sorted({clip.id for clip in self.clips})

    @cached_property
    def id_index(self) -> np.ndarray:
        return np.searchsorted(self.ids, [clip.id for clip in self.clips])

    @cached_property
    def anomalous(self) -> np.ndarray:
        return np.array([bool(clip.anomalous) for clip in self.clips])

    @cached_property
    def targets(self) -> np.ndarray:
        """Whether each clip is of the target domain."""
        return np.array([clip.in_target for clip in self.clips], dtype=bool)

    @property
    def edition(self) -> Edition | None:
        """By which its labelled clips are measured. Only test clips tell 2021 from later years."""
        return self.clips[self.labelled[0]].edition if len(self.labelled) else None

    @cached_property
    def labelled(self) -> np.ndarray:
        """The rows of the test clips that have a label."""
        return np.flatnonzero([c.split == "test" and c.anomalous is not None for c in self.clips])

    @cached_property
    def measurable(self) -> bool:
        """Whether the labelled test clips are enough for an AUC."""
        tested = [self.clips[row] for row in self.labelled]
        with_normals = {clip.id for clip in tested if not clip.anomalous}
        return enough_faults(clip for clip in tested if clip.id in with_normals)

    @cached_property
    def _splits(self) -> np.ndarray:
        return np.array([clip.split for clip in self.clips])

    def unseen(self, cross_fitted: bool) -> np.ndarray:
        """The rows of normal clips whose scores are like a new clip's, test clips aside.

        Cross-fitted training clips count, unless cut from a recording that the fit has heard.
        """
        train = self.rows("train") if cross_fitted else self.rows()
        others = np.bincount(self.id_index[train], minlength=len(self.ids)) >= MIN_CROSS_FITTED
        parts = Counter(clip.origin for clip in self.clips)
        alone = [
            r for r in train if self.clips[r].start is None and parts[self.clips[r].origin] == 1
        ]
        whole = [row for row in alone if others[self.id_index[row]]]
        return np.union1d(self.rows("holdout"), whole).astype(int)

    def rows(self, *splits: Split) -> np.ndarray:
        return np.flatnonzero(np.isin(self._splits, splits))
