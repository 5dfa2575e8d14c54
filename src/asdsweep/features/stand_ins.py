"""Stand-in anomalies: altered normal clips and other IDs' clips, to rank runs without faults.

Each alteration comes in strengths from imperceptible to plain, so that good runs don't all tie.
"""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from asdsweep.data.clips import ClipTable
from asdsweep.features.base import Change, Features
from asdsweep.features.frames import Frames

_COUNT = 240
_PER_CLIP = 12


def source_rows(table: ClipTable) -> np.ndarray:
    """For each stand-in, the normal clip that it is made from and whose ID it keeps."""
    normals = table.rows("holdout") if len(table.rows("holdout")) else table.rows("train")
    count = min(_COUNT, _PER_CLIP * len(normals))
    return normals[np.arange(count) * len(normals) // count]


def make_stand_ins(clips: Frames, features: Features) -> Frames:
    """One altered copy of each clip. The same clips always give the same stand-ins."""
    frames, ids = [clip.cpu() for clip in clips.clips()], clips.ids.numpy()
    kinds = len(_ALTERATIONS) + (len(set(ids)) > 1)  # the last is another ID's clip
    sources, changes = [], list[Change]()
    for row, clip in enumerate(frames):
        rng = np.random.default_rng(row)
        others = np.flatnonzero(ids != ids[row])
        other = frames[rng.choice(others)] if len(others) else clip
        if (kind := row % kinds) < len(_ALTERATIONS):
            sources.append(clip)
            changes.append(partial(_ALTERATIONS[kind], rng.uniform(0.1, 1), rng))
        else:
            sources.append(other)
            changes.append(lambda levels, _: levels)
    altered = features.altered(sources, changes)
    return Frames.of(altered, clips.ids, clips.id_count).to(clips.frames.device.type)


def _bump(places: Tensor, width: float, rng: np.random.Generator) -> Tensor:
    return torch.exp(-0.5 * ((places - rng.random()) / width) ** 2)


def _resonance(strength: float, rng: np.random.Generator, clip: Tensor, places: Tensor) -> Tensor:
    return clip + 8 * strength * _bump(places, rng.choice([0.01, 0.03, 0.1]), rng)


def _speed(strength: float, rng: np.random.Generator, clip: Tensor, places: Tensor) -> Tensor:
    """Shift the spectrum by up to one band."""
    bands = torch.arange(clip.shape[1]) + int(rng.choice([-1, 1]))
    return clip.lerp(clip[:, bands.clamp(0, clip.shape[1] - 1)], strength)


def _knocks(strength: float, rng: np.random.Generator, clip: Tensor, places: Tensor) -> Tensor:
    period = int(rng.integers(4, 30))
    struck = (torch.arange(len(clip)) + int(rng.integers(period))) % period == 0
    return clip + 12 * strength * struck[:, None] * _bump(places, 0.3, rng)


_ALTERATIONS = _resonance, _speed, _knocks
