"""Digital silence in normal recordings: one dropout among the held-out clips blinds a detector."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from asdsweep.data.audio import open_audio
from asdsweep.data.clips import Clip

_BLOCKS_PER_SECOND = 20


def find_silences(path: Path, channel: int) -> list[tuple[float, float]]:
    """The stretches, in seconds, in which the samples don't change."""
    with open_audio(path) as file:
        size, still = file.samplerate // _BLOCKS_PER_SECOND, [False]
        while (
            channel < file.channels
            and len(chunk := file.read(1000 * size, "float32", True)) >= size
        ):
            blocks = chunk[: len(chunk) // size * size, channel].reshape(-1, size)
            still += (blocks.min(axis=1) == blocks.max(axis=1)).tolist()
        edges = np.flatnonzero(np.diff([*still, False])) * size / file.samplerate
    return list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True))


def drop_silent(clips: Sequence[Clip]) -> tuple[list[Clip], list[Clip]]:
    """Part the clips into those to use, and normal ones with a dropout or nothing else.

    Gaps are kept where they are the rule for an ID, and in the challenge's data.
    """
    shares = {clip: _silent_share(clip) for clip in clips if clip.anomalous is False}
    normals = Counter(clip.id for clip, share in shares.items() if share < 0.9)
    gapped = Counter(clip.id for clip, share in shares.items() if 0 < share < 0.9)

    def spoilt(clip: Clip) -> bool:
        share = shares.get(clip, 0)
        if clip.edition:
            return share >= 0.9 and clip.split != "test"
        return share >= 0.9 or (share > 0 and 2 * gapped[clip.id] <= normals[clip.id])

    return [c for c in clips if not spoilt(c)], [c for c in clips if spoilt(c)]


def _silent_share(clip: Clip) -> float:
    return sum(end - start for start, end in clip.silences) / (clip.seconds or 1)
