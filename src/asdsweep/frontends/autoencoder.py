"""Auto-encoders of windows: their losses in training, and their scores afterwards."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import torch
from torch import Tensor, nn

from asdsweep.errors import require, require_positive
from asdsweep.frontends.aggregations import AGGREGATIONS
from asdsweep.frontends.base import Model, Scores
from asdsweep.frontends.network import Network, Objective, Scaler

_COPIES = 10  # of a clip, as overlapping windows hold them, fit a CPU's cache


@dataclass(frozen=True, kw_only=True)
class AutoEncoder(Network):
    loss: Literal["mae", "mse"]
    conditioned: bool = True  # whether the network is told the ID
    # With probability 1 - alpha a window gets another ID's label, and the constant C as its target.
    alpha: float | None = None
    C: float | None = None
    stride: int = 1  # frames between the windows of a clip that is scored

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "stride")
        alpha = 1 if self.alpha is None else self.alpha
        require(0 < alpha <= 1, f"alpha={alpha:g} must be above 0 and at most 1.")
        require(alpha == 1 or self.C is not None, f"alpha={alpha:g} needs a value for C.")
        require(math.isfinite(self.C or 0), f"C={self.C} must be a finite number.")

    @abstractmethod
    def network(self, mels: int, id_count: int, members: int) -> nn.Module:
        """Maps (batch, frames, mels) and (members, batch) IDs to (members, batch, frames, mels)."""

    @property
    def aggregations(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([self.loss, *AGGREGATIONS, "mahalanobis"]))

    def for_ids(self, id_count: int) -> Self:
        if self.conditioned and id_count > 1:
            return replace(self, C=None) if self.alpha == 1 else self
        return replace(self, conditioned=False, alpha=None, C=None)

    def briefly(self, epochs: int) -> Self:
        return replace(self, epochs=epochs, stride=max(self.stride, self.frames // 2))

    def objective(self, cohort: Sequence[Self], mels: int, id_count: int) -> Objective:
        return Reconstruction(self.network(mels, id_count, len(cohort)), cohort, mels, id_count)

    def build(self, mels: int, id_count: int) -> Model:
        return Reconstructor(self.network(mels, id_count, 1), self, mels)


class Reconstruction(Objective):
    alpha: Tensor
    constant: Tensor
    squared: Tensor

    def __init__(
        self, network: nn.Module, cohort: Sequence[AutoEncoder], mels: int, id_count: int
    ) -> None:
        super().__init__()
        self.scaler, self.network, self.id_count = Scaler(mels), network, id_count
        self.norms = sorted({member.loss for member in cohort})
        self.register_buffer("alpha", torch.tensor([[member.alpha or 1.0] for member in cohort]))
        self.register_buffer("constant", torch.tensor([[[member.C or 0.0]] for member in cohort]))
        self.register_buffer(
            "squared", torch.tensor([[[member.loss == "mse"]] for member in cohort])
        )

    def losses(self, batch: Tensor, ids: Tensor, chance: Tensor) -> Tensor:
        match = chance[0] < self.alpha  # (members, batch)
        other = (ids + 1 + (chance[1] * (self.id_count - 1)).long()) % self.id_count
        output = self.network(batch, torch.where(match, ids, other)).flatten(2).mT
        target = torch.where(match[:, None], batch.flatten(1).T, self.constant)
        return self._error(output - target).sum(dim=2).sum(dim=1) / batch.numel()

    def _error(self, residual: Tensor) -> Tensor:
        if len(self.norms) > 1:
            return torch.where(self.squared, residual.square(), residual.abs())
        return residual.square() if self.norms[0] == "mse" else residual.abs()


class Reconstructor(Model):
    """Reconstructs the windows of a clip under the clip's own ID."""

    def __init__(self, network: nn.Module, settings: AutoEncoder, mels: int) -> None:
        super().__init__()
        self.scaler, self.network = Scaler(mels), network
        self.frames, self.stride = settings.frames, settings.stride
        self.clips_at_once = max(1, _COPIES * self.stride // self.frames)

    def residuals(self, clips: Tensor, ids: Tensor) -> Tensor:
        """(clips, frames, mels) -> (clips, windows, frames of a window, mels)."""
        windows = self.scaler(clips).unfold(1, self.frames, self.stride).mT.contiguous()
        labels = ids.repeat_interleave(windows.shape[1])[None]
        return windows - self.network(windows.flatten(0, 1), labels).view_as(windows)

    @torch.no_grad()
    def expected(self, clip: Tensor, id: Tensor) -> Tensor:
        """Each frame's mean over the windows that hold it."""
        residual = self.residuals(clip[None], id)[0]
        rows = torch.arange(len(clip)).unfold(0, self.frames, self.stride).flatten()
        sums = torch.zeros_like(clip).index_add_(0, rows, residual.flatten(0, 1))
        return (
            clip - self.scaler.std * sums / rows.bincount(minlength=len(clip)).clamp(min=1)[:, None]
        )

    def describe(self, clips: Tensor, ids: Tensor) -> tuple[Scores, Tensor]:
        residual = self.residuals(clips, ids).flatten(1, 2)
        scores = {name: aggregate(residual) for name, aggregate in AGGREGATIONS.items()}
        return scores, residual.mean(dim=1)
