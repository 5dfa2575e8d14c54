"""Read each file once, for its digest, its length and its signal. Kept until the file changes."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from asdsweep.data.audio import open_audio, require_file
from asdsweep.data.clips import Clip
from asdsweep.data.samples import Stretch, one_channel, stretches
from asdsweep.data.scan import PRECOMPUTED
from asdsweep.data.signal import Signal, measure, offset
from asdsweep.data.threads import side_by_side
from asdsweep.errors import UserError, require
from asdsweep.workspace.files import file_digest
from asdsweep.workspace.out import Workspace
from asdsweep.workspace.records import read_if_whole, write_record

CHANGED = "changed while it was read. Run the command again when nothing is writing to it."
_LONGEST_WHOLE = 1 << 27  # values in a clip that is never cut


@dataclass(frozen=True, kw_only=True)
class Listening:
    """The settings that decide what a survey finds."""

    channel: int
    clip_seconds: float
    sample_rate: int


@dataclass(frozen=True, kw_only=True)
class Part:
    """One clip of a file."""

    start: float | None = None
    seconds: float | None = None
    offset: float = 0
    signal: Signal | None = None  # None for a precomputed log-mel


@dataclass(frozen=True, kw_only=True)
class Survey:
    stamp: tuple[int, ...]
    listening: Listening
    digest: str  # of the bytes
    sound: str  # of the samples, so the same for a copy with other tags or in another container
    parts: tuple[Part, ...]
    oddity: str | None = None

    def clips(self, file: Clip) -> Iterator[tuple[Clip, Signal | None]]:
        for part in self.parts:
            cut = "" if part.start is None else f"@{part.start:.3f}+{part.seconds:g}"
            digest = self.digest + cut + ("@centred" if part.offset else "")
            clip = replace(
                file, digest=digest, start=part.start, seconds=part.seconds, offset=part.offset
            )
            yield clip, part.signal


@dataclass(frozen=True)
class _Memo:
    files: tuple[tuple[str, Survey], ...]


def survey(
    files: Sequence[Clip], listening: Listening, out: Workspace
) -> tuple[dict[str, Survey], dict[str, str]]:
    """By path: what the good files hold, and what is wrong with the others."""
    known = dict((read_if_whole(out.surveys, _Memo) or _Memo(())).files)

    def read(file: Clip) -> Survey:
        require_file(Path(file.path))
        old = known.get(file.path)
        if old and (old.stamp, old.listening) == (_stamp(file), listening):
            return old
        return _read(file, listening)

    surveys, problems = {}, {}
    for file, found in side_by_side(read, files):
        if isinstance(found, str):
            problems[file.path] = found
        else:
            surveys[file.path] = found
    if any(known.get(path) is not found for path, found in surveys.items()):
        write_record(out.surveys, _Memo(tuple((known | surveys).items())))
    return surveys, problems


def _stamp(file: Clip) -> tuple[int, ...]:
    stat = os.stat(file.path)
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, bool(file.edition)


def _read(file: Clip, listening: Listening) -> Survey:
    stamp, digest = _stamp(file), file_digest(file.path)
    found = Survey(stamp=stamp, listening=listening, digest=digest, sound=digest, parts=(Part(),))
    if not file.path.lower().endswith(PRECOMPUTED):
        found = _listen(file, found)
    require(_stamp(file) == stamp, CHANGED)
    return found


def _listen(file: Clip, found: Survey) -> Survey:
    how, sound, parts = found.listening, hashlib.sha256(), []
    with open_audio(Path(file.path)) as recording:
        rate = recording.rate
        for stretch in clips_of(
            recording.blocks(), rate, None if file.edition else how.clip_seconds
        ):
            heard = one_channel(stretch.samples, how.channel)
            sound.update(heard.data)
            part = Part(
                start=stretch.start,
                seconds=len(heard) / rate if stretch.start is None else how.clip_seconds,
                offset=offset(heard, rate),
                signal=measure(stretch.samples, rate, how.channel, how.sample_rate),
            )
            parts.append(part)
    return replace(found, sound=sound.hexdigest()[:24], parts=tuple(parts), oddity=recording.oddity)


def clips_of(blocks: Iterator[np.ndarray], rate: float, seconds: float | None) -> Iterator[Stretch]:
    """A recording over twice as long as `seconds` gives clips of that length, less the rest."""
    if seconds:
        yield from (s for s in stretches(blocks, rate, seconds, 2 * seconds) if not s.overlaps)
        return
    held = []
    for block in blocks:
        held.append(block)
        if sum(each.size for each in held) > _LONGEST_WHOLE:
            most = _LONGEST_WHOLE / block.shape[1] / rate
            raise UserError(f"is too long: this clip may last {most:,.0f} s at most. Cut it.")
    yield Stretch(start=None, samples=np.concatenate(held))
