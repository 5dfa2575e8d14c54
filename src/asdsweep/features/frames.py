"""The features of many clips, of any lengths, in one array."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True, kw_only=True)
class Frames:
    frames: Tensor  # (frames of all clips, width)
    starts: Tensor  # (clips,) each clip's first row in `frames`
    lengths: Tensor  # (clips,)
    ids: Tensor  # (clips,) from 0 to id_count - 1
    id_count: int

    @classmethod
    def of(cls, clips: Sequence[Tensor], ids: Tensor, id_count: int) -> Self:
        lengths = torch.tensor([len(clip) for clip in clips])
        starts, frames = lengths.cumsum(0) - lengths, torch.cat(list(clips))
        return cls(frames=frames, starts=starts, lengths=lengths, ids=ids, id_count=id_count)

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def width(self) -> int:
        return self.frames.shape[1]

    def clips(self) -> list[Tensor]:
        spans = zip(self.starts.tolist(), self.lengths.tolist(), strict=True)
        return [self.frames[start : start + length] for start, length in spans]

    def take(self, rows: Tensor | np.ndarray) -> Self:
        """Some of the clips, over the same array."""
        return replace(
            self, starts=self.starts[rows], lengths=self.lengths[rows], ids=self.ids[rows]
        )

    def to(self, device: str) -> Self:
        """Move the frames, and only those of these clips. The indices stay on the host."""
        if self.frames.device.type == device:
            return self
        packed = self.of(self.clips(), self.ids, self.id_count)
        return replace(packed, frames=packed.frames.to(device))
