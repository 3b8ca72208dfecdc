"""An autoencoder for each view, its pretraining, and the settings of the methods built on them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from methods.base import Context, Task
from methods.context import Labels
from methods.parts.mlp import mlp
from methods.parts.pretraining import pretrain
from methods.parts.scalings import rescale, scaling_arrays, unit_interval
from methods.parts.training import INFERENCE_ROWS, Batch, DeviceViews, train

Hidden = Annotated[
    tuple[PositiveInt, ...], Field(min_length=1, description="Widths of an encoder's hidden layers.")
]
Code = Annotated[int, Field(ge=1, description="Width of an encoder's output.")]
PretrainEpochs = Annotated[int, Field(ge=0, description="Passes over the rows on reconstruction alone.")]
ContrastEpochs = Annotated[int, Field(ge=1, description="Passes over the rows in the contrastive stage.")]
BatchSize = Annotated[int, Field(ge=2, description="Rows in a step; an epoch's short last batch is dropped.")]
Rate = Annotated[float, Field(gt=0, description="Adam's rate.")]
Restarts = Annotated[int, Field(ge=1, description="Starts of k-means; the lowest inertia wins.")]
Temperature = Annotated[float, Field(gt=0, description="Temperature of the contrast between rows.")]


class Autoencoders(nn.Module):
    """Each decoder mirrors its encoder. `between(width)` follows every hidden layer."""

    def __init__(
        self,
        widths: Sequence[int],
        hidden: Sequence[int],
        code: int,
        between: Callable[[int], Sequence[nn.Module]] = lambda width: [nn.ReLU(inplace=True)],
    ) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(mlp([width, *hidden, code], between) for width in widths)
        self.decoders = nn.ModuleList(mlp([code, *hidden[::-1], width], between) for width in widths)

    def encode(self, batch: Batch) -> Tensor:
        """Codes, views x rows x width."""
        return torch.stack([encoder(rows) for encoder, rows in zip(self.encoders, batch)])

    def reconstruction(self, batch: Batch, codes: Tensor) -> Tensor:
        """The sum over the views of the mean squared error of an entry."""
        decoded = (decoder(code) for decoder, code in zip(self.decoders, codes))
        return torch.stack([nn.functional.mse_loss(*pair) for pair in zip(decoded, batch)]).sum()


def unit_views(
    task: Task, context: Context, chunk_rows: int = INFERENCE_ROWS
) -> tuple[DeviceViews, dict[str, np.ndarray]]:
    """The views scaled to [0, 1], and those scalings as arrays for the fitted model."""
    scalings = scaling_arrays([unit_interval(view, by_column=True) for view in task.views])
    return DeviceViews(rescale(task.views, scalings), context, chunk_rows), scalings


def pretrain_then_contrast(
    autoencoders: Autoencoders,
    loss: Callable[[Batch], Tensor],
    optimizer: torch.optim.Optimizer,
    data: DeviceViews,
    context: Context,
    labels: Labels,
    *,
    pretrain_epochs: int,
    epochs: int,
    batch_size: int,
    first_loss: Callable[[Batch], Tensor] | None = None,
) -> None:
    """Reconstruction or `first_loss`, then `loss` with snapshots of `labels`. One optimiser serves both."""

    def reconstruction(batch: Batch) -> Tensor:
        return autoencoders.reconstruction(batch, autoencoders.encode(batch))

    stage = partial(
        train, optimizer=optimizer, data=data, context=context, batch_size=batch_size, drop_last=True
    )
    first = partial(stage, first_loss or reconstruction, epochs=pretrain_epochs, stage="pretrain")
    pretrain(first, context, autoencoders, optimizer)
    stage(loss, epochs=epochs, stage="contrast", labels=labels)
