"""The candidates vote on each row, each with a weight that follows from label-free evidence."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import entr, softmax

from methods.concord.judge import Candidate, choose
from methods.concord.partitions import contingency, one_hot, overlap
from methods.view import nonzero

COEFFICIENTS = {
    "information": 3.48,
    "neighbours kept": 7.08,
    "entropy": 4.15,
    "joined cut": 1.35,
    "endorsed cut": -1.15,
    "neighbours lost": -2.3,
    "equal sizes": -1.01,
    "equal sizes, many clusters": 0.69,
}
"""Fitted by `python -m tests.benchmarks.choice`."""
LEAST_WEIGHT = 0.01
"""Of the greatest. Lighter candidates do not vote, nor do those that lost a cluster."""
NEARLY_EVEN = 0.9
"""The entropy of the vote's cluster sizes, as a share of log k."""
EQUAL_SIZES_BONUS = 0.008
"""Times log k: the more clusters, the less likely that equal sizes fit by chance."""


class Ballot(NamedTuple):
    candidates: Sequence[Candidate]
    evidence: np.ndarray
    """A row a candidate, with the columns of `COEFFICIENTS`."""
    power: float
    k: int

    @classmethod
    def of(
        cls, candidates: Sequence[Candidate], graphs: Mapping[str, sparse.csr_array], power: float, k: int
    ) -> "Ballot":
        """`power` says how clear the data is: see `entropy_power`."""
        lines = []
        for candidate in candidates:
            members = one_hot(candidate.labels, k)
            links = {name: members.T @ (graph @ members) for name, graph in graphs.items()}
            cuts = {name: 1 - np.mean(np.diag(own) / nonzero(own.sum(axis=1))) for name, own in links.items()}
            kept = np.trace(links["views"]) / nonzero(links["views"].sum())
            evidence = {
                "information": power * _log(candidate.information.mean()),
                "neighbours kept": _log(kept),
                "neighbours lost": _log(1 - kept),
                "entropy": np.log(k) * _log(candidate.entropy),
                "joined cut": _log(cuts["joined"]),
                "endorsed cut": _log(cuts["endorsed"]),
                "equal sizes": has_equal_sizes(candidate),
                "equal sizes, many clusters": has_equal_sizes(candidate) * np.log(k),
            }
            lines.append([evidence[name] for name in COEFFICIENTS])
        return cls(candidates, np.array(lines), power, k)

    def weights(self, coefficients: Sequence[float] = tuple(COEFFICIENTS.values())) -> np.ndarray:
        return softmax(self.evidence @ np.array(coefficients))

    def outcome(self, weights: np.ndarray) -> tuple[Candidate, np.ndarray]:
        """The candidate that led, and the labels."""
        counts = np.array([len(np.unique(one.labels)) for one in self.candidates])
        voters = np.flatnonzero(counts == counts.max())
        voters = voters[weights[voters] >= LEAST_WEIGHT * weights[voters].max()]
        leader, labels = consensus([self.candidates[at].labels for at in voters], weights[voters], self.k)
        # Equal sizes can find what no cut of a graph does, and would be outvoted.
        bonus = self.k**EQUAL_SIZES_BONUS
        best = choose(
            [one._replace(prior=bonus ** has_equal_sizes(one)) for one in self.candidates], self.power
        )
        if has_equal_sizes(best) and entr(np.bincount(labels) / len(labels)).sum() > NEARLY_EVEN * np.log(
            self.k
        ):
            return best, best.labels
        return self.candidates[voters[leader]], labels


def consensus(partitions: Sequence[np.ndarray], weights: np.ndarray, k: int) -> tuple[int, np.ndarray]:
    """The partition that is nearest to all, and its labels after two rounds of voting.

    Each partition votes for the clusters that a row's mates in it are in.
    """
    overlaps = np.eye(len(partitions))
    for one, other in combinations(range(len(partitions)), 2):
        overlaps[one, other] = overlaps[other, one] = overlap(partitions[one], partitions[other], k)
    leader = int((overlaps @ weights).argmax())
    labels = start = partitions[leader]
    for _ in range(2):
        votes = np.zeros((len(labels), k), np.float32)
        for partition, weight in zip(partitions, weights):
            table = contingency(partition, labels, k)
            votes += (weight * table / nonzero(table.sum(axis=1, keepdims=True))).astype(np.float32)[
                partition
            ]
        labels = votes.argmax(axis=1)
    # The user asked for k clusters, so one that won no row keeps those it had.
    return leader, np.where(np.isin(start, labels), labels, start)


def has_equal_sizes(candidate: Candidate) -> bool:
    return candidate.name.startswith("balanced")


def _log(value: float) -> float:
    return float(np.log(max(value, 0) + 0.02))
