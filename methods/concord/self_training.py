"""Self-training: a discriminant is refitted, round after round, to its own soft labels."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from methods.concord.discriminant import Discriminant
from methods.concord.partitions import one_hot


def self_train(
    discriminant: Discriminant, members: np.ndarray, rounds: int, confidence: float, balanced: bool = False
) -> np.ndarray:
    for _ in range(rounds):
        members = soften(discriminant.scores(members), confidence)
        members = equalise(members) if balanced else members
    return members


def soften(scores: np.ndarray, confidence: float) -> np.ndarray:
    """A softmax at the temperature that makes the mean top probability `confidence`.

    No fixed temperature would do: one that loosens distinct clusters melts overlapping ones.
    """
    gaps = scores - scores.max(axis=1, keepdims=True)

    def weights(rows: np.ndarray, log_sharpness: float) -> np.ndarray:
        # The floor keeps out subnormal numbers, which are slow.
        return np.exp(np.maximum(rows * np.float32(np.exp(log_sharpness)), -30))

    low, high = -10.0, 5.0
    for _ in range(12):
        middle = (low + high) / 2
        # The rows are in random order, so the first few stand for all.
        too_sharp = np.mean(1 / weights(gaps[:600], middle).sum(axis=1)) > confidence
        low, high = (low, middle) if too_sharp else (middle, high)
    soft = weights(gaps, middle)
    return soft / soft.sum(axis=1, keepdims=True)


def equalise(members: np.ndarray) -> np.ndarray:
    """Ten Sinkhorn steps toward clusters of one size."""
    n, k = members.shape
    boost = np.ones(k, np.float32)
    for _ in range(10):
        boost = n / k / (members.T @ (1 / (members @ boost)))
    boosted = members * boost
    return boosted / boosted.sum(axis=1, keepdims=True)


def move_smallest_cluster(discriminant: Discriminant, labels: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Give its rows to their next best clusters, and its number to half of the largest."""
    smallest, largest = np.argsort(np.bincount(labels, minlength=k), kind="stable")[[0, -1]]
    scores = discriminant.scores(one_hot(labels, k))
    scores[:, smallest] = -np.inf
    moved = np.where(labels == smallest, scores.argmax(axis=1), labels)
    inside = np.flatnonzero(labels == largest)
    rows = discriminant.rows[inside]
    side = randomized_svd(rows - rows.mean(axis=0), 1, random_state=seed)[0][:, 0]
    moved[inside[side > 0]] = smallest
    return moved
