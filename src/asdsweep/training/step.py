"""One training step of a cohort: the loss, its gradients and Adam's update."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

from asdsweep.frontends.network import Objective
from asdsweep.training.execution import Execution
from asdsweep.training.sampler import Draws
from asdsweep.training.state import Tensors

_BETAS, _EPS = (0.9, 0.999), 1e-7
_MOMENTS = ("exp_avg", "exp_avg_sq")
# By default Inductor stores the residual in float32, which costs more than computing it twice.
_INDUCTOR: dict[str, Any] = {
    "realize_reads_threshold": 16,
    "realize_acc_reads_threshold": 32,
    "realize_opcount_threshold": 200,
}


class Step:
    """Compiled, all but the reading of the windows is one graph.

    Between separate forward and backward graphs, ReLU's masks would be stored, which is slow.
    """

    def __init__(
        self,
        objective: Objective,
        windows: Tensor,
        execution: Execution,
        moments: Tensors,
        taken: int,
    ) -> None:
        self._objective, self._windows, self._execution = objective, windows, execution
        trained = {n: p for n, p in objective.network.named_parameters() if p.requires_grad}
        self._parameters: list[Tensor] = list(trained.values())
        self.moments = {
            f"{kind}:{name}": torch.zeros_like(parameter)
            for kind in _MOMENTS
            for name, parameter in trained.items()
        }
        for key, moment in moments.items():
            self.moments[key].copy_(moment)
        self._means, self._squares = (
            [self.moments[f"{kind}:{name}"] for name in trained] for kind in _MOMENTS
        )
        # Tensors, so that a CUDA graph sees them change.
        self.rate = torch.tensor(0.0, device=windows.device)
        self._taken = torch.full((len(trained),), float(taken), device=windows.device)
        self._betas = torch.tensor(_BETAS, dtype=torch.float64, device=windows.device)
        self._reader, self._learner = self._compiled(self._read), self._compiled(self._learn)

    def _compiled(self, function: Callable[..., Tensor]) -> Callable[..., Tensor]:
        if not self._execution.compile:
            return function
        options = _INDUCTOR if self._execution.device == "cpu" else None
        return torch.compile(function, dynamic=False, options=options)

    def __call__(self, draws: Draws) -> Tensor:
        """Returns each member's loss."""
        corrections = (1 - self._betas ** (self._taken[0] + 1)).float()
        # A graph that enters autocast itself is traced anew in every process.
        low = self._execution.precision == "bfloat16"
        with torch.autocast(self._execution.device, torch.bfloat16, low, cache_enabled=False):
            return self._learner(self._reader(draws.starts), draws.ids, draws.chance, corrections)

    def _read(self, starts: Tensor) -> Tensor:
        return self._objective.read(self._windows.index_select(0, starts))

    def _learn(self, batch: Tensor, ids: Tensor, chance: Tensor, corrections: Tensor) -> Tensor:
        losses = self._objective.losses(batch, ids, chance)
        if torch.compiler.is_compiling():
            self._update_in_graph(self._gradients(losses), corrections)
        else:
            with torch.autocast(self._execution.device, enabled=False):  # float32 stays float32
                self._update(self._gradients(losses))
        return losses.detach()

    def _gradients(self, losses: Tensor) -> tuple[Tensor, ...]:
        """Members share no weight, so each gets its own loss's gradient."""
        return torch.autograd.grad(losses.sum(), self._parameters, materialize_grads=True)

    @torch.no_grad()
    def _update(self, gradients: tuple[Tensor, ...]) -> None:
        adam(
            self._parameters,
            [  # the fused kernel reads both as flat memory
                g if g.stride() == p.stride() else torch.empty_like(p).copy_(g)
                for g, p in zip(gradients, self._parameters, strict=True)
            ],
            self._means,
            self._squares,
            [],
            list(self._taken),
            fused=True,
            amsgrad=False,
            beta1=_BETAS[0],
            beta2=_BETAS[1],
            lr=self.rate,
            weight_decay=0,
            eps=_EPS,
            maximize=False,
        )

    @torch.no_grad()
    def _update_in_graph(self, gradients: tuple[Tensor, ...], corrections: Tensor) -> None:
        """Adam spelled out, so that each gradient is used as it comes and never stored."""
        rate, root = self.rate / corrections[0], corrections[1].rsqrt()
        state = zip(self._parameters, gradients, self._means, self._squares, strict=True)
        for parameter, gradient, mean, square in state:
            mean.lerp_(gradient, 1 - _BETAS[0])
            square.lerp_(gradient.square(), 1 - _BETAS[1])
            parameter.sub_(rate * mean / (square.sqrt() * root + _EPS))
        self._taken += 1
