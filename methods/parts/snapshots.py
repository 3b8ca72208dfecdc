"""A network's clusters in the middle of training, as functions for `Context.epochs` and `snapshot`."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor, nn

from methods.context import Labels
from methods.parts.centres import kmeans
from methods.parts.training import Batch, DeviceViews, infer

SNAPSHOT_RESTARTS = 3


@contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    """No dropout, no gradient, and batch norm that keeps its statistics. Training goes on as before."""
    modes = {module: module.training for module in network.modules()}
    network.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for module, training in modes.items():
            module.training = training


def rough_kmeans(embedding: np.ndarray, n_clusters: int, seed: int) -> np.ndarray:
    with warnings.catch_warnings():
        # Early in training, rows may have fewer distinct codes than there are clusters.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return kmeans(embedding, n_clusters, seed, SNAPSHOT_RESTARTS)[0]


def kmeans_labels(
    network: nn.Module,
    data: DeviceViews,
    n_clusters: int,
    seed: int,
    embed: Callable[[Batch], Tensor] | None = None,
) -> Labels:
    """k-means on the network's output, or on that of its method `embed`."""

    def labels() -> np.ndarray:
        with evaluating(network):
            return rough_kmeans(infer(embed or network, data), n_clusters, seed)

    return labels


def head_labels(network: nn.Module, probabilities: Callable[[], Iterable[Tensor]]) -> Labels:
    """Each row's likeliest cluster. `probabilities()` gives rows x clusters, a chunk of rows at a time."""

    def labels() -> np.ndarray:
        with evaluating(network):
            return torch.cat([chunk.argmax(dim=1) for chunk in probabilities()]).cpu().numpy()

    return labels
