"""One machine's members, loaded, checked and mixed."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from asdsweep.backends.base import BackEnd
from asdsweep.detector.fitted_backend import FittedBackEnd
from asdsweep.detector.manifest import Machine, Member
from asdsweep.detector.pieces import Cutter
from asdsweep.detector.stored import read_member
from asdsweep.errors import UserError, require
from asdsweep.features.base import Features
from asdsweep.features.log_mel import LogMel
from asdsweep.frontends.base import FrontEnd, Profiled
from asdsweep.frontends.described import Described
from asdsweep.frontends.weights import as_tensors, new_model
from asdsweep.settings import importing_from_here

_ROUNDING = 2e-3  # by which two computers may differ, relative to the whole


class Loaded:
    """One member, ready to score."""

    def __init__(self, folder: Path, member: Member, id_count: int) -> None:
        self.member, self._id_count = member, id_count
        self.features, self.front = member.features.stage(Features), member.front.stage(FrontEnd)
        self._stored = stored = read_member(folder, member)
        self.constants = as_tensors(stored.constants)
        self.model = new_model(self.front, self.features.width, id_count, member.seed)
        try:
            self.model.load_state_dict(as_tensors(stored.weights))
        except RuntimeError as error:
            raise UserError(self._drifted) from error
        self._backend = None
        if member.backend:
            train = Described.read(stored.references, "references") if stored.references else None
            backend = member.backend.stage(BackEnd)
            self._backend = FittedBackEnd.restored(backend, stored.backend, train)
        if stored.probe_frames:
            with importing_from_here():  # a user's model may import at its first use
                self._check(stored.probe_frames)

    def describe(self, frames: Tensor, id: int) -> Described:
        require(
            len(frames) >= self.front.frames,
            f"is shorter than a window: {len(frames)} frames of {self.front.frames}.",
        )
        return Described.of_one(self.model, frames, id, self._id_count)

    def raw_score(self, described: Described) -> Tensor:
        if self._backend:
            return self._backend.score(described)
        return described.scores[self.member.aggregation]

    def _check(self, probe_frames: int) -> None:
        """Each stage must still give what it gave for the probe when it was trained."""
        expected = Described.read(self._stored.references, "probe")
        found = self.describe(self.features.probe(probe_frames, self.constants), 0)
        pairs = [(found.vectors, expected.vectors)]
        if not self._backend:
            pairs.append((self.raw_score(found), self.raw_score(expected)))
        elif "probe" in self._stored.backend:
            pairs.append((self.raw_score(expected), torch.tensor(self._stored.backend["probe"])))
        require(all(_alike(*pair) for pair in pairs), self._drifted)

    @property
    def _drifted(self) -> str:
        return (
            f"{self.member.label} no longer gives the scores that it gave in training, so its "
            "code or a library has changed. Go back to those, or train again in a new `out`. "
            "In a notebook, restart the kernel first."
        )


def _alike(found: Tensor, expected: Tensor) -> bool:
    if found.shape != expected.shape:
        return False
    return bool((found - expected).norm() <= _ROUNDING * expected.norm() + 1e-6)


class Scorer:
    def __init__(self, folder: Path, machine: Machine) -> None:
        self.machine = machine
        used = sorted((m for m in machine.members if m.weight), key=lambda m: -m.weight)
        self.members = [Loaded(folder, member, len(machine.ids)) for member in used]
        self.constants = {each.features: each.constants for each in self.members}

    def cutter(self, id: str) -> Cutter:
        return Cutter(self.machine, id, self.constants)

    def score(self, features: Mapping[Features, Tensor], id: str) -> float:
        index, total = self.machine.ids.index(id), 0.0
        described: dict[str, Described] = {}  # members may share a run
        for each in self.members:
            member = each.member
            if member.run not in described:
                described[member.run] = each.describe(features[each.features], index)
            raw = each.raw_score(described[member.run]).numpy()
            total += member.weight * float(member.scale(raw, np.array([index]))[0])
        require(math.isfinite(total), "can't be scored: its values are far too large.")
        return total

    @property
    def shown(self) -> Loaded | None:
        """For pictures: the heaviest member on log-mels, and rather one that reconstructs."""
        drawable = [each for each in self.members if isinstance(each.features, LogMel)]
        return min(drawable, key=lambda each: isinstance(each.model, Profiled), default=None)

    def expected(self, shown: Loaded, heard: Tensor, id: str) -> Tensor:
        return shown.model.expected(heard, torch.tensor([self.machine.ids.index(id)]))
