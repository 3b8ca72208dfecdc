"""Batches on the device, the plain training loop, and a network's weights as a fitted model."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import count

import numpy as np
import torch
from torch import Tensor, nn

from methods.base import Context, Model, Views
from methods.context import SNAPSHOTS, Labels

RESIDENT_BYTES = 2**30
INFERENCE_ROWS = 1024

Batch = list[Tensor]


class DeviceViews:
    """Views as float32 tensors. They stay on the device if they fit, else each batch is read on demand."""

    def __init__(self, views: Views, context: Context, chunk_rows: int = INFERENCE_ROWS) -> None:
        self.views, self.device, self.chunk_rows = views, torch.device(context.device), chunk_rows
        room = torch.cuda.mem_get_info(self.device)[0] // 2 if self.device.type == "cuda" else RESIDENT_BYTES
        fits = 4 * len(self) * sum(view.width for view in views) <= room
        self.resident = [self._tensor(np.asarray(view)) for view in views] if fits else None

    def __len__(self) -> int:
        return len(self.views[0])

    def _tensor(self, rows: np.ndarray) -> Tensor:
        return torch.from_numpy(rows).to(self.device)

    def __getitem__(self, rows: Tensor | slice) -> Batch:
        if self.resident is not None:
            return [view[rows] for view in self.resident]
        index = rows if isinstance(rows, slice) else rows.cpu().numpy()
        return [self._tensor(view[index]) for view in self.views]

    def shuffled_rows(self, batch_size: int, drop_last: bool = False) -> tuple[Tensor, ...]:
        """One epoch's row numbers, a tensor a batch. Data smaller than a batch is one batch."""
        size = min(batch_size, len(self))
        order = torch.randperm(len(self), device=self.device)
        return (order[: len(self) // size * size] if drop_last else order).split(size)

    def in_order(self, batch_size: int | None = None) -> Iterator[Batch]:
        size = batch_size or self.chunk_rows
        return (self[start : start + size] for start in range(0, len(self), size))


def adam(parameters: Iterable[Tensor], lr: float, eps: float = 1e-8) -> torch.optim.Adam:
    optimizer = torch.optim.Adam(parameters, lr=lr, eps=eps, fused=True)
    steps = count(1)

    def clear_vanished_moments(*_: object) -> None:
        """A dead unit's moment decays to a subnormal number, which slows a CPU's every step severalfold."""
        if next(steps) % 100 == 0:
            for state in optimizer.state.values():
                state["exp_avg"].masked_fill_(state["exp_avg"].abs() < 1e-25, 0)

    optimizer.register_step_post_hook(clear_vanished_moments)
    return optimizer


def descend(optimizer: torch.optim.Optimizer, loss: Tensor) -> Tensor:
    """One step on `loss`, which is returned detached."""
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.detach()


def train(
    loss: Callable[[Batch], Tensor],
    optimizer: torch.optim.Optimizer,
    data: DeviceViews,
    context: Context,
    *,
    epochs: int,
    batch_size: int,
    stage: str = "train",
    drop_last: bool = False,
    labels: Labels | None = None,
    snapshots: int = SNAPSHOTS,
) -> None:
    """Shuffled epochs on `loss`, logging each epoch's mean and taking snapshots of `labels`."""
    for _ in context.epochs(epochs, stage, labels, snapshots):
        values = []
        for rows in data.shuffled_rows(batch_size, drop_last):
            with context.autocast():
                value = loss(data[rows])
            values.append(descend(optimizer, value))
        context.log(loss=torch.stack(values).mean())


@torch.no_grad()
def infer(function: Callable[[Batch], Tensor], data: DeviceViews) -> np.ndarray:
    """`function` of every row, a chunk at a time. The caller sets evaluation mode."""
    return np.concatenate([function(batch).cpu().numpy() for batch in data.in_order()])


def weights_of(network: nn.Module, prefix: str = "network") -> dict[str, np.ndarray]:
    return {f"{prefix}.{name}": value.cpu().numpy() for name, value in network.state_dict().items()}


def restore(network: nn.Module, model: Model, context: Context, prefix: str = "network") -> None:
    """Load what `weights_of` kept, and set the network to evaluation mode on the run's device."""
    start = f"{prefix}."
    state: Mapping[str, Tensor] = {
        name.removeprefix(start): torch.tensor(value)
        for name, value in model.items()
        if name.startswith(start)
    }
    network.load_state_dict(state)
    network.to(context.device).eval()
