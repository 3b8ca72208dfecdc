"""Small clustering problems, derived from real data by taking subsets and adding the faults of real data."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from methods.view import Matrix

FEWEST_ROWS, MOST_ROWS = 250, 1200
MOST_CLASSES = 20


@dataclass(frozen=True)
class Problem:
    family: str
    """Problems of one family share rows, and are left out together."""
    views: list[Matrix]
    """Unscaled."""
    scalings: list[str]
    classes: np.ndarray

    @property
    def k(self) -> int:
        return int(self.classes.max()) + 1

    def take(self, rows: np.ndarray) -> "Problem":
        classes = np.unique(self.classes[rows], return_inverse=True)[1]
        return replace(self, views=[view[rows].astype(np.float32) for view in self.views], classes=classes)


def derive(source: Problem, rng: np.random.Generator) -> Problem:
    """Some of the source's classes, rows and views, with up to two faults."""
    problem = _some_views(source.take(_some_rows(source.classes, rng)), rng)
    for number in rng.choice(len(FAULTS), rng.choice(3, p=[0.3, 0.4, 0.3]), replace=False):
        problem = FAULTS[number](problem, rng)
    return problem


def blobs(rng: np.random.Generator) -> Problem:
    """Gaussian groups of unequal sizes in one to three views, from overlapping to far apart."""
    k = rng.integers(2, 9)
    classes = np.repeat(
        np.arange(k), np.maximum(250 / np.arange(1, k + 1) ** rng.uniform(0, 2.5), 12).astype(int)
    )
    spread = rng.uniform(0.1, 0.8)
    views = [
        rng.normal(size=(k, width))[classes] + rng.normal(0, spread, (len(classes), width))
        for width in rng.integers(2, 25, rng.integers(1, 4))
    ]
    return Problem("blobs", views, ["standard"] * len(views), classes).take(rng.permutation(len(classes)))


def narrow_blobs(rng: np.random.Generator) -> Problem:
    """Many rows in few columns, where a neighbour graph can be cut almost anywhere at little cost."""
    k = rng.integers(2, 7)
    classes = rng.integers(k, size=rng.integers(FEWEST_ROWS, MOST_ROWS))
    views = []
    for width in rng.integers(1, 4, rng.integers(1, 3)):
        # On the points of a grid, so that no two groups coincide.
        centres = np.column_stack(np.unravel_index(rng.permutation(6**width)[:k], [6] * width))
        views.append(centres[classes] + rng.normal(0, rng.uniform(0.05, 0.25), (len(classes), width)))
    return Problem("narrow blobs", views, ["standard"] * len(views), classes).take(np.arange(len(classes)))


