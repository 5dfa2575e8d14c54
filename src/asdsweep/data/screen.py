"""Leave out the clips that a detector must not learn from or be measured on, and say why."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from asdsweep.data.clips import Clip, in_order
from asdsweep.data.signal import Signal, typical_of
from asdsweep.data.signal_problems import OTHER_CHANNEL_DB, Problem, problem
from asdsweep.errors import require

Reason = Literal[Problem, "copy", "both labels", "wide band", "odd"]

# With fewer clips nothing is usual. With more, one can't move a threshold or a covariance.
_ODD_AMONG = range(8, 100)
_ODD_RATIO, _ODD_DB = 4, 6


@dataclass(frozen=True)
class Screened:
    kept: list[Clip]
    left_out: dict[Clip, Reason]
    typical: dict[str, Signal]  # by ID

    @property
    def unjudged_faults(self) -> int:
        bad = (clip for clip, why in self.left_out.items() if why in get_args(Problem))
        return len({clip.origin for clip in bad if clip.anomalous} - {c.origin for c in self.kept})


def drop_copies(
    files: Sequence[Clip], sounds: Mapping[str, str]
) -> tuple[list[Clip], dict[Clip, Reason]]:
    """Part the files into those to use and their copies. A training file outranks a test file."""
    twins = defaultdict(list)
    for file in sorted(files, key=lambda file: (file.split == "test", in_order(file))):
        if file.anomalous is not None:  # a challenge wants a score for every unlabelled name
            twins[sounds[file.path]].append(file)
    copies: dict[Clip, Reason] = {}
    for same in twins.values():
        if len({file.anomalous for file in same}) > 1:
            copies |= dict.fromkeys(same, "both labels")
        else:
            copies |= dict.fromkeys(same[1:], "copy")
    return [file for file in files if file not in copies], copies


def require_right_channel(signals: Mapping[Clip, Signal | None], far: int | None) -> None:
    by_id = defaultdict(list)
    for clip, signal in signals.items():
        if signal and clip.split != "test":
            by_id[clip.machine, clip.id].append(signal)
    for (machine, id), own in by_id.items():
        typical = typical_of(own)
        require(
            typical.louder_db <= OTHER_CHANNEL_DB or typical.loudest == far,
            f"{machine} ID {id}: channel {typical.channel} is {typical.louder_db:.0f} dB quieter "
            f"than channel {typical.loudest}, so the microphone is probably there. Add "
            f"data.channel={typical.loudest}, or data.channel={typical.channel} if that is right.",
        )


def screen(
    signals: Mapping[Clip, Signal | None], sample_rate: int, keep_odd: bool, far: int | None
) -> Screened:
    """What is usual for an ID is learned from its normal clips, test clips aside."""
    by_id: dict[str, dict[Clip, Signal]] = defaultdict(dict)
    for clip, signal in signals.items():
        if signal and not (clip.edition and clip.split == "test"):  # a challenge scores them all
            by_id[clip.id][clip] = signal
    left_out: dict[Clip, Reason] = {}
    typical = {}
    for id, own in by_id.items():
        if heard := [s for clip, s in own.items() if clip.split != "test" and s.still < 1]:
            typical[id] = typical_of(heard)
        for clip, signal in own.items():
            if reason := _reason(clip, signal, typical.get(id), sample_rate, far):
                left_out[clip] = reason
        normals = {c: s for c, s in own.items() if c.split != "test" and c not in left_out}
        if not keep_odd:
            left_out |= dict.fromkeys(_odd(normals), "odd")
    return Screened([clip for clip in signals if clip not in left_out], left_out, typical)


def _reason(
    clip: Clip, signal: Signal, typical: Signal | None, sample_rate: int, far: int | None
) -> Reason | None:
    if clip.domain == "target":  # it is meant to differ
        return problem(signal, None)
    if typical and typical.rate < min(signal.rate, sample_rate):
        return "wide band"
    return problem(signal, typical, far)


def _odd(normals: Mapping[Clip, Signal]) -> Iterator[Clip]:
    """Clips whose spectrum is like that of no other. A sound that is heard twice is normal."""
    if len(normals) not in _ODD_AMONG:
        return
    spectra = np.array([signal.spectrum for signal in normals.values()])
    apart = np.sort(np.abs(spectra[:, None] - spectra).max(axis=2), axis=1)[:, 1]
    limit = max(_ODD_DB, _ODD_RATIO * float(np.median(apart)))
    for clip, decibels in zip(normals, apart, strict=True):
        if decibels > limit and clip.domain != "target":
            yield clip
