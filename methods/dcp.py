"""DCP: soft codes that share information across views and predict one another, which recovers absent ones."""

from collections.abc import Sequence

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from methods.base import Clustering, Context, Info, Method, Model, Task
from methods.parts import autoencoders as shared
from methods.parts.soft_codes import SoftCodes, information_loss, soft_predictor
from methods.parts.training import Batch


class Network(SoftCodes):
    """The first view is the core: each other view is paired with it alone."""

    def __init__(self, widths: Sequence[int], hidden: Sequence[int], code: int) -> None:
        super().__init__(widths, hidden, code)
        self.routes = [route for view in range(1, len(widths)) for route in ((0, view), (view, 0))]
        self.predictors = nn.ModuleList(soft_predictor(code) for _ in self.routes)

    def loss(self, batch: Batch, predict: bool) -> Tensor:
        codes, n_pairs = self.codes(batch), len(batch) - 1
        reconstruction = self.autoencoders.reconstruction(batch, codes) / max(len(batch) - 2, 1)
        with torch.autocast(codes.device.type, enabled=False):
            second, *later = (information_loss(codes[0], code) for code in codes[1:])
        prediction = self.prediction_error(codes) if predict else 0
        return (second + 0.1 * sum(later) + 0.1 * prediction) / n_pairs + 0.1 * reconstruction


class Dcp(Method):
    """Autoencoders trained on the rows that have every view, then k-means on all rows' completed codes."""

    info = Info(
        name="dcp",
        source="Lin et al., TPAMI 2022",
        min_views=2,
        inductive=True,
        takes_absent_views=True,
        departures=(
            "One setting for all data, the authors' for two views of LandUse-21; they set the seed and the "
            "code's width (40 or 128) for each data set, and with more views the epochs and the rate.",
            "With more than two views, the core-view variant, which the authors' code runs by default.",
            "A view goes to [0, 1] after the run's own scaling; the authors leave most data sets raw.",
            "Every full batch is used; the authors' code drops the last batch even when it is full.",
            "New rows take the nearest k-means centre.",
        ),
    )
    quick = {"hidden": (128,), "epochs": 10, "warmup_epochs": 2, "batch_size": 64, "lr": 3e-3}
    search_space = {"code": (40, 128), "epochs": (150, 300, 500)}

    hidden: shared.Hidden = (1024, 1024, 1024)
    code: shared.Code = 40
    epochs: int = Field(default=500, ge=1, description="Passes over the rows that have every view.")
    warmup_epochs: int = Field(
        default=100, ge=0, description="How many of them come before the views start to predict one another."
    )
    batch_size: shared.BatchSize = 256
    lr: shared.Rate = 1e-4

    def fit(self, task: Task, context: Context) -> Clustering:
        schedule = self.model_dump(include={"epochs", "batch_size", "lr"})
        network = Network(task.widths, self.hidden, self.code)
        return network.fit(task, context, warmup=self.warmup_epochs, **schedule)

    def predict(self, model: Model, task: Task, context: Context) -> np.ndarray:
        return Network(task.widths, self.hidden, self.code).assign(model, task, context)
