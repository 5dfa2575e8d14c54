"""Thresholds for a false-alarm rate, from normal clips that no model was fitted on."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from asdsweep.data.clips import ClipTable
from asdsweep.errors import number, require

DEFAULT_RATE = 0.1
_JUDGED_AMONG, _FAR = 8, 4


@dataclass(frozen=True)
class Thresholds:
    normals: Mapping[str, Sequence[float]]  # the held-out clips' scores by ID, on one scale
    rate: float = DEFAULT_RATE

    def __post_init__(self) -> None:
        require(
            0 < number(self.rate, "false_alarm_rate") < 1,
            f"the false-alarm rate {self.rate} must lie between 0 and 1; 5% is 0.05.",
        )

    @classmethod
    def of(
        cls, table: ClipTable, scores: np.ndarray, held: np.ndarray, rate: float = DEFAULT_RATE
    ) -> "Thresholds":
        """From the rows `held`."""
        own = {id: held[table.id_index[held] == index] for index, id in enumerate(table.ids)}
        everyone = np.sort(scores[held])
        normals = {}
        for id, rows in own.items():
            among = np.sort(scores[rows]) if len(rows) >= _JUDGED_AMONG else everyone
            normals[id] = scores[rows].clip(max=_highest_believed(among)).tolist()
        return cls(normals, rate)

    @property
    def needed(self) -> int:
        """The fewest clips among which the rank exists."""
        return math.ceil(1 / Fraction(str(self.rate))) - 1

    @property
    def pooled(self) -> list[str]:
        return [id for id, own in self.normals.items() if len(own) < self.needed]

    @cached_property
    def by_id(self) -> dict[str, float | None]:
        """A new normal clip scores above its threshold with a probability of at most `rate`."""
        everyone = [score for own in self.normals.values() for score in own]
        return {
            id: self._at_rank(own if len(own) >= self.needed else everyone)
            for id, own in self.normals.items()
        }

    def _at_rank(self, scores: Sequence[float]) -> float | None:
        rank = math.ceil((len(scores) + 1) * (1 - Fraction(str(self.rate))))
        return sorted(scores)[rank - 1] if rank <= len(scores) else None

    def caveat(self) -> str | None:
        held = sum(map(len, self.normals.values()))
        if held < self.needed:
            return (
                f"no verdicts: a false-alarm rate of {self.rate:g} needs {self.needed} held-out "
                f"normal clips, and there are {held}. Record more, or raise data.holdout."
            )
        if self.pooled:
            return (
                f"ID {', '.join(self.pooled)}: too few clips were kept from training to set a "
                f"threshold for each, so all IDs' clips set it. That takes {self.needed} each."
            )
        return None


def _highest_believed(scores: np.ndarray) -> float:
    """One normal clip far above all others counts as the next highest, so it blinds nothing.

    `scores` are sorted.
    """
    if len(scores) < _JUDGED_AMONG:
        return math.inf
    *_, second, highest = scores
    return second if highest - second > _FAR * (second - np.quantile(scores, 0.25)) else math.inf


def caught(table: ClipTable, scores: np.ndarray, thresholds: Thresholds) -> str | None:
    """How many of the recorded faults are flagged; a long recording, in half its clips or more."""
    flags: dict[str, list[bool]] = {}
    for row in np.flatnonzero(table.anomalous):
        clip = table.clips[row]
        if (threshold := thresholds.by_id[clip.id]) is None:
            return None
        flags.setdefault(clip.origin, []).append(scores[row] > threshold)
    found = sum(2 * sum(each) >= len(each) for each in flags.values())
    faults = len(flags) + table.unjudged_faults
    return f"caught {found} of {faults}" if faults else None
