"""Methods whose network gives each row a probability for every cluster."""

from abc import abstractmethod
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from methods.base import EMBEDDING_CELLS, Clustering, Context, Method, Model, Task


class SoftMethod(Method):
    """A row goes to its likeliest cluster."""

    @abstractmethod
    def probabilities(self, model: Model, task: Task, context: Context) -> Iterable[Tensor]:
        """Rows x clusters, a chunk of rows at a time."""

    def predict(self, model: Model, task: Task, context: Context) -> np.ndarray:
        return read_out(self.probabilities(model, task, context), task.n_samples, model).labels

    @torch.no_grad()
    def memberships(self, model: Model, task: Task, context: Context) -> np.ndarray | None:
        return np.concatenate([chunk.cpu().numpy() for chunk in self.probabilities(model, task, context)])


@torch.no_grad()
def read_out(chunks: Iterable[Tensor], n_rows: int, model: Model) -> Clustering:
    """From probabilities, a chunk of rows at a time. If they are few, they are kept as the embedding."""
    labels, confidence, kept = np.empty(n_rows, np.int64), np.empty(n_rows, np.float32), []
    start = 0
    for chunk in chunks:
        shares, rows = chunk.cpu().numpy(), slice(start, start + len(chunk))
        labels[rows], confidence[rows] = shares.argmax(axis=1), shares.max(axis=1)
        start = rows.stop
        if n_rows * shares.shape[1] <= EMBEDDING_CELLS:
            kept.append(shares)
    return Clustering(labels, model, np.concatenate(kept) if kept else None, confidence=confidence)
