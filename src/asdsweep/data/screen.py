"""Leave out the clips that a detector must not learn from or be measured on, and say why."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from asdsweep.data.clips import Clip, in_order
from asdsweep.data.signal import OTHER_CHANNEL_DB, Problem, Signal, problem, usual
from asdsweep.errors import require

Reason = Literal[Problem, "copy", "wide band", "odd"]

# With fewer clips nothing is usual. With more, one can't move a threshold or a covariance.
_ODD_AMONG = range(8, 100)
_ODD_RATIO, _ODD_DB = 4, 6


@dataclass(frozen=True)
class Screened:
    kept: list[Clip]
    left_out: dict[Clip, Reason]
    typical: dict[str, Signal]  # by ID


def drop_copies(files: Sequence[Clip], sounds: Mapping[str, str]) -> tuple[list[Clip], list[Clip]]:
    """Part the files into those to use and their copies. A normal file outranks a fault."""
    seen: set[str] = set()
    kept, copies = [], []
    for file in sorted(files, key=lambda f: (f.split == "test", bool(f.anomalous), in_order(f))):
        if file.anomalous is None:  # a challenge wants a score for every name
            kept.append(file)
        elif sounds[file.path] in seen:
            copies.append(file)
        else:
            kept.append(file)
            seen.add(sounds[file.path])
    return kept, copies


def require_right_channel(signals: Mapping[Clip, Signal | None]) -> None:
    by_id = defaultdict(list)
    for clip, signal in signals.items():
        if signal and clip.split != "test":
            by_id[clip.machine, clip.id].append(signal)
    for (machine, id), own in by_id.items():
        typical = usual(own)
        require(
            typical.louder_db <= OTHER_CHANNEL_DB,
            f"{machine} ID {id}: channel {typical.channel} is {typical.louder_db:.0f} dB quieter "
            f"than channel {typical.loudest}, so the microphone is probably there. Add "
            f"data.channel={typical.loudest}, or data.channel={typical.channel} if that is right.",
        )


def screen(signals: Mapping[Clip, Signal | None], sample_rate: int, keep_odd: bool) -> Screened:
    """What is usual for an ID is learned from its normal clips, test clips aside."""
    by_id: dict[str, dict[Clip, Signal]] = defaultdict(dict)
    for clip, signal in signals.items():
        if signal and not (clip.edition and clip.split == "test"):  # a challenge scores them all
            by_id[clip.id][clip] = signal
    left_out: dict[Clip, Reason] = {}
    typical = {}
    for id, own in by_id.items():
        if heard := [s for clip, s in own.items() if clip.split != "test" and s.still < 1]:
            typical[id] = usual(heard)
        for clip, signal in own.items():
            if reason := _reason(clip, signal, typical.get(id), sample_rate):
                left_out[clip] = reason
        normals = {c: s for c, s in own.items() if c.split != "test" and c not in left_out}
        if not keep_odd:
            left_out |= dict.fromkeys(_odd(normals), "odd")
    return Screened([clip for clip in signals if clip not in left_out], left_out, typical)


def _reason(clip: Clip, signal: Signal, typical: Signal | None, sample_rate: int) -> Reason | None:
    if clip.domain == "target":  # it is meant to differ
        return problem(signal, None)
    if typical and typical.rate < min(signal.rate, sample_rate):
        return "wide band"
    return problem(signal, typical)


def _odd(normals: Mapping[Clip, Signal]) -> Iterator[Clip]:
    """Clips whose spectrum is like that of no two others. A sound heard three times is normal."""
    if len(normals) not in _ODD_AMONG:
        return
    spectra = np.array([signal.spectrum for signal in normals.values()])
    apart = np.sort(np.abs(spectra[:, None] - spectra).max(axis=2), axis=1)[:, 2]
    limit = max(_ODD_DB, _ODD_RATIO * float(np.median(apart)))
    for clip, decibels in zip(normals, apart, strict=True):
        if decibels > limit and clip.domain != "target":
            yield clip
