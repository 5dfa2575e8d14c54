"""Replay a step as one CUDA graph: on a GPU its small kernels are bound by their launches."""

import gc
from collections.abc import Callable

import torch

from asdsweep.training.sampler import Draws

_WARM_UP = 3


class Graphed:
    """Runs the first steps as they are, so warming up trains on the same draws as any step."""

    def __init__(self, step: Callable[[Draws], None]) -> None:
        self._step, self._calls = step, 0
        self._stream, self._graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def __call__(self, draws: Draws) -> None:
        self._calls += 1
        if self._calls <= _WARM_UP:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                self._step(draws)
            torch.cuda.current_stream().wait_stream(self._stream)
            return
        if self._calls == _WARM_UP + 1:
            self._draws = Draws(*(tensor.clone() for tensor in draws))
            gc.collect()  # freeing an earlier graph would spoil the capture
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._step(self._draws)
        for buffer, tensor in zip(self._draws, draws, strict=True):
            buffer.copy_(tensor)
        self._graph.replay()
