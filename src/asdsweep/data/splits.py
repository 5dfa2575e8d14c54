"""Seeded splits of one machine's clips."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import PurePath

from asdsweep.data.clips import Clip, Split, enough_faults
from asdsweep.workspace.files import fingerprint


def drop_repeats(clips: Sequence[Clip]) -> tuple[list[Clip], list[Clip]]:
    """Part the clips into those to use and those that repeat a clip that may be trained on."""
    seen: set[str] = set()
    kept, repeats = [], []
    for clip in sorted(clips, key=lambda clip: (clip.split == "test", _order(clip))):
        if clip.digest in seen and clip.anomalous is not None:
            repeats.append(clip)
            continue
        kept.append(clip)
        if clip.split != "test":
            seen.add(clip.digest)
    return kept, repeats


def cut(recording: Clip, seconds: float) -> list[Clip]:
    """A recording over twice as long as `seconds` gives clips of that length, less the rest."""
    if recording.edition or (recording.seconds or 0) <= 2 * seconds:
        return [recording]
    pieces = []
    for start in (seconds * piece for piece in range(int((recording.seconds or 0) / seconds))):
        end, digest = start + seconds, f"{recording.digest}@{start:.3f}+{seconds:g}"
        within = tuple(
            (max(a, start), min(b, end)) for a, b in recording.silences if a < end and b > start
        )
        pieces.append(
            replace(recording, start=start, seconds=seconds, digest=digest, silences=within)
        )
    return pieces


def draw_splits(clips: Sequence[Clip], test_share: float, holdout: float, seed: int) -> list[Clip]:
    """Give every clip a split. Which clips train never depends on the test clips."""
    drawn = [clip for clip in clips if clip.split == "test"]
    # With too few faults for an AUC, the would-be test clips serve the thresholds instead.
    spare: Split = "test" if enough_faults(drawn) else "holdout"
    normals = sorted((clip for clip in clips if clip.split != "test"), key=_order)
    for _, group in groupby(normals, key=lambda clip: clip.id):
        recordings = [list(pieces) for _, pieces in groupby(group, key=lambda clip: clip.path)]
        tested = test_share * all(pieces[0].split is None for pieces in recordings)
        if len(recordings) == 1:  # blocks of time, with one clip's gap between them
            drawn += _deal(
                [[clip] for clip in reversed(recordings[0])], holdout, tested, spare, gap=1
            )
            continue
        first, *others = ranked = _shuffled(recordings, seed)
        if holdout and tested and len(first) > 1 and len(ranked) * (holdout + tested) < 2:
            # Of a few long recordings, one is enough for both uses.
            held = max(1, round(len(first) * holdout / (holdout + tested)))
            drawn += [
                replace(c, split="holdout" if n < held else spare) for n, c in enumerate(first)
            ]
            drawn += [replace(clip, split="train") for recording in others for clip in recording]
        else:
            drawn += _deal(ranked, holdout, tested, spare, gap=0)
    return sorted(drawn, key=_order)


def _deal(
    units: list[list[Clip]], holdout: float, tested: float, spare: Split, gap: int
) -> list[Clip]:
    """The first units are held out, the next tested, and at least the last one trains."""
    splits: list[Split | None] = []
    shares: list[tuple[Split, float]] = [("holdout", holdout), (spare, tested)]
    for split, share in shares:
        room = len(units) - 1 - len(splits) - gap
        if share and room > 0:
            splits += [split] * min(max(round(len(units) * share), 1), room) + [None] * gap
    splits += ["train"] * (len(units) - len(splits))
    return [replace(c, split=s) for unit, s in zip(units, splits, strict=True) if s for c in unit]


def _shuffled(recordings: list[list[Clip]], seed: int) -> list[list[Clip]]:
    """By their names, so that a copy in another format splits alike. The longest comes last."""
    ranked = sorted(recordings, key=lambda r: fingerprint(seed, r[0].id, PurePath(r[0].path).stem))
    longest = max(reversed(ranked), key=len)
    return sorted(ranked, key=lambda recording: recording is longest)


def _order(clip: Clip) -> tuple[str, str, str, float]:
    return clip.id, PurePath(clip.path).stem, clip.path, clip.start or 0
