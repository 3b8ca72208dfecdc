"""Concord: propose several clusterings, and keep the one that each view alone can best reproduce."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from typing import NamedTuple

import numpy as np
from pydantic import Field
from scipy import sparse
from scipy.special import entr, rel_entr
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from methods.base import Clustering, Context, Info, Method, Model, Task, Views
from methods.concord import kernel_ridge
from methods.concord.diffusion import neighbour_graph, slow_modes
from methods.concord.directions import Directions, principal_axes
from methods.concord.discriminant import Discriminant, whitened
from methods.concord.screening import screen
from methods.parts.centres import kmeans

ROWS_PER_CLUSTER = 15
BLOCK_ROWS = 1024
EQUAL_SIZES_BONUS = 1.02
"""A prior: clusters of one size are believed when they cost next to no agreement."""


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
    """How much of a clustering each view can reproduce by itself."""

    def __init__(self, points: Sequence[np.ndarray], k: int, neighbours: int, ridge: float) -> None:
        self.k = k
        self.graphs = [neighbour_graph(view, neighbours) for view in points]
        self.discriminants = [Discriminant(view, ridge) for view in points]

    def __call__(self, name: str, labels: np.ndarray, prior: float = 1) -> Candidate:
        """Each view has two witnesses: the label of a row's neighbour, and a linear guess."""
        members = _one_hot(labels, self.k)
        neighbours = [graph @ members for graph in self.graphs]
        guesses = [_one_hot(view.scores(members).argmax(axis=1), self.k) for view in self.discriminants]
        told = [[_information(members.T @ said) for said in witness] for witness in (neighbours, guesses)]
        entropy = entr(np.bincount(labels) / len(labels)).sum()
        return Candidate(name, labels, np.mean(told, axis=0), entropy, prior)


class Concord(Method):
    """Diffusion starts, discriminant self-training, and a label-free choice among their results."""

    info = Info(name="concord", source="This project", inductive=True)
    quick = {"starts": 2, "rounds": 6, "swaps": 1, "max_rows": 2000}
    search_space = {"neighbours": [5, 10, 20], "components": [64, 256], "ridge": [0.3, 1.0, 3.0]}

    components: int = Field(default=256, ge=1, description="Principal directions kept of each view.")
    neighbours: int = Field(default=10, ge=1, description="Nearest neighbours of a row in each graph.")
    starts: int = Field(
        default=4, ge=1, le=8, description="Diffusion starts, after 2, 4, 8, ... steps of the random walk."
    )
    rounds: int = Field(default=12, ge=1, description="Rounds of one spell of self-training.")
    swaps: int = Field(
        default=4, ge=0, description="Times that the smallest cluster is moved into the largest."
    )
    confidence: float = Field(
        default=0.87, gt=0, lt=1, description="Mean top probability; it sets self-training's temperature."
    )
    ridge: float = Field(
        default=1.0, ge=0.01, description="Added to a discriminant's covariance, in mean eigenvalues."
    )
    max_rows: int = Field(
        default=8000,
        ge=2,
        description="Rows that are clustered, or 15 a cluster if that is more; the rest are classified.",
    )

    def fit(self, task: Task, context: Context) -> Clustering:
        k = task.n_clusters
        sample = task.take(
            context.rng.permutation(task.n_samples)[: max(self.max_rows, ROWS_PER_CLUSTER * k)]
        )
        directions = [Directions.fit(view, self.components, context.seed) for view in sample.views]
        points = [project(view) for project, view in zip(directions, sample.views)]
        stand_ins = screen(sample, dict(enumerate(points)), context.seed)
        used = [position for position, stand_in in enumerate(stand_ins) if stand_in == position]
        points = [points[position] for position in used]
        joined = _side_by_side(points)

        judge = Judge(points, k, self.neighbours, self.ridge)
        graph = sum(self.graphs(points, judge, context.seed))
        candidates = list(self.first_guesses(graph, joined, judge, context))
        power = entropy_power(candidates)
        candidates += self.refinements(choose(candidates, power).labels, joined, judge, context)
        best = choose(candidates, power)

        model = {"views": np.array(used), **kernel_ridge.fit(joined, _one_hot(best.labels, k))}
        for position in used:
            model |= {f"{position}.{name}": array for name, array in vars(directions[position]).items()}
        details = {
            "view_reliance": _reliance(task.views, stand_ins, dict(zip(used, best.information)), context),
            "chosen": best.name,
            "scores": {candidate.name: round(candidate.score(power), 4) for candidate in candidates},
        }
        # A block at a time: the memberships of a million rows need not fit in memory.
        blocks = [(block.argmax(axis=1), block.max(axis=1)) for block in memberships(model, task.views)]
        labels, confidence = map(np.concatenate, zip(*blocks))
        return Clustering(labels, model, details=details, confidence=confidence)

    def predict(self, model: Model, task: Task, context: Context) -> np.ndarray:
        return np.concatenate([block.argmax(axis=1) for block in memberships(model, task.views)])

    def memberships(self, model: Model, task: Task, context: Context) -> np.ndarray:
        return np.vstack(list(memberships(model, task.views)))

    def graphs(self, points: Sequence[np.ndarray], judge: Judge, seed: int) -> list[sparse.csr_array]:
        """Neighbours in the views one by one, in all at once, and in what the views share."""
        return [
            sum(judge.graphs) / len(points),
            neighbour_graph(_side_by_side(points), self.neighbours),
            neighbour_graph(shared_subspace(points, 2 * judge.k, seed), self.neighbours),
        ]

    def first_guesses(
        self, graph: sparse.csr_array, joined: np.ndarray, judge: Judge, context: Context
    ) -> Iterator[Candidate]:
        """k-means on diffusion maps: a short walk finds compact clusters, a long one those of any size."""
        k = judge.k
        values, vectors = slow_modes(graph, 2 * k, context.seed)
        for number in context.epochs(self.starts, "starts"):
            steps = 2 ** (number + 1)
            start = judge(f"diffusion {steps}", _kmeans(normalize(vectors * values**steps), k, context))
            context.log(information=start.information.mean())
            yield start
        # Where rows repeat more often than a row has neighbours, the graph is only islands of copies.
        axes = principal_axes(joined - joined.mean(axis=0), 2 * k, context.seed)
        yield judge("k-means", _kmeans(joined @ axes, k, context))

    def refinements(
        self, start: np.ndarray, joined: np.ndarray, judge: Judge, context: Context
    ) -> Iterator[Candidate]:
        """Self-training with free sizes; then with equal sizes, moving a cluster between spells."""
        discriminant, k = Discriminant(joined, self.ridge), judge.k

        def train(labels: np.ndarray, rounds: int, confidence: float, balanced: bool) -> np.ndarray:
            """Each round refits the discriminant to its own soft labels."""
            members = _one_hot(labels, k)
            for _ in range(rounds):
                members = soften(discriminant.scores(members), confidence)
                members = equalise(members) if balanced else members
            return members

        yield judge("free", train(start, self.rounds, self.confidence, balanced=False).argmax(axis=1))
        labels = train(start, self.rounds, self.confidence, balanced=True).argmax(axis=1)
        for swap in context.epochs(self.swaps + 1, "refine"):
            if swap:
                # Set free, a cluster that holds two classes swells, and one that holds half a class shrinks.
                relaxed = train(labels, 5, 0.95, balanced=False).argmax(axis=1)
                labels = move_smallest_cluster(discriminant, relaxed, k, context.seed)
            members = train(labels, self.rounds, self.confidence, balanced=True)
            context.log(row_entropy=entr(members).sum(axis=1).mean())
            labels = members.argmax(axis=1)
            yield judge(f"balanced {swap}", labels, EQUAL_SIZES_BONUS)


