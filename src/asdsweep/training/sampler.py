"""Which windows a cohort reads in each step."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from asdsweep.features.frames import Frames
from asdsweep.frontends.base import FrontEnd
from asdsweep.frontends.network import Network


class Draws(NamedTuple):
    """One step's draws, or several steps' along a leading axis."""

    starts: Tensor  # (batch,) each window's first row of the frames
    ids: Tensor  # (batch,)
    chance: Tensor  # (2, batch) uniform, for the objective to use


def epoch_seed(seed: int, epoch: int) -> int:
    return int(np.random.SeedSequence([seed, epoch]).generate_state(1)[0])


class Sampler:
    """Draws depend on the clips, the seed and the epoch alone, so a whole cohort shares them."""

    def __init__(self, clips: Frames, settings: Network, seed: int) -> None:
        self._clips, self._settings, self._seed = clips, settings, seed
        self._choices = clips.lengths - settings.frames + 1
        least = (settings.least_steps - 1) * settings.batch_size // max(len(clips), 1) + 1
        per_clip = settings.windows_per_clip and max(settings.windows_per_clip, least)
        self._counts = torch.full_like(self._choices, per_clip) if per_clip else self._choices
        self.steps = math.ceil(int(self._counts.sum()) / settings.batch_size)
        self.windows = self.steps * settings.batch_size

    def draw(self, epoch: int) -> Draws:
        generator = torch.Generator().manual_seed(epoch_seed(self._seed, epoch))
        clip = torch.repeat_interleave(self._counts)
        if self._settings.windows_per_clip:
            offset = torch.randint(1 << 40, clip.shape, generator=generator) % self._choices[clip]
        else:
            offset = torch.arange(len(clip)) - (self._counts.cumsum(0) - self._counts)[clip]
        # The last batch is filled up from the first, so that every step has one shape.
        order = torch.randperm(len(clip), generator=generator)[
            torch.arange(self.windows) % len(clip)
        ]
        order = order.view(self.steps, -1)
        return Draws(
            starts=(self._clips.starts[clip] + offset)[order],
            ids=self._clips.ids[clip][order],
            chance=torch.rand(self.steps, 2, order.shape[1], generator=generator),
        )


def split_validation(clips: Frames, share: float) -> tuple[Frames, Frames]:
    """Keep back evenly spaced clips of each ID, and never an ID's only one."""
    kept_back = torch.zeros(len(clips), dtype=torch.bool)
    for id in range(clips.id_count if share else 0):
        rows = torch.where(clips.ids == id)[0]
        count = min(max(round(share * len(rows)), 1), len(rows) - 1)
        kept_back[rows[(2 * torch.arange(count) + 1) * len(rows) // max(2 * count, 1)]] = True
    return clips.take(~kept_back), clips.take(kept_back)


def epoch_work(front: FrontEnd, clips: Frames) -> int:
    """The windows of an epoch, each counted by the time that it takes against the IDCAE's."""
    if not isinstance(front, Network):
        return 0
    return Sampler(split_validation(clips, front.validation)[0], front, 0).windows * front.effort
