"""What the data says of some clusters, whatever method found them. A run stores it with its assignments."""

from dataclasses import replace

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from bench.data.dataset import Dataset, Split
from bench.store.record import ViewFacts
from methods.base import Task
from methods.parts.cluster_means import Centres
from methods.parts.scalings import COUNTS_MIN_COLUMNS
from methods.view import nonzero

MARKERS = 10
"""Of each cluster in each view."""
TYPICAL_ROWS = 5
LEAST_SPREAD = 0.01
"""Of the feature's deviation over all rows: a feature that is constant on both sides has no spread."""


def task_of(split: Split, n_clusters: int = 0) -> Task:
    return Task(
        split.views, n_clusters, split.naming, np.empty(0) if split.present is None else split.present
    )


def profile(
    data: Dataset, clusters: np.ndarray, n_clusters: int = 0, centres: Centres | None = None
) -> tuple[dict[str, np.ndarray], Centres]:
    """The arrays of the scored rows' profile, and the centres that judge new rows."""
    task = task_of(data.scored, n_clusters)
    centres = centres or Centres.of(task, clusters)
    confidence, distance, support = _judge(centres, task, clusters)
    by_distance = np.lexsort((distance, clusters))
    places = np.arange(len(clusters)) - np.searchsorted(clusters[by_distance], clusters[by_distance])
    features, effects = _markers(data, task, clusters, centres)
    arrays = {
        "profile/features": features,
        "profile/effects": effects,
        "profile/views": np.array([view.name for view in task.views]),
        "profile/support": support,
        "profile/typical": by_distance[places < TYPICAL_ROWS],
        "profile/confidence": confidence,
    }
    return arrays, centres


def _judge(centres: Centres, task: Task, clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's confidence and its distance from its centre; and the views' support, k x V.

    The support is the share of a cluster's rows that are nearest to its centre in that view alone.
    """
    confidence, distance = np.empty((2, len(clusters)), np.float32)
    agrees = np.empty(task.present.shape, bool)
    for rows, squared in centres.distances(task):
        own, has = clusters[rows], task.present[rows]
        at = slice(None), np.arange(len(own)), own
        confidence[rows] = centres.margin(squared, own)
        distance[rows] = squared[at].sum(axis=0) / nonzero(has.sum(axis=1))
        # As if the row were not in its own mean, or any view with many columns would agree.
        size = centres.counts[:, own]
        squared[at] *= (size / np.maximum(size - 1, 1)) ** 2
        nearest = np.where(centres.counts[:, None] > 0, squared, np.inf).argmin(axis=2)
        agrees[rows] = has & (nearest == own).T & (centres.variances > 0)
    agreeing = np.array([np.bincount(clusters, each, centres.counts.shape[1]) for each in agrees.T])
    return confidence, distance, (agreeing / np.where(centres.counts > 0, centres.counts, np.nan)).T


def _markers(
    data: Dataset, task: Task, clusters: np.ndarray, centres: Centres
) -> tuple[np.ndarray, np.ndarray]:
    """The (view, feature) of every cluster's strongest features, and their effects as k x features."""
    views = [view.measured for view in task.views]
    if any(measured is not view for measured, view in zip(views, task.views)):
        measured, notes = Task(views, task.n_clusters, present=task.present), data.scored.annotations
        centres = Centres.of(measured, clusters)
        if data.batch and notes is not None:
            batches = notes[data.batch].factorize(use_na_sentinel=False)[0]
            centres = _within_batches(centres, measured, clusters, batches)
    described = {facts.name: facts for facts in data.view_facts}
    # A backbone's features have no meaning that a reader could use, and would crowd out those that do.
    learned = {facts.name for facts in data.view_facts if facts.backbone}
    features, effects = [], []
    for view, *moments in zip(views, centres.means, centres.counts, centres.scatters):
        if view.name in learned and len(learned) < len(views):
            continue
        effect, facts = _cohens_d(*moments), described.get(view.name)
        names = (facts and facts.columns) or range(view.width)
        if facts:
            effect[:, _stop_words(facts, view.name in data.encodings)] = 0
        strongest = np.unique(np.argsort(-np.abs(effect), axis=1, kind="stable")[:, :MARKERS])
        features += [(view.name, str(names[column])) for column in strongest]
        effects.append(effect[:, strongest])
    return np.array(features), np.hstack(effects).astype(np.float32)


def _within_batches(centres: Centres, task: Task, clusters: np.ndarray, batches: np.ndarray) -> Centres:
    """As if each batch's mean were taken from its rows, or features that differ by batch would be markers."""
    of_batches, means, scatters = Centres.of(task, batches), [], []
    for at, has in enumerate(task.present.T):
        sizes, shifts = of_batches.counts[at], of_batches.means[at]
        shifts = shifts - sizes @ shifts / max(sizes.sum(), 1)
        mixture = np.zeros((centres.counts.shape[1], len(sizes)))
        np.add.at(mixture, (clusters[has], batches[has]), 1)
        means.append(centres.means[at] - mixture @ shifts / nonzero(centres.counts[at])[:, None])
        left = centres.scatters[at] - sizes @ shifts**2
        scatters.append(np.where(left > 1e-9 * centres.scatters[at], left, 0))
    return replace(centres, means=means, scatters=scatters)


def _cohens_d(means: np.ndarray, counts: np.ndarray, scatter: np.ndarray) -> np.ndarray:
    """Of each cluster against the rest."""
    n, inside = max(counts.sum(), 1), counts[:, None]
    outside = n - inside
    difference = np.where(inside > 0, means - counts @ means / n, 0) * n / nonzero(outside)
    pooled = (scatter - difference**2 * inside * outside / n) / max(n - 2, 1)
    spread = np.sqrt(np.maximum(pooled, LEAST_SPREAD**2 * scatter / n))
    return np.divide(difference, spread, out=np.zeros_like(difference), where=(spread > 0) & (outside > 0))


def _stop_words(facts: ViewFacts, encoded: bool) -> list[int]:
    """Among the words of encoded text, named `column:word`, or the columns of a table of word counts."""
    if not (encoded or (facts.scaling == "unit_rows" and facts.width >= COUNTS_MIN_COLUMNS)):
        return []
    parts = (name.rpartition(":") for name in facts.columns or ())
    return [
        at
        for at, (_, colon, word) in enumerate(parts)
        if word in ENGLISH_STOP_WORDS and (colon or not encoded)
    ]
