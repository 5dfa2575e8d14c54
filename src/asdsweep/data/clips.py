"""The table of clips that stands behind every layout."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Literal

import numpy as np

from asdsweep.storage import fingerprint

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
    digest: str = ""  # of the file's bytes

    @property
    def name(self) -> str:
        return PurePath(self.path).name


@dataclass(frozen=True, kw_only=True)
class ClipTable:
    """The clips of one machine in one data set. Scores are stored in the order of `clips`."""

    data: str
    synthetic: bool
    machine: str
    clips: tuple[Clip, ...]

    @cached_property
    def key(self) -> str:
        """Changes with any clip's contents, name, label or split, but not with its folder."""
        rows = [(c.id, c.name, c.split, c.anomalous, c.domain, c.digest) for c in self.clips]
        return fingerprint(self.machine, rows)

    @cached_property
    def training_key(self) -> str:
        return fingerprint([(c.id, c.digest) for c in self.clips if c.split == "train"])

    @cached_property
    def test_key(self) -> str:
        tested = [self.clips[row] for row in self.labelled]
        return fingerprint(self.machine, [(c.id, c.anomalous, c.digest) for c in tested])

    @property
    def title(self) -> str:
        return self.data + " (synthetic)" * self.synthetic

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
    def labelled(self) -> np.ndarray:
        """The rows of the test clips that have a label."""
        return np.flatnonzero([c.split == "test" and c.anomalous is not None for c in self.clips])

    def rows(self, *splits: Split) -> np.ndarray:
        return np.flatnonzero([clip.split in splits for clip in self.clips])