def entropy_power(starts: Sequence[Candidate]) -> float:
    """The largest share of a start's entropy that the views reproduce.

    Information alone rewards cutting a large class in two, and information over entropy rewards
    clusters of a few outliers. The first is the danger in clear data, the second in noisy data.
    """
    return max(start.score(1) for start in starts)


def choose(candidates: Sequence[Candidate], power: float) -> Candidate:
    return max(candidates, key=lambda candidate: candidate.score(power))


def shared_subspace(points: Sequence[np.ndarray], size: int, seed: int) -> np.ndarray:
    """Regularised multiset CCA: the leading directions of the whitened views, weighted by eigenvalue."""
    stacked = np.hstack([whitened(view, 1.0) for view in points])
    components = stacked @ principal_axes(stacked, size, seed)
    return components * np.linalg.norm(components, axis=0)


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
    scores = discriminant.scores(_one_hot(labels, k))
    scores[:, smallest] = -np.inf
    moved = np.where(labels == smallest, scores.argmax(axis=1), labels)
    inside = np.flatnonzero(labels == largest)
    rows = discriminant.rows[inside]
    side = randomized_svd(rows - rows.mean(axis=0), 1, random_state=seed)[0][:, 0]
    moved[inside[side > 0]] = smallest
    return moved


def memberships(model: Model, views: Views) -> Iterator[np.ndarray]:
    """Blocks of rows x K memberships under a fitted model. No row depends on another."""
    directions = {
        position: Directions(*(model[f"{position}.{field.name}"] for field in fields(Directions)))
        for position in model["views"].tolist()
    }
    n = len(views[0])
    for start in range(0, n, BLOCK_ROWS):
        rows = np.arange(start, min(start + BLOCK_ROWS, n))
        points = [project(views[position].take(rows)) for position, project in directions.items()]
        yield kernel_ridge.memberships(model, _side_by_side(points))


def _reliance(
    views: Views, stand_ins: Sequence[int | None], information: Mapping[int, float], context: Context
) -> dict[str, float]:
    """Each view's share of the winning score. Copies divide theirs; what was left out is announced."""
    total = sum(information.values())
    reliance = {}
    for position, (view, stand_in) in enumerate(zip(views, stand_ins)):
        if stand_in is None:
            context.warn(f"view {view.name!r} cannot be told from noise, and was left out")
            reliance[view.name] = 0.0
            continue
        if stand_in != position:
            context.warn(f"view {view.name!r} repeats {views[stand_in].name!r}; they count as one")
        share = information[stand_in] / total if total > 0 else 1 / len(information)
        reliance[view.name] = round(float(share) / stand_ins.count(stand_in), 4)
    return reliance


def _information(counts: np.ndarray) -> float:
    """The mutual information of a contingency table."""
    joint = counts.astype(np.float64) / max(counts.sum(), 1)
    return max(float(rel_entr(joint, np.outer(joint.sum(axis=1), joint.sum(axis=0))).sum()), 0)


def _kmeans(points: np.ndarray, k: int, context: Context) -> np.ndarray:
    with warnings.catch_warnings():
        # A start with too few distinct rows merely loses to the others.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return kmeans(points, k, int(context.rng.integers(2**31)), restarts=3)[0]


def _side_by_side(points: Sequence[np.ndarray]) -> np.ndarray:
    return normalize(np.hstack(points))


def _one_hot(labels: np.ndarray, k: int) -> np.ndarray:
    return np.eye(k, dtype=np.float32)[labels]
