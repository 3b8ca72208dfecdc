"""A run's seed and device, and the method's one channel for progress, curves and warnings."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal, SupportsFloat

import numpy as np

if TYPE_CHECKING:
    import torch

Precision = Literal["float32", "bfloat16"]


class Diverged(ArithmeticError):
    """A logged value is NaN or infinite."""


def exact_convolutions() -> AbstractContextManager[None]:
    """By default, cuDNN rounds float32 factors to 10 bits, and adds in an order that varies."""
    import torch

    return torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)


@dataclass
class Context:
    seed: int = 0
    device: str = "cpu"
    precision: Precision = "float32"
    on_epoch: Callable[[str, int, int], None] = lambda stage, done, total: None
    compiling: Callable[[], AbstractContextManager[None]] = nullcontext
    """Wrap one-off compilation in `with context.compiling():`; it is recorded apart from the fit."""
    on_snapshot: Callable[[str, int, Callable[[], np.ndarray]], None] | None = None
    """Given the stage, the epochs done in it, and what computes the labels. None if nobody wants them."""
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=lambda: defaultdict(list))
    warnings: list[str] = field(default_factory=list)
    _stage: str = "train"
    _epoch: int = 0

    @cached_property
    def rng(self) -> np.random.Generator:
        """For NumPy draws. Torch's global generator is seeded by `Method.run`."""
        return np.random.default_rng(self.seed)

    def epochs(self, count: int, stage: str = "train") -> Iterator[int]:
        """`range(count)`, which also moves the progress bar and tells `log` where it is."""
        for epoch in range(count):
            self._stage, self._epoch = stage, epoch
            self.on_epoch(stage, epoch, count)
            yield epoch

    def log(self, **values: SupportsFloat) -> None:
        """Add a point to each named curve. A value that is not finite ends the run as failed."""
        for name, value in values.items():
            number = float(value)
            if not math.isfinite(number):
                raise Diverged(f"{name} became {number} in epoch {self._epoch + 1} of stage {self._stage}")
            self.curves[f"{self._stage}/{name}"].append((self._epoch, number))

    def snapshot(self, labels: np.ndarray | Callable[[], np.ndarray], readout: str = "") -> None:
        """Show the clusters as they stand. `labels` may be a function, which is called off the clock.

        `readout` names a way of getting labels other than the method's own, such as "kmeans".
        """
        if self.on_snapshot is not None:
            stage = f"{self._stage}/{readout}" if readout else self._stage
            self.on_snapshot(stage, self._epoch + 1, labels if callable(labels) else lambda: labels)

    def warn(self, message: str) -> None:
        self.warnings.append(message)

    def autocast(self) -> "torch.autocast":
        """Run products in the run's precision."""
        import torch

        kind = torch.device(self.device).type
        return torch.autocast(kind, torch.bfloat16, enabled=self.precision == "bfloat16")
