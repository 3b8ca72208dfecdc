"""A training step as a CUDA graph: its hundreds of small kernels then start with one call."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor

ORDINARY_CALLS = 3
"""Made before a recording, so that optimisers and libraries have set up their state."""

Shapes = tuple[torch.Size, ...]


class Replayed:
    """`step(*tensors)`, which on a GPU is recorded once for each shape of input and then replayed.

    A replay runs no Python. So `step` must not read a tensor's values, nor depend on a Python number that
    changes, apart from the optimisers' rates. On a CPU it is simply called.
    """

    def __init__(self, step: Callable[..., Tensor], *optimizers: torch.optim.Optimizer) -> None:
        self.step, self.optimizers = step, optimizers
        self._calls: Counter[Shapes] = Counter()
        self._recordings: dict[Shapes, _Recording] = {}
        self._rates: list[float] = []
        self._stream: torch.cuda.Stream | None = None

    def __call__(self, *inputs: Tensor) -> Tensor:
        if not inputs[0].is_cuda:
            return self.step(*inputs)
        groups = [group for optimizer in self.optimizers for group in optimizer.param_groups]
        if (rates := [group["lr"] for group in groups]) != self._rates:
            self._rates, self._recordings = rates, {}
        stream = self._stream = self._stream or torch.cuda.Stream(inputs[0].device)
        shapes = tuple(tensor.shape for tensor in inputs)
        self._calls[shapes] += 1
        if self._calls[shapes] <= ORDINARY_CALLS:
            with _in_turn_on(stream):
                return self.step(*inputs)
        if shapes not in self._recordings:
            with _capturable(groups):
                self._recordings[shapes] = _Recording(self.step, inputs, stream)
        return self._recordings[shapes].play(inputs)


class _Recording:
    def __init__(
        self, step: Callable[..., Tensor], inputs: Sequence[Tensor], stream: torch.cuda.Stream
    ) -> None:
        self.inputs, self.graph = [tensor.clone() for tensor in inputs], torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph, stream=stream):
            self.output = step(*self.inputs)

    def play(self, inputs: Sequence[Tensor]) -> Tensor:
        for held, given in zip(self.inputs, inputs):
            held.copy_(given)
        self.graph.replay()
        return self.output.clone()


@contextmanager
def _in_turn_on(stream: torch.cuda.Stream) -> Iterator[None]:
    """The default stream cannot be recorded, and the ordinary calls must prepare the one that is."""
    usual = torch.cuda.current_stream(stream.device)
    stream.wait_stream(usual)
    with torch.cuda.stream(stream):
        yield
    usual.wait_stream(stream)


@contextmanager
def _capturable(groups: Sequence[dict]) -> Iterator[None]:
    """Fused Adam needs this flag in a recording, warns of it elsewhere, and computes the same either way."""
    for group in groups:
        group["capturable"] = True
    try:
        yield
    finally:
        for group in groups:
            group["capturable"] = False
