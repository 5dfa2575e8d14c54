"""One member's progress, apart from its cohort, so that cohorts can be stopped and restacked."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from asdsweep.frontends.base import Model

Tensors = dict[str, Tensor]


@dataclass(frozen=True, kw_only=True)
class MemberState:
    weights: Tensors = field(default_factory=dict)
    moments: Tensors = field(default_factory=dict)  # Adam's, as "<moment>:<parameter>"
    kept: Tensors = field(default_factory=dict)  # if not the last weights: the best, or the mean
    losses: tuple[float, ...] = ()  # one per finished epoch
    validation_losses: tuple[float, ...] = ()
    windows: int = 0
    seconds: float = 0.0  # this member's share of its cohort's training time

    @property
    def epochs(self) -> int:
        return len(self.losses)

    @property
    def epochs_since_best(self) -> int:
        losses = self.validation_losses
        return len(losses) - 1 - losses.index(min(losses)) if losses else 0


@dataclass(frozen=True, kw_only=True)
class Fitted:
    model: Model
    state: MemberState = MemberState()  # stays empty for a closed-form model


def stack(members: Sequence[Tensors]) -> Tensors:
    if len(members) == 1:
        return members[0]
    return {name: torch.cat([member[name] for member in members]) for name in members[0]}


def unstack(cohort: Tensors, members: int) -> list[Tensors]:
    """Copies on the host, which further training leaves alone."""
    parts = {name: (t.chunk(members) if members > 1 else [t]) for name, t in cohort.items()}
    return [
        {
            name: part[member].detach().to("cpu", copy=True).contiguous()
            for name, part in parts.items()
        }
        for member in range(members)
    ]
