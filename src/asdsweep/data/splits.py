"""Seeded splits of one machine's clips."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import PurePath

from asdsweep.data.clips import Clip, Split
from asdsweep.storage import fingerprint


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


def draw_splits(clips: Sequence[Clip], test_share: float, holdout: float, seed: int) -> list[Clip]:
    """Give every clip a split. The draw reads no test clip, so new faults never move it."""
    drawn = [clip for clip in clips if clip.split == "test"]
    normals = sorted((clip for clip in clips if clip.split != "test"), key=_order)
    for _, group in groupby(normals, key=lambda clip: clip.id):
        pool = sorted(group, key=lambda clip: fingerprint(seed, clip.id, PurePath(clip.path).stem))
        unsplit = all(clip.split is None for clip in pool)
        tested = _share(len(pool), test_share if unsplit else 0, spare=len(pool) - 1)
        held = _share(len(pool), holdout, spare=len(pool) - 1 - tested)
        splits: list[Split] = ["train"] * len(pool)
        splits[:tested] = ["test"] * tested
        splits[tested : tested + held] = ["holdout"] * held
        drawn += [replace(clip, split=split) for clip, split in zip(pool, splits, strict=True)]
    return sorted(drawn, key=_order)


def _share(total: int, share: float, spare: int) -> int:
    return min(max(round(total * share), 1), spare) if share else 0


def _order(clip: Clip) -> tuple[str, str, str]:
    return clip.id, PurePath(clip.path).stem, clip.path
