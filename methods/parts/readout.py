"""From a trained network to its clustering and fitted model, and from that model to new rows' clusters.

The network maps a batch of views to one row of output each: an embedding, or cluster probabilities.
"""

from collections.abc import Iterable

import numpy as np
from torch import Tensor, nn

from methods.base import Clustering, Context, Model, Task
from methods.parts.centres import kmeans, nearest_centre
from methods.parts.memberships import read_out
from methods.parts.scalings import rescale
from methods.parts.training import INFERENCE_ROWS, DeviceViews, infer, restore, weights_of

TRAINING_ONLY = ("decoders", "predictors")
"""Modules of these names take no part in prediction, and hold half of the weights."""


def by_kmeans(
    network: nn.Module, data: DeviceViews, scalings: Model, n_clusters: int, seed: int, restarts: int = 10
) -> Clustering:
    embedding = infer(_for_prediction(network), data)
    centres = kmeans(embedding, n_clusters, seed, restarts)[1]
    model = {**weights_of(network), **scalings, "centres": centres}
    return Clustering(nearest_centre(embedding, centres), model, embedding)


def by_probabilities(network: nn.Module, data: DeviceViews, scalings: Model) -> Clustering:
    chunks = map(_for_prediction(network), data.in_order())
    return read_out(chunks, len(data), {**weights_of(network), **scalings})


def assign_rows(
    network: nn.Module, model: Model, task: Task, context: Context, chunk_rows: int = INFERENCE_ROWS
) -> np.ndarray:
    """The nearest of the centres that `by_kmeans` kept."""
    data = _restored(network, model, task, context, chunk_rows)
    return nearest_centre(infer(network, data), model["centres"])


def probabilities_of(network: nn.Module, model: Model, task: Task, context: Context) -> Iterable[Tensor]:
    return map(network, _restored(network, model, task, context, INFERENCE_ROWS).in_order())


def _restored(network: nn.Module, model: Model, task: Task, context: Context, chunk_rows: int) -> DeviceViews:
    """Load the model into a fresh network of the shape that was trained, and scale the rows for it."""
    restore(_for_prediction(network), model, context)
    return DeviceViews(rescale(task.views, model), context, chunk_rows)


def _for_prediction(network: nn.Module) -> nn.Module:
    for module in list(network.modules()):
        for name in TRAINING_ONLY:
            if hasattr(module, name):
                delattr(module, name)
    return network.eval()
