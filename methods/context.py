"""A run's seed and device, and the method's one channel for progress, curves, snapshots and warnings."""

import math
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal, SupportsFloat

import numpy as np

if TYPE_CHECKING:
    import torch

Precision = Literal["float32", "bfloat16"]
Arrays = dict[str, np.ndarray]
Labels = Callable[[], np.ndarray]
"""Computes each row's cluster as it stands."""
SNAPSHOTS = 10


class Diverged(ArithmeticError):
    """A logged value is NaN or infinite."""


def exact_convolutions() -> AbstractContextManager[None]:
    """By default, cuDNN rounds float32 factors to 10 bits, and adds in an order that varies."""
    import torch

    return torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)


def forked_torch_generators(device: str) -> AbstractContextManager[None]:
    # A method that uses torch has imported it by now, and any other must not pay for it.
    if "torch" not in sys.modules:
        return nullcontext()
    import torch

    return torch.random.fork_rng([device] if torch.device(device).type == "cuda" else [])


@dataclass
class Context:
    """What a fit is given beside its data, and where it reports.

    Examples:
        >>> context = Context(seed=0)
        >>> for epoch in context.epochs(2):
        ...     context.log(loss=1 / (epoch + 1))
        >>> context.curves["train/loss"]
        [(0, 1.0), (1, 0.5)]
    """

    seed: int = 0
    device: str = "cpu"
    precision: Precision = "float32"
    on_epoch: Callable[[str, int, int], None] = lambda stage, done, total: None
    compiling: Callable[[], AbstractContextManager[None]] = nullcontext
    """Wrap one-off compilation in `with context.compiling():`; it is recorded apart from the fit."""
    on_snapshot: Callable[[str, int, Labels], None] | None = None
    """Given the stage, the epochs done in it, and what computes the labels. None if nobody wants them."""
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=lambda: defaultdict(list))
    warnings: list[str] = field(default_factory=list)
    keep_stage: Callable[[Callable[[], Arrays]], Mapping[str, np.ndarray]] | None = None
    """Given what trains the first stage, it returns that function's arrays, or those of an earlier run."""
    alternatives: int = 0
    """How many other groupings are wanted, from a method that has any."""
    _stage: str = "train"
    _epoch: int = 0
    _labels: Labels | None = None
    """Set while the snapshot at the end of the latest stage is still to be taken."""

    @cached_property
    def rng(self) -> np.random.Generator:
        """For NumPy draws. Torch's global generator is seeded by `Method.run`."""
        return np.random.default_rng(self.seed)

    def epochs(
        self, count: int, stage: str = "train", labels: Labels | None = None, snapshots: int = SNAPSHOTS
    ) -> Iterator[int]:
        """`range(count)`, which also moves the progress bar, takes snapshots and tells `log` where it is.

        Args:
            count: The number of epochs.
            stage: Their name in curves and snapshots.
            labels: Computes the clusters as they stand. It must leave the method's own state as it is.
            snapshots: How many to take, evenly spaced. The last stage's last one is the fit's result.
        """
        if count:
            self.end_stage()
        due = {count * part // snapshots for part in range(1, snapshots)}
        for epoch in range(count):
            self._stage, self._epoch, self._labels = stage, epoch, labels
            self.on_epoch(stage, epoch, count)
            yield epoch
            if labels is not None and epoch + 1 in due:
                self.snapshot(labels)

    def end_stage(self, result: np.ndarray | None = None) -> None:
        """Take the latest stage's last snapshot, if it takes any. `epochs` and `Method.run` call this."""
        if self._labels is not None:
            self.snapshot(self._labels if result is None else result)
            self._labels = None

    def log(self, **values: SupportsFloat) -> None:
        """Add a point to each named curve. A value that is not finite ends the run as failed."""
        for name, value in values.items():
            number = float(value)
            if not math.isfinite(number):
                raise Diverged(f"{name} became {number} in epoch {self._epoch + 1} of stage {self._stage}")
            self.curves[f"{self._stage}/{name}"].append((self._epoch, number))

    def snapshot(self, labels: np.ndarray | Labels, readout: str = "") -> None:
        """Show the clusters as they stand. `labels` may be a function, which is called off the clock.

        Args:
            labels: Each row's cluster. What a function draws from `rng` or from torch is undone.
            readout: Names a way of getting labels other than the method's own, such as "kmeans".
        """
        if self.on_snapshot is not None:
            stage = f"{self._stage}/{readout}" if readout else self._stage
            state = self.rng.bit_generator.state
            with forked_torch_generators(self.device):
                self.on_snapshot(stage, self._epoch + 1, labels if callable(labels) else lambda: labels)
            self.rng.bit_generator.state = state

    def warn(self, message: str) -> None:
        """Put a warning on the run's record."""
        self.warnings.append(message)

    def autocast(self) -> "torch.autocast":
        """Run products in the run's precision."""
        import torch

        kind = torch.device(self.device).type
        return torch.autocast(kind, torch.bfloat16, enabled=self.precision == "bfloat16")