def _some_rows(classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Classes in the source's proportions, or a little unequal, or with a long tail."""
    sizes = np.bincount(classes)
    most = min(len(sizes), MOST_CLASSES)
    chosen = rng.permutation(len(sizes))[: rng.integers(max(2, most // 4 + 1, min(most - 1, 4)), most + 1)]
    wanted = sizes[chosen].astype(float)
    match rng.choice(["as they are", "unequal", "long tail"], p=[0.5, 0.2, 0.3]):
        case "unequal":
            wanted *= rng.uniform(0.4, 1, len(chosen))
        case "long tail":
            chosen = chosen[np.argsort(-wanted, kind="stable")]
            wanted = sizes[chosen[0]] / np.arange(1, len(chosen) + 1) ** rng.uniform(0.7, 1.5)
    wanted *= min(1, FEWEST_ROWS * (MOST_ROWS / FEWEST_ROWS) ** rng.random() / wanted.sum())
    counts = np.maximum(wanted.round().astype(int), 5)
    rows = [rng.permutation(np.flatnonzero(classes == label))[:count] for label, count in zip(chosen, counts)]
    return rng.permutation(np.concatenate(rows))


def _some_views(problem: Problem, rng: np.random.Generator) -> Problem:
    count = len(problem.views)
    kept = rng.permutation(count)[: rng.integers(2, count + 1)]
    return replace(
        problem, views=[problem.views[v] for v in kept], scalings=[problem.scalings[v] for v in kept]
    )


def _with_view(problem: Problem, position: int, view: Matrix, scaling: str | None = None) -> Problem:
    views, scalings = list(problem.views), list(problem.scalings)
    views[position], scalings[position] = view, scaling or scalings[position]
    return replace(problem, views=views, scalings=scalings)


def weak_views(problem: Problem, rng: np.random.Generator) -> Problem:
    """Up to all views but one are mostly another row's, so their structure is mostly not the classes'."""
    for position in range(rng.integers(1, len(problem.views))):
        view = problem.views[position]
        problem = _with_view(
            problem, position, view + view[rng.permutation(view.shape[0])] * rng.uniform(1, 3)
        )
    return problem


def shared_nuisance(problem: Problem, rng: np.random.Generator) -> Problem:
    """Every view has a part of one and the same other row."""
    others, share = rng.permutation(len(problem.classes)), rng.uniform(0.4, 0.8)
    return replace(problem, views=[view + view[others] * share for view in problem.views])


def few_columns(problem: Problem, rng: np.random.Generator) -> Problem:
    """The first view is cut to a few of its columns."""
    view = problem.views[0]
    count = view.shape[1] // 8 if sparse.issparse(view) else rng.integers(2, 12)
    return _with_view(problem, 0, view[:, np.sort(rng.permutation(view.shape[1])[:count])])


def topics(problem: Problem, rng: np.random.Generator) -> Problem:
    """The last view is summarised by its leading singular vectors."""
    summary = randomized_svd(problem.views[-1], int(rng.integers(5, 30)), random_state=0)
    return _with_view(problem, -1, summary[0] * summary[1], "standard")


def many_views(problem: Problem, rng: np.random.Generator) -> Problem:
    """Each view's columns are dealt out to several views."""
    views, scalings = [], []
    for view, scaling in zip(problem.views, problem.scalings):
        count = min(view.shape[1], rng.integers(1, 12 // len(problem.views) + 1), 4)
        views += [view[:, columns] for columns in np.array_split(np.arange(view.shape[1]), count)]
        scalings += ["none" if scaling == "pixels" else scaling] * count
    return replace(problem, views=views, scalings=scalings)


def outliers(problem: Problem, rng: np.random.Generator) -> Problem:
    """A few rows are several times too large, in all views."""
    n = len(problem.classes)
    factors = np.where(rng.random(n) < 0.02, rng.uniform(2, 6, n), 1).astype(np.float32)
    return replace(problem, views=[sparse.diags_array(factors) @ view for view in problem.views])


def islands(problem: Problem, rng: np.random.Generator) -> Problem:
    """Small groups of rows are near copies of one row, as templated texts or the frames of a clip are."""
    n = len(problem.classes)
    templates = np.repeat(rng.permutation(n)[: rng.integers(2, problem.k + 3)], rng.integers(8, 20))
    rows, others = (
        np.append(np.arange(n), templates),
        np.append(np.arange(n), rng.integers(n, size=len(templates))),
    )
    views = [0.8 * view[rows] + 0.2 * view[others] for view in problem.views]
    return replace(problem, views=views, classes=problem.classes[rows]).take(rng.permutation(len(rows)))


def links(problem: Problem, rng: np.random.Generator) -> Problem:
    """One more view holds a few links a row, most of them within its class, as citations do."""
    n = len(problem.classes)
    starts = rng.integers(n, size=int(n * rng.uniform(0.6, 2)))
    mates = [rng.choice(np.flatnonzero(problem.classes == label)) for label in problem.classes[starts]]
    ends = np.where(rng.random(len(starts)) < rng.uniform(0.3, 0.8), mates, rng.integers(n, size=len(starts)))
    graph = sparse.csr_array((np.ones(len(starts), np.float32), (starts, ends)), shape=(n, n))
    return replace(
        problem, views=[*problem.views, graph + graph.T], scalings=[*problem.scalings, "unit_rows"]
    )


FAULTS: list[Callable[[Problem, np.random.Generator], Problem]] = [
    weak_views,
    shared_nuisance,
    few_columns,
    topics,
    many_views,
    outliers,
    islands,
    links,
]
