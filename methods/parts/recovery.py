"""Networks that learn from the rows that have every view, and then recover the codes of absent views."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from methods.base import Clustering, Context, Declined, Model, Task, Views
from methods.parts.centres import kmeans, nearest_centre
from methods.parts.snapshots import evaluating, rough_kmeans
from methods.parts.training import INFERENCE_ROWS, DeviceViews, restore, weights_of


class Recovering(nn.Module):
    """`forward(batch, present)` embeds rows, whatever their absent views hold. `present` is views x rows."""

    training_only: ClassVar[tuple[str, ...]]
    """The submodules that a fitted model leaves out."""

    def cluster(self, task: Task, context: Context) -> Clustering:
        """k-means on the embedding of every row. This ends training."""
        self._drop_training_only()
        embedding = self._embed(task, context)
        centres = kmeans(embedding, task.n_clusters, context.seed)[1]
        model = {**weights_of(self), "centres": centres}
        return Clustering(nearest_centre(embedding, centres), model, embedding)

    def labels(self, task: Task, context: Context) -> np.ndarray:
        """For a snapshot."""
        return rough_kmeans(self._embed(task, context), task.n_clusters, context.seed)

    def assign(self, model: Model, task: Task, context: Context) -> np.ndarray:
        """For a fresh network, of the shape that was trained."""
        self._drop_training_only()
        restore(self, model, context)
        return nearest_centre(self._embed(task, context), model["centres"])

    def _drop_training_only(self) -> None:
        for name in self.training_only:
            self.set_submodule(name, nn.Identity())

    def _embed(self, task: Task, context: Context) -> np.ndarray:
        data = DeviceViews(task.views, context)
        masks = torch.tensor(task.present, device=data.device).T.split(INFERENCE_ROWS, dim=1)
        with evaluating(self):
            return np.concatenate([self(*chunk).cpu().numpy() for chunk in zip(data.in_order(), masks)])


def whole_rows(task: Task) -> Views:
    """The rows to train on."""
    rows, least = np.flatnonzero(task.present.all(axis=1)), max(task.n_clusters, 2)
    if len(rows) < least:
        raise Declined(f"learns from the rows that have every view: needs {least}, got {len(rows)}")
    return task.take(rows).views


def mean_of_present(codes: Tensor | Sequence[Tensor], present: Tensor) -> Tensor:
    """Each row's mean over the views that it has, or zeros. `codes` is views x rows x width."""
    kept = torch.stack(list(codes)).where(present[..., None], 0)
    return kept.sum(dim=0) / present.sum(dim=0).clamp_min(1)[:, None]
