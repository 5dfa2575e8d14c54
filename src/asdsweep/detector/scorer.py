"""One machine's members, loaded and mixed."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from asdsweep.data.logmel import Recipe
from asdsweep.data.spectrograms import Spectrograms
from asdsweep.detector.manifest import SAVE_AGAIN, Machine
from asdsweep.detector.pieces import Cutter
from asdsweep.errors import require
from asdsweep.models.family import Profiled
from asdsweep.models.spec import require_same_code
from asdsweep.models.weights import load_model
from asdsweep.workspace.records import read_arrays


class Scorer:
    def __init__(self, folder: Path, machine: Machine) -> None:
        self.machine = machine
        self.members = sorted((m for m in machine.members if m.weight), key=lambda m: -m.weight)
        for member in self.members:
            require_same_code(member.model, member.code)
        self.models = [
            load_model(
                m.model, m.recipe.mels, len(machine.ids), folder / m.weights_file, SAVE_AGAIN
            )
            for m in self.members
        ]
        self.banks = {
            m.recipe: torch.from_numpy(read_arrays(folder / m.bank_file, SAVE_AGAIN)[0]["bank"])
            for m in self.members
        }

    def cutter(self, id: str) -> Cutter:
        return Cutter(self.machine, id, self.banks)

    def score(self, features: Mapping[Recipe, Tensor], id: str) -> float:
        index, total = self.machine.ids.index(id), 0.0
        for member, model in zip(self.members, self.models, strict=True):
            frames, needed = features[member.recipe], member.model["frames"]
            require(
                len(frames) >= needed,
                f"is shorter than a window: {len(frames)} frames of {needed}.",
            )
            clip = Spectrograms.of([frames], torch.tensor([index]), len(self.machine.ids))
            raw = model.score(clip)[member.aggregation].numpy()
            total += member.weight * float(member.scale(raw, np.array([index]))[0])
        require(math.isfinite(total), "is too loud to score: its samples lie far outside -1 to 1.")
        return total

    @property
    def shown(self) -> int:
        """The heaviest member that reconstructs clips, or else the heaviest."""
        return int(np.argmin([isinstance(model, Profiled) for model in self.models]))

    def expected(self, features: Mapping[Recipe, Tensor], id: str) -> tuple[Recipe, Tensor, Tensor]:
        """The recipe of the member `shown`, the log-mel that it heard, and the one it expected."""
        recipe = self.members[self.shown].recipe
        index = torch.tensor([self.machine.ids.index(id)])
        return recipe, features[recipe], self.models[self.shown].expected(features[recipe], index)
