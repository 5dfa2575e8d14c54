"""What a front end makes of some clips, as it is stored."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from asdsweep.features.frames import Frames
from asdsweep.frontends.base import Model, Scores
from asdsweep.workspace.records import Arrays


@dataclass(frozen=True, kw_only=True)
class Described:
    vectors: Tensor  # (clips, size)
    ids: Tensor  # (clips,)
    scores: Scores  # the direct ones
    targets: Tensor | None = None  # (clips,) of training clips, if any is of the target domain

    @classmethod
    def of(cls, model: Model, clips: Frames) -> Self:
        scores, vectors = model.describe_all(clips)
        return cls(vectors=vectors, ids=clips.ids, scores=scores)

    @classmethod
    def of_one(cls, model: Model, frames: Tensor, id: int, id_count: int) -> Self:
        return cls.of(model, Frames.of([frames], torch.tensor([id]), id_count))

    def arrays(self, part: str) -> Arrays:
        tensors = {"vectors": self.vectors, "ids": self.ids}
        tensors |= {} if self.targets is None else {"targets": self.targets}
        tensors |= {f"scores/{name}": scores for name, scores in self.scores.items()}
        return {f"{part}/{name}": tensor.numpy() for name, tensor in tensors.items()}

    @classmethod
    def read(cls, arrays: Arrays, part: str) -> Self:
        own, scores = below(arrays, part), below(arrays, f"{part}/scores")
        return cls(
            vectors=own["vectors"], ids=own["ids"], scores=scores, targets=own.get("targets")
        )


def below(arrays: Arrays, part: str) -> dict[str, Tensor]:
    """The arrays whose names begin with `part` and a slash."""
    return {
        name.removeprefix(f"{part}/"): torch.from_numpy(array)
        for name, array in arrays.items()
        if name.startswith(f"{part}/")
    }
