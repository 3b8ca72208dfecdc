"""Fit the coefficients of concord's vote, and measure its regret on families of data that the fit left out.

    python -m tests.benchmarks.choice DATA_DIR CACHE_DIR

The cache holds each problem's candidates and evidence. Delete it after changing either.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from tqdm import tqdm

from methods.base import Context, Task
from methods.concord import Concord
from methods.concord.judge import choose
from methods.concord.partitions import overlap
from methods.concord.sample import Sample
from methods.concord.vote import COEFFICIENTS, Ballot
from methods.parts.scaling_rules import fit_scaling
from methods.view import View
from tests.benchmarks.choice.problems import Problem, blobs, derive
from tests.benchmarks.choice.sources import sources

PROBLEMS_A_FAMILY = 24
WHOLE_SET_WEIGHT = 5
TOLERANCE = 3
"""Points of ACC. A candidate this far below another should have 1 / e of its weight."""
PENALTY = 0.003


def problems(folder: Path) -> Iterator[tuple[Problem, bool]]:
    """Each with whether it is a whole set."""
    rng, families = np.random.default_rng(0), {}
    for _, source in sources(folder):
        families.setdefault(source.family, []).append(source)
        yield source.take(rng.permutation(len(source.classes))), True
    for number in range(PROBLEMS_A_FAMILY):
        yield blobs(rng), False
        for members in families.values():
            yield derive(members[number % len(members)], rng), False


def ballot_of(problem: Problem) -> Ballot:
    views = [View.of(view) for view in problem.views]
    task = Task(
        [view.scaled(fit_scaling(rule, view)) for view, rule in zip(views, problem.scalings)], problem.k
    )
    method = Concord()
    return method.ballot(task, Sample.of(task, method.components, method.neighbours, 0), Context())


def studied(folder: Path) -> pd.DataFrame:
    lines = []
    for problem, whole in tqdm(problems(folder)):
        ballot = ballot_of(problem)
        scores = [100 * overlap(problem.classes, one.labels, problem.k) for one in ballot.candidates]
        lines.append((problem.family, whole, problem.classes, ballot, np.array(scores)))
    return pd.DataFrame(lines, columns=["family", "whole", "classes", "ballot", "scores"])


def fitted(study: pd.DataFrame) -> np.ndarray:
    """The coefficients whose weights are nearest, in cross-entropy, to a softmax of the candidates' ACC."""
    evidence = [ballot.evidence - ballot.evidence.mean(axis=0) for ballot in study["ballot"]]
    spread = np.vstack(evidence).std(axis=0)
    wanted = [softmax(scores / TOLERANCE) for scores in study["scores"]]
    shares = np.where(study["whole"], WHOLE_SET_WEIGHT, 1.0)

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = PENALTY * scaled @ scaled, 2 * PENALTY * scaled
        for rows, target, share in zip(evidence, wanted, shares / shares.sum()):
            logs = log_softmax(rows @ (scaled / spread))
            value -= share * target @ logs
            slope += share * (np.exp(logs) - target) @ rows / spread
        return value, slope

    return minimize(loss, np.zeros(len(spread)), jac=True).x / spread


def regrets(study: pd.DataFrame) -> pd.DataFrame:
    """The best candidate's ACC less each rule's."""
    lines = []
    for family, held_out in study.groupby("family"):
        coefficients = fitted(study[study["family"] != family])
        for _, whole, classes, ballot, scores in held_out.itertuples(index=False):
            weights = ballot.weights(coefficients)
            rules = {
                "vote": ballot.outcome(weights)[1],
                "vote, equal weights": ballot.outcome(np.full(len(weights), 1 / len(weights)))[1],
                "heaviest candidate": ballot.candidates[weights.argmax()].labels,
                "highest I / H^p": choose(ballot.candidates, ballot.power).labels,
            }
            for rule, labels in rules.items():
                lines.append((rule, family, whole, scores.max() - 100 * overlap(classes, labels, ballot.k)))
    return pd.DataFrame(lines, columns=["rule", "family", "whole", "regret"])


if __name__ == "__main__":
    study = Memory(sys.argv[2], verbose=0).cache(studied)(Path(sys.argv[1]))
    table = regrets(study)
    print(table.groupby(["whole", "rule"])["regret"].agg(["size", "mean", "max"]).round(1))
    print(table.pivot_table("regret", "family", "rule").round(1))
    print(dict(zip(COEFFICIENTS, fitted(study).round(2).tolist())))
