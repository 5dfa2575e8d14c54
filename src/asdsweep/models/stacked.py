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
        return y + self.bias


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
        channels = x.view(1, -1, x.shape[-1])
        state = self.mean, self.variance, self.weight, self.bias
        y = functional.batch_norm(channels, *state, self.training, self.momentum, self.eps)
        return y.view_as(x)


def dense_blocks(members: int, *widths: int) -> nn.Sequential:
    return nn.Sequential(
        *(
            nn.Sequential(Dense(members, inputs, width), BatchNorm(members, width), nn.ReLU())
            for inputs, width in pairwise(widths)
        )
    )
