"""The candidates vote on each row, each with a weight that follows from label-free evidence."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import entr, softmax

from methods.concord.judge import Candidate, choose
from methods.concord.partitions import conductance, contingency, linkage, one_hot, overlap
from methods.view import nonzero

COEFFICIENTS = {
    "information": 1.78,
    "neighbours kept": 7.25,
    "neighbours lost": -1.56,
    "entropy": 3.83,
    "joined cut": 1.61,
    "endorsed cut": -0.96,
    "equal sizes": -0.95,
    "equal sizes, many clusters": 0.61,
}
"""Fitted to labelled data by `python -m bench.calibration`."""
LEAST_WEIGHT = 0.01
"""Of the greatest. Lighter candidates do not vote, nor do those that lost a cluster."""
NEARLY_EVEN = 0.9
"""The entropy of the vote's cluster sizes, as a share of log k."""
EQUAL_SIZES_BONUS = 0.008
"""Times log k: the more clusters, the less likely that equal sizes fit by chance."""
MOST_OVERLAP = 0.9
LEAST_SUPPORT = 0.6
"""What an alternative's best view must tell of it, as a share of what the leader's best view tells."""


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
            links = {name: linkage(graph, candidate.labels, k) for name, graph in graphs.items()}
            kept = np.trace(links["views"]) / nonzero(links["views"].sum())
            evidence = {
                "information": power * _log(candidate.information.mean()),
                "neighbours kept": _log(kept),
                # Where nearly all are kept, only the few that are lost tell the candidates apart.
                "neighbours lost": _log(1 - kept),
                "entropy": np.log(k) * _log(candidate.entropy),
                # These two have opposite signs: a good cut improves once noisy columns are turned down.
                "joined cut": _log(conductance(links["joined"])),
                "endorsed cut": _log(conductance(links["endorsed"])),
                "equal sizes": has_equal_sizes(candidate),
                "equal sizes, many clusters": has_equal_sizes(candidate) * np.log(k),
            }
            lines.append([evidence[name] for name in COEFFICIENTS])
        return cls(candidates, np.array(lines), power, k)

    def weights(self, coefficients: Sequence[float] = tuple(COEFFICIENTS.values())) -> np.ndarray:
        return softmax(self.evidence @ np.array(coefficients))

    def outcome(self, weights: np.ndarray) -> tuple[Candidate, np.ndarray]:
        """The candidate that led, and each row's shares of the vote, n x k."""
        counts = np.array([len(np.unique(one.labels)) for one in self.candidates])
        whole = counts == counts.max()
        voters = np.flatnonzero(whole & (weights >= LEAST_WEIGHT * weights[whole].max())).tolist()
        partitions = [self.candidates[at].labels for at in voters]
        first, labels = consensus(partitions, weights[voters], self.k)
        leader = self.candidates[voters[first]]

        # Equal sizes can find what no cut of a graph does, and would be outvoted.
        bonus = self.k**EQUAL_SIZES_BONUS
        best = choose(
            [one._replace(prior=bonus ** has_equal_sizes(one)) for one in self.candidates], self.power
        )
        entropy = entr(np.bincount(labels) / len(labels)).sum()
        if has_equal_sizes(best) and entropy > NEARLY_EVEN * np.log(self.k):
            leader, labels = best, best.labels
            voters = [at for at, one in enumerate(self.candidates) if has_equal_sizes(one)]

        shares = votes([self.candidates[at].labels for at in voters], weights[voters], labels, self.k)
        # A row that was placed against its votes stays there, but is doubtful.
        against = shares.argmax(axis=1) != labels
        shares[against] = (shares[against] + one_hot(labels[against], self.k)) / 2
        return leader, shares

    def alternatives(
        self, weights: np.ndarray, leader: Candidate, labels: np.ndarray, count: int
    ) -> list[np.ndarray]:
        """Candidates that some view supports, in turn by their weight and by how many rows they move."""
        support = np.array([one.information.max() for one in self.candidates])
        merits = weights * (support >= LEAST_SUPPORT * leader.information.max())
        shown, nearest = [labels], np.zeros(len(weights))
        for _ in range(count):
            overlaps = [overlap(one.labels, shown[-1], self.k) for one in self.candidates]
            nearest = np.maximum(nearest, overlaps)
            scores = merits * np.square(1 - nearest) * (nearest < MOST_OVERLAP)
            if not scores.any():
                break
            shown.append(self.candidates[scores.argmax()].labels)
        return shown[1:]


def consensus(partitions: Sequence[np.ndarray], weights: np.ndarray, k: int) -> tuple[int, np.ndarray]:
    """The partition that is nearest to all, and its labels after two rounds of voting."""
    overlaps = np.eye(len(partitions))
    for one, other in combinations(range(len(partitions)), 2):
        overlaps[one, other] = overlaps[other, one] = overlap(partitions[one], partitions[other], k)
    leader = int((overlaps @ weights).argmax())
    labels = start = partitions[leader]
    for _ in range(2):
        labels = votes(partitions, weights, labels, k).argmax(axis=1)
    # The user asked for k clusters, so one that won no row keeps those it had.
    return leader, np.where(np.isin(start, labels), labels, start)


def votes(partitions: Sequence[np.ndarray], weights: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """Each partition looks at the rows that it groups with a row, and votes for the labels that they have."""
    shares = np.zeros((len(labels), k), np.float32)
    for partition, weight in zip(partitions, weights / weights.sum()):
        table = contingency(partition, labels, k)
        shares += (weight * table / nonzero(table.sum(axis=1, keepdims=True))).astype(np.float32)[partition]
    return shares


def has_equal_sizes(candidate: Candidate) -> bool:
    return candidate.name.startswith("balanced")


def _log(value: float) -> float:
    return float(np.log(max(value, 0) + 0.02))
