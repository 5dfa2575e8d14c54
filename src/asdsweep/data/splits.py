"""Seeded splits of one machine's clips."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import PurePath

from asdsweep.data.clips import MIN_CROSS_FITTED, Clip, Split, enough_faults, in_order
from asdsweep.workspace.files import fingerprint


def draw_splits(
    clips: Sequence[Clip], test_share: float, holdout: float, seed: int, few: int = 0
) -> list[Clip]:
    """Give every clip a split. Which clips train never depends on the test clips, but for `few`.

    An ID with fewer than `few` recordings, none of them cut, holds none out. Cross-fitting then
    sets its thresholds.
    """
    drawn = [clip for clip in clips if clip.split == "test"]
    # With too few faults for an AUC, the would-be test clips serve the thresholds instead.
    spare: Split = "test" if enough_faults(drawn) else "holdout"
    normals = sorted((clip for clip in clips if clip.split != "test"), key=in_order)
    for _, group in groupby(normals, key=lambda clip: clip.id):
        recordings = [list(pieces) for _, pieces in groupby(group, key=lambda clip: clip.origin)]
        tested = test_share * all(pieces[0].split is None for pieces in recordings)
        held = holdout
        if MIN_CROSS_FITTED <= len(recordings) < few and max(map(len, recordings)) == 1:
            held, tested = 0, tested if spare == "test" else 0
        # The target domain has so few clips that by chance none would be held out.
        for target in (False, True):
            if own := [r for r in recordings if all(clip.in_target for clip in r) == target]:
                drawn += _split(own, held, tested, spare, seed)
    return sorted(drawn, key=in_order)


def _split(
    recordings: list[list[Clip]], holdout: float, tested: float, spare: Split, seed: int
) -> list[Clip]:
    if len(recordings) == 1:  # blocks of time, with one clip's gap between them
        return _deal([[clip] for clip in reversed(recordings[0])], holdout, tested, spare, gap=1)
    first, *others = ranked = _shuffled(recordings, seed)
    if holdout and tested and len(first) > 1 and len(ranked) * (holdout + tested) < 2:
        # Of a few long recordings, one is enough for both uses.
        held = max(1, round(len(first) * holdout / (holdout + tested)))
        unseen = [replace(c, split="holdout" if n < held else spare) for n, c in enumerate(first)]
        return unseen + [replace(clip, split="train") for recording in others for clip in recording]
    return _deal(ranked, holdout, tested, spare, gap=0)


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
    ranked = sorted(recordings, key=lambda r: fingerprint(seed, r[0].id, _name(r[0])))
    longest = max(reversed(ranked), key=len)
    return sorted(ranked, key=lambda recording: recording is longest)


def _name(clip: Clip) -> str:
    return clip.recording or PurePath(clip.path).stem
