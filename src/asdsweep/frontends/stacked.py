"""Layers that hold a whole cohort, with Keras's initial weights and batch-norm constants.

Activations are (members, width, batch). With the batch last, an input that all members share
takes one wide product, and batch-norm runs along contiguous memory.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


class Dense(nn.Module):
    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        # One draw for all, so that a member starts the same in any cohort.
        weight = nn.init.xavier_uniform_(torch.empty(outputs, inputs))
        self.weight = nn.Parameter(weight.repeat(members, 1, 1))
        self.bias = nn.Parameter(torch.zeros(members, outputs, 1))

    def forward(self, x: Tensor) -> Tensor:
        if x.dim() == 2:  # (inputs, batch), shared
            y = (self.weight.flatten(0, 1) @ x).unflatten(0, self.weight.shape[:2])
        else:
            y = torch.bmm(self.weight, x)
        return y if self.training and not self.bias.requires_grad else y + self.bias

    def by_rows(self, x: Tensor) -> Tensor:
        """The same as (members, batch, outputs) in memory, which is how scoring reads it."""
        return torch.baddbmm(self.bias.mT, x.mT, self.weight.mT)


class BatchNorm(nn.Module):
    mean: Tensor
    variance: Tensor

    def __init__(self, members: int, width: int) -> None:
        super().__init__()
        self.momentum, self.eps = 0.01, 1e-3
        self.weight = nn.Parameter(torch.ones(members * width))
        self.bias = nn.Parameter(torch.zeros(members * width))
        self.register_buffer("mean", torch.zeros(members * width))
        self.register_buffer("variance", torch.ones(members * width))

    def forward(self, x: Tensor) -> Tensor:
        if self.training and torch.compiler.is_compiling():
            return self._spelled_out(x.flatten(0, 1)).view_as(x)
        channels = x.view(1, -1, x.shape[-1])
        state = self.mean, self.variance, self.weight, self.bias
        y = functional.batch_norm(channels, *state, self.training, self.momentum, self.eps)
        return y.view_as(x)

    def _spelled_out(self, x: Tensor) -> Tensor:
        """Plain sums compile to faster code than the library's Welford pass."""
        wide, batch = x.float(), x.shape[1]
        mean = wide.mean(dim=1)
        variance = (wide - mean.detach()[:, None]).square().mean(dim=1)
        self.mean.lerp_(mean.detach(), self.momentum)
        self.variance.lerp_(variance.detach() * batch / (batch - 1), self.momentum)
        gain = self.weight * (variance + self.eps).rsqrt()
        return (wide * gain[:, None] + (self.bias - mean * gain)[:, None]).to(x.dtype)


def dense_blocks(members: int, *widths: int) -> nn.Sequential:
    blocks = nn.Sequential()
    for inputs, width in pairwise(widths):
        dense = Dense(members, inputs, width)
        dense.bias.requires_grad_(False)  # batch-norm cancels it, so it stays at 0
        blocks.append(nn.Sequential(dense, BatchNorm(members, width), nn.ReLU()))
    return blocks
