"""How much of a clustering each view can reproduce by itself."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import entr

from methods.concord.diffusion import neighbour_graph
from methods.concord.discriminant import Discriminant
from methods.concord.partitions import contingency, linkage, mutual_information, one_hot


class Candidate(NamedTuple):
    name: str
    labels: np.ndarray
    information: np.ndarray
    """What each view alone tells of a row's label, in nats."""
    entropy: float
    prior: float = 1

    def score(self, power: float) -> float:
        return float(self.prior * self.information.mean() / self.entropy**power) if self.entropy else 0


class Judge:
    """A view speaks only of the rows that it has: those that are not zero in it."""

    def __init__(
        self,
        points: Sequence[np.ndarray],
        k: int,
        neighbours: int,
        ridge: float,
        graphs: Sequence[sparse.csr_array] = (),
    ) -> None:
        self.k = k
        self.graphs = graphs or [neighbour_graph(view, neighbours) for view in points]
        self.held = [view.any(axis=1) | ~view.any() for view in points]
        self.discriminants = [Discriminant(view[rows], ridge) for view, rows in zip(points, self.held)]

    def __call__(self, name: str, labels: np.ndarray, prior: float = 1) -> Candidate:
        """Each view has two witnesses: the label of a row's neighbour, and a linear guess."""
        members, told = one_hot(labels, self.k), []
        for graph, rows, view in zip(self.graphs, self.held, self.discriminants):
            guesses = view.scores(members[rows]).argmax(axis=1)
            tables = linkage(graph, labels, self.k), contingency(labels[rows], guesses, self.k)
            told.append(sum(map(mutual_information, tables)))
        entropy = entr(np.bincount(labels) / len(labels)).sum()
        return Candidate(name, labels, np.array(told) / 2, entropy, prior)


def entropy_power(starts: Sequence[Candidate]) -> float:
    """The largest share of a start's entropy that the views reproduce.

    Information alone rewards cutting a large class in two, and information over entropy rewards
    clusters of a few outliers. The first is the danger in clear data, the second in noisy data.
    """
    return max(start.score(1) for start in starts)


def choose(candidates: Sequence[Candidate], power: float) -> Candidate:
    return max(candidates, key=lambda candidate: candidate.score(power))
