"""Fit the coefficients of concord's vote and of the estimate of k, and rate both on left-out families.

    python -m bench.calibration DATA_DIR CACHE_DIR

The cache holds each problem's candidates and evidence. Delete it after changing either.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Memory
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.metrics import adjusted_rand_score
from tqdm import tqdm

from bench.calibration.problems import Problem, blobs, derive, narrow_blobs
from bench.calibration.sources import sources
from methods import cluster_count
from methods.base import Context, Task
from methods.concord import Concord, vote
from methods.concord.partitions import overlap
from methods.concord.sample import Sample
from methods.parts.scaling_rules import fit_scaling
from methods.view import View

PROBLEMS_A_FAMILY = 8
WHOLE_SET_ROWS, WHOLE_SET_WEIGHT = 2100, 3
ACC_TOLERANCE, ARI_TOLERANCE, K_TOLERANCE = 3, 0.05, 0.1
"""A choice that is this much worse than another should have 1 / e of its weight. K's is in log k."""
PENALTY = 0.003


def problems(folder: Path) -> Iterator[tuple[Problem, bool]]:
    """Each with whether it is a whole set."""
    rng, families = np.random.default_rng(0), dict[str, list[Problem]]()
    for _, source in sources(folder):
        families.setdefault(source.family, []).append(source)
        yield source.take(rng.permutation(len(source.classes))[:WHOLE_SET_ROWS]), True
    for number in range(PROBLEMS_A_FAMILY):
        for make in (blobs, narrow_blobs, narrow_blobs):
            yield make(rng), False
        for members in families.values():
            yield derive(members[number % len(members)], rng), False


def measured(problem: Problem) -> dict[str, Any]:
    """The evidence on each candidate and each k, and the weights that the labels would give them."""
    views = [View.of(view) for view in problem.views]
    views = [view.scaled(fit_scaling(rule, view)) for view, rule in zip(views, problem.scalings)]
    task, method = Task(views, problem.k), Concord()
    ballot = method.ballot(task, Sample.of(task, method.components, method.neighbours, 0), Context())
    accs = np.array([100 * overlap(problem.classes, one.labels, problem.k) for one in ballot.candidates])

    cuts = cluster_count.Cuts(task, 0)
    partitions = {k: cuts.labels(k) for k in cuts.counts()}
    counts = np.array(list(partitions))
    aris = np.array([adjusted_rand_score(problem.classes[cuts.rows], one) for one in partitions.values()])
    return {
        "classes": problem.classes,
        "ballot": ballot,
        "accs": accs,
        "counts": counts,
        "aris": aris,
        "vote_evidence": ballot.evidence,
        "vote_wanted": softmax(accs / ACC_TOLERANCE),
        "count_evidence": np.array([cuts.evidence(labels, k) for k, labels in partitions.items()]),
        "count_wanted": softmax(aris / ARI_TOLERANCE - np.abs(np.log(counts / problem.k)) / K_TOLERANCE),
    }


def studied(folder: Path) -> pd.DataFrame:
    return pd.DataFrame(
        {"family": problem.family, "whole": whole, **measured(problem)}
        for problem, whole in tqdm(problems(folder))
    )


def fitted(study: pd.DataFrame, choice: str) -> np.ndarray:
    """The coefficients whose softmax of the evidence is nearest, in cross-entropy, to the wanted weights."""
    evidence = [rows - rows.mean(axis=0) for rows in study[f"{choice}_evidence"]]
    spread, shares = np.vstack(evidence).std(axis=0), np.where(study["whole"], WHOLE_SET_WEIGHT, 1.0)

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = PENALTY * scaled @ scaled, 2 * PENALTY * scaled
        for rows, target, share in zip(evidence, study[f"{choice}_wanted"], shares / shares.sum()):
            logs = log_softmax(rows @ (scaled / spread))
            value -= share * target @ logs
            slope += share * (np.exp(logs) - target) @ rows / spread
        return value, slope

    return minimize(loss, np.zeros(len(spread)), jac=True).x / spread


def ratings(problem: Any, of_vote: np.ndarray, of_count: np.ndarray) -> dict[str, float]:
    ballot, k = problem.ballot, problem.ballot.k
    weights = ballot.weights(of_vote)
    leader, shares = ballot.outcome(weights)
    labels = shares.argmax(axis=1)
    shown = [labels, *ballot.alternatives(weights, leader, labels, 2)]
    accs = [100 * overlap(problem.classes, one, k) for one in shown]
    unweighted = ballot.outcome(np.ones(len(weights)))[1].argmax(axis=1)
    chosen = (problem.count_evidence @ of_count).argmax()
    return {
        "vote": accs[0],
        "vote with equal weights": 100 * overlap(problem.classes, unweighted, k),
        "heaviest candidate": problem.accs[weights.argmax()],
        "best of the vote and two alternatives": max(accs),
        "best candidate": problem.accs.max(),
        "k within one or a fifth": 100 * (abs(problem.counts[chosen] - k) <= max(1, k / 5)),
        "ARI of the cut at the estimate": 100 * problem.aris[chosen],
        "ARI of the cut at the true k": 100 * problem.aris[np.abs(problem.counts - k).argmin()],
    }


def left_out(study: pd.DataFrame) -> Iterator[dict[str, float]]:
    for family, own in study.groupby("family"):
        coefficients = [fitted(study[study["family"] != family], choice) for choice in ("vote", "count")]
        for problem in own.itertuples():
            yield {"whole": problem.whole, **ratings(problem, *coefficients)}


if __name__ == "__main__":
    study = Memory(sys.argv[2], verbose=0).cache(studied)(Path(sys.argv[1]))
    print(study["whole"].value_counts())
    print(pd.DataFrame(left_out(study)).groupby("whole").agg(["mean", "median"]).T.round(1))
    for choice, names in (("vote", vote.COEFFICIENTS), ("count", cluster_count.COEFFICIENTS)):
        print(dict(zip(names, fitted(study, choice).round(2).tolist())))
