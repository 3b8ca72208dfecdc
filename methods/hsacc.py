"""HSACC: soft codes that share information across views, match their fusion, and predict one another.

The authors have one program for two views and another for more. Both are here.
"""

from collections.abc import Sequence
from itertools import combinations, permutations

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from methods.base import Clustering, Context, Declined, Info, Method, Model, Task
from methods.parts import autoencoders as shared
from methods.parts.mlp import mlp
from methods.parts.soft_codes import SoftCodes, information_loss, soft_predictor
from methods.parts.training import Batch

BANDWIDTHS = tuple(2**15 * 0.1 ** (step - 3) for step in range(6))


def predictors(n_views: int, code: int) -> list[nn.Module]:
    """From one view's code to another's, in the order of `permutations`."""
    if n_views == 2:
        return [soft_predictor(code) for _ in range(2)]
    trunks = [mlp([code, 128, 64]).append(nn.ReLU()) for _ in range(n_views)]
    return [
        nn.Sequential(trunks[source], nn.Linear(64, code)) for source, _ in permutations(range(n_views), 2)
    ]


def discrepancy(codes: Tensor) -> Tensor:
    """The sum over the views of the squared MMD from their weighted fusion."""
    consensus = codes.mean(dim=(0, 1))
    distances = (
        (codes.mean(dim=1) - (consensus if len(codes) == 2 else consensus.detach())).square().sum(dim=1)
    )
    fused = ((-distances).softmax(dim=0)[:, None, None] * codes).sum(dim=0)

    def kernel(left: Tensor, right: Tensor) -> Tensor:
        # Every exponent is within 0.01 of 0, so two terms of its series do. The leading 1 cancels in the
        # MMD, and would swamp the rest in float32.
        squares = left.square().sum(dim=1, keepdim=True) + right.square().sum(dim=1) - 2 * left @ right.T
        linear, quadratic = (sum(width**-power for width in BANDWIDTHS) for power in (1, 2))
        return quadratic / 2 * squares.square().mean() - linear * squares.mean()

    own = sum(kernel(code, code) - 2 * kernel(code, fused) for code in codes)
    return own + len(codes) * kernel(fused, fused)


class Network(SoftCodes):
    def __init__(self, widths: Sequence[int], hidden: Sequence[int], code: int) -> None:
        super().__init__(widths, hidden, code)
        self.routes = [(source, target) for source, target in permutations(range(len(widths)), 2)]
        self.predictors = nn.ModuleList(predictors(len(widths), code))

    def loss(self, batch: Batch, predict: bool) -> Tensor:
        codes, n_views = self.codes(batch), len(batch)
        reconstruction = self.autoencoders.reconstruction(batch, codes)
        with torch.autocast(codes.device.type, enabled=False):
            information = torch.stack([information_loss(*pair) for pair in combinations(codes, 2)]).mean()
            alignment = discrepancy(codes)
        prediction = self.prediction_error(codes) if predict else 0
        if n_views == 2:
            return 0.1 * reconstruction + 10 * information + alignment + 0.1 * prediction
        per_view = 0.1 * reconstruction + 5 * alignment + 0.1 * prediction / (n_views - 1)
        return per_view / n_views + 10 * information


class Hsacc(Method):
    """Autoencoders whose soft codes are aligned across the views, then k-means on the joined codes."""

    info = Info(
        name="hsacc",
        source="Ding et al., NeurIPS 2025",
        min_views=2,
        inductive=True,
        takes_absent_views=True,
        departures=(
            "The last epoch is scored; the authors' code keeps the best epoch by labels.",
            "One setting for all data; the authors set the seed, and for some data the code's width, "
            "the kernel and the loss weights.",
            "A view goes to [0, 1] after the run's own scaling; the authors start from the raw view, "
            "as `--scaling none` does, and leave some data sets raw.",
            "Every full batch is used; the authors' code drops the last batch even when it is full.",
            "New rows take the nearest k-means centre.",
        ),
    )
    quick = {"hidden": (128,), "epochs": 8, "warmup_epochs": 6, "batch_size": 64, "lr": 1e-2}
    search_space = {"code": (40, 128), "lr": (1e-4, 1e-3)}

    hidden: shared.Hidden = (1024, 1024, 1024)
    code: shared.Code = 40
    epochs: int | None = Field(
        default=None, ge=1, description="Passes over the rows. By default 500 for two views, 200 for more."
    )
    warmup_epochs: int | None = Field(
        default=None,
        ge=0,
        description="How many of them come before the views start to predict one another. "
        "By default 100 for two views, 50 for more.",
    )
    batch_size: shared.BatchSize = 256
    lr: shared.Rate = 1e-4

    def fit(self, task: Task, context: Context) -> Clustering:
        usual_epochs, usual_warmup = (500, 100) if len(task.views) == 2 else (200, 50)
        return Network(task.widths, self.hidden, self.code).fit(
            task,
            context,
            epochs=self.epochs or usual_epochs,
            warmup=usual_warmup if self.warmup_epochs is None else self.warmup_epochs,
            batch_size=self.batch_size,
            lr=self.lr,
        )

    def predict(self, model: Model, task: Task, context: Context) -> np.ndarray:
        network = Network(task.widths, self.hidden, self.code)
        if not any(name.startswith("network.predictors.") for name in model):
            if not task.present.all():
                raise Declined("this model was stored without the predictors of absent views; fit it again")
            del network.predictors
        return network.assign(model, task, context)
