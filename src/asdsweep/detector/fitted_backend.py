"""A back end with its state, as runs and detectors store it."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from asdsweep.backends.base import BackEnd, State, cross_fit
from asdsweep.frontends.described import Described, below
from asdsweep.frontends.weights import as_arrays
from asdsweep.workspace.records import Arrays, read_arrays, write_arrays


@dataclass(frozen=True)
class FittedBackEnd:
    backend: BackEnd
    state: State | None  # None on the vectors of a run that diverged
    training_scores: Tensor = field(default_factory=lambda: torch.empty(0))  # cross-fitted

    @classmethod
    def on(cls, backend: BackEnd, train: Described) -> Self:
        if not train.vectors.isfinite().all():
            return cls(backend, None)
        return cls(backend, backend.fit_domains(train.vectors, train.ids, train.targets))

    @classmethod
    def restored(cls, backend: BackEnd, arrays: Arrays, train: Described | None) -> Self:
        """A state that is no tensors was not stored, and is fitted again on `train`."""
        state: State | None = below(arrays, "state")
        if not state and train:
            state = cls.on(backend, train).state
        return cls(backend, state, torch.tensor(arrays.get("training", ())))

    @classmethod
    def stored(cls, path: Path, backend: BackEnd, train: Described, probe: Described) -> Self:
        """Read from `path`, or else fitted and written there with its score for the probe."""
        if path.exists():
            return cls.restored(backend, read_arrays(path)[0], train)
        fitted = cls(backend, None, torch.full((len(train.ids),), math.nan))
        if train.vectors.isfinite().all():
            fitted = cls(backend, *cross_fit(backend, train.vectors, train.ids, train.targets))
        state = fitted.state or {}
        storable = all(isinstance(value, Tensor) for value in state.values())
        tensors = {f"state/{name}": value for name, value in state.items()} if storable else {}
        tensors |= {"training": fitted.training_scores, "probe": fitted.score(probe)}
        write_arrays(path, as_arrays(tensors))
        return fitted

    def score(self, clips: Described) -> Tensor:
        if self.state is None or not clips.vectors.isfinite().all():
            return torch.full((len(clips.ids),), math.nan)
        return self.backend.score(self.state, clips.vectors, clips.ids).float()
