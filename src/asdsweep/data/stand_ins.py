"""Stand-in anomalies: altered normal clips and other IDs' clips, to rank runs without faults.

Each alteration comes in strengths from imperceptible to plain, so that good runs don't all tie.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from asdsweep.data.clips import ClipTable
from asdsweep.data.spectrograms import Spectrograms

_COUNT = 240
_PER_CLIP = 12

# A log-mel in dB, a normal clip of another ID, a strength from 0 to 1, and a random generator.
Alteration = Callable[[Tensor, Tensor, float, np.random.Generator], Tensor]


def source_rows(table: ClipTable) -> np.ndarray:
    """For each stand-in, the normal clip that it is made from and whose ID it keeps."""
    normals = table.rows("holdout") if len(table.rows("holdout")) else table.rows("train")
    count = min(_COUNT, _PER_CLIP * len(normals))
    return normals[np.arange(count) * len(normals) // count]


def make_stand_ins(clips: Spectrograms) -> Spectrograms:
    """One altered copy of each clip. The same clips always give the same stand-ins."""
    frames, ids = [clip.cpu() for clip in clips.clips()], clips.ids.numpy()
    kinds = [*_ALTERATIONS, _other_id] if len(set(ids)) > 1 else _ALTERATIONS
    altered = []
    for row, clip in enumerate(frames):
        rng = np.random.default_rng(row)
        others = np.flatnonzero(ids != ids[row])
        other = frames[rng.choice(others)] if len(others) else clip
        altered.append(kinds[row % len(kinds)](clip, other, rng.uniform(0.1, 1), rng))
    return Spectrograms.of(altered, clips.ids, clips.id_count).to(clips.frames.device.type)


def _bump(clip: Tensor, width: float, rng: np.random.Generator) -> Tensor:
    bands = torch.linspace(0, 1, clip.shape[1])
    return torch.exp(-0.5 * ((bands - rng.random()) / width) ** 2)


def _resonance(clip: Tensor, _: Tensor, strength: float, rng: np.random.Generator) -> Tensor:
    return clip + 8 * strength * _bump(clip, rng.choice([0.01, 0.03, 0.1]), rng)


def _speed(clip: Tensor, _: Tensor, strength: float, rng: np.random.Generator) -> Tensor:
    """Shift the spectrum by up to one band."""
    bands = torch.arange(clip.shape[1]) + int(rng.choice([-1, 1]))
    return clip.lerp(clip[:, bands.clamp(0, clip.shape[1] - 1)], strength)


def _knocks(clip: Tensor, _: Tensor, strength: float, rng: np.random.Generator) -> Tensor:
    period = int(rng.integers(4, 30))
    struck = (torch.arange(len(clip)) + int(rng.integers(period))) % period == 0
    return clip + 12 * strength * struck[:, None] * _bump(clip, 0.3, rng)


def _other_id(_: Tensor, other: Tensor, *__: object) -> Tensor:
    return other


_ALTERATIONS: list[Alteration] = [_resonance, _speed, _knocks]
