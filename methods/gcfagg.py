"""GCFAgg: rows attend to similar rows for a consensus, and each view's contrast with it spares those rows."""

from collections.abc import Sequence

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from methods.base import Clustering, Context, Info, Method, Model, Task
from methods.parts import autoencoders as shared
from methods.parts.contrast import pooled_contrast, unit
from methods.parts.linear import Linear
from methods.parts.mlp import mlp
from methods.parts.readout import assign_rows, by_kmeans
from methods.parts.snapshots import kmeans_labels
from methods.parts.training import Batch, adam

FEATURE_WIDTH, FEED_FORWARD_WIDTH, DROPOUT = 128, 256, 0.1


class Aggregation(nn.Module):
    """A transformer layer with one head, whose tokens are the rows of a batch."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.queries_keys_values, self.output = Linear(width, 3 * width), Linear(width, width)
        nn.init.xavier_uniform_(self.queries_keys_values.weight)
        nn.init.zeros_(self.queries_keys_values.bias)
        nn.init.zeros_(self.output.bias)
        self.feed_forward = mlp(
            [width, FEED_FORWARD_WIDTH, width], lambda _: [nn.ReLU(), nn.Dropout(DROPOUT)]
        )
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The new rows, and the structure S: how much each row attends to each."""
        # One norm serves before and after the attention, as in the authors' code.
        queries, keys, values = self.queries_keys_values(self.first_norm(rows)).chunk(3, dim=1)
        structure = self.dropout((queries @ keys.T / rows.shape[1] ** 0.5).softmax(dim=1))
        rows = self.first_norm(rows + self.dropout(self.output(structure @ values)))
        return self.second_norm(rows + self.dropout(self.feed_forward(rows))), structure


class Network(nn.Module):
    def __init__(self, widths: Sequence[int], hidden: Sequence[int], code: int) -> None:
        super().__init__()
        self.autoencoders = shared.Autoencoders(widths, hidden, code)
        self.view_head = Linear(code, FEATURE_WIDTH)
        self.consensus_head = Linear(code * len(widths), FEATURE_WIDTH)
        self.aggregation = Aggregation(code * len(widths))

    def consensus(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        rows, structure = self.aggregation(torch.hstack(codes.unbind()))
        return unit(self.consensus_head(rows)), structure

    def forward(self, batch: Batch) -> Tensor:
        return self.consensus(self.autoencoders.encode(batch))[0]

    def loss(self, batch: Batch, temperature: float) -> Tensor:
        codes = self.autoencoders.encode(batch)
        consensus, structure = self.consensus(codes)
        # Two different rows' similarity counts 1 - S times, in and across both lists.
        weights = (1 - structure).fill_diagonal_(1).repeat(2, 2)
        views = unit(self.view_head(codes))
        contrast = sum(pooled_contrast(view, consensus, temperature, weights) for view in views)
        return self.autoencoders.reconstruction(batch, codes) + contrast


class GcfAgg(Method):
    """Autoencoders, then contrast of each view with a consensus across rows, then k-means on that."""

    info = Info(
        name="gcfagg",
        source="Yan et al., CVPR 2023",
        min_views=2,
        inductive=True,
        batch_dependent=True,
        departures=(
            "It follows the authors' code, with their patch to PyTorch's transformer layer; it has not been "
            "checked against the paper's equations.",
            "100 contrastive epochs and columns scaled to [0, 1] for all data; the authors set the epochs "
            "(10 to 200) and the seed for each data set.",
            "Rows attend to a batch in shuffled order, where the authors' scoring keeps the file's order.",
            "New rows take the nearest k-means centre.",
        ),
    )
    quick = {
        "hidden": (128,),
        "code": 32,
        "pretrain_epochs": 3,
        "epochs": 8,
        "batch_size": 128,
        "lr": 3e-3,
        "restarts": 5,
    }
    search_space = {"epochs": (50, 100, 200), "temperature": (0.5, 1.0)}
    later_settings = ("epochs", "temperature", "restarts")

    hidden: shared.Hidden = (500, 500, 2000)
    code: shared.Code = 512
    pretrain_epochs: shared.PretrainEpochs = 200
    epochs: shared.ContrastEpochs = 100
    batch_size: int = Field(
        default=256, ge=2, description="Rows that attend to each other, in fitting and in prediction."
    )
    lr: shared.Rate = 3e-4
    temperature: shared.Temperature = 0.5
    restarts: shared.Restarts = 100

    def memory_needed(self, task: Task) -> int:
        # The attention has 4 width² weights, each with a gradient and Adam's two moments.
        return 64 * (self.code * len(task.views)) ** 2

    def fit(self, task: Task, context: Context) -> Clustering:
        data, scalings = shared.unit_views(task, context, chunk_rows=self.batch_size)
        network = Network(task.widths, self.hidden, self.code).to(context.device)
        shared.pretrain_then_contrast(
            network.autoencoders,
            lambda batch: network.loss(batch, self.temperature),
            adam(network.parameters(), self.lr),
            data,
            context,
            kmeans_labels(network, data, task.n_clusters, context.seed),
            **self.model_dump(include={"pretrain_epochs", "epochs", "batch_size"}),
        )
        return by_kmeans(network, data, scalings, task.n_clusters, context.seed, self.restarts)

    def predict(self, model: Model, task: Task, context: Context) -> np.ndarray:
        network = Network(task.widths, self.hidden, self.code)
        return assign_rows(network, model, task, context, chunk_rows=self.batch_size)
