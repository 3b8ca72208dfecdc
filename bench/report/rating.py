"""Bradley-Terry ratings on the Elo scale, from games between methods on each data set."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from bench.report.statistics import LEVEL

BASE = 1000
ELO = 400 / math.log(10)
"""Points for a unit of log odds: a lead of 400 means odds of 10 to 1."""
PRIOR_SPREAD = 1000
"""In points. So wide a prior moves little but the unbeaten, whose rating would be infinite."""
RESAMPLES = 1000


def games(scores: np.ndarray) -> np.ndarray:
    """Columns x methods x methods: what the first method won from the second, 1, 0.5 or 0.

    `scores` is columns x methods, higher being better, with -inf for a failure and NaN for no result.
    Where one has no result, or both failed, there is no game and neither wins anything.
    """
    own = np.round(scores, 10)[:, :, None]
    other = own.transpose(0, 2, 1)
    return ((own > other) + 0.5 * ((own == other) & np.isfinite(own))) * ~np.eye(scores.shape[1], dtype=bool)


def as_one_game(won: np.ndarray) -> np.ndarray:
    """The games on one data set's columns, which together weigh as much as one."""
    total = won.sum(axis=0)
    return total / np.maximum(total + total.T, 1)


@dataclass(frozen=True)
class Ratings:
    """By method. NaN where no chain of games leads to the anchor, and for the interval of one data set."""

    points: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, won: np.ndarray, anchor: int | None) -> "Ratings":
        """From data sets x methods x methods. The anchor stands at `BASE`; without one, the mean does."""
        n_sets, n_methods, _ = won.shape
        draws = np.random.default_rng(0).multinomial(n_sets, np.full(n_sets, 1 / n_sets), RESAMPLES)
        totals = np.tensordot(np.vstack([np.ones(n_sets), draws]), won, axes=1)
        strengths = _strengths(totals, _strengths(totals[:1], np.zeros((1, n_methods))))
        linked = linked_methods(totals, anchor)
        points = BASE + ELO * (strengths if anchor is None else strengths - strengths[:, [anchor]])
        known = np.where(linked[0], points[0], np.nan)
        # A method of which a resample says nothing could stand anywhere in the field.
        low = np.quantile(np.where(linked, points, np.nanmin(known))[1:], LEVEL / 2, axis=0)
        high = np.quantile(np.where(linked, points, np.nanmax(known))[1:], 1 - LEVEL / 2, axis=0)
        unknown = 0.0 if n_sets > 1 else np.nan
        return cls(known, np.minimum(low, known) + unknown, np.maximum(high, known) + unknown)


def _strengths(won: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The most probable log odds, for a stack of tournaments at once, by Newton's method."""
    played, identity = won + won.transpose(0, 2, 1), np.eye(won.shape[1])
    prior = (ELO / PRIOR_SPREAD) ** 2
    strengths = np.broadcast_to(start, won.shape[:2]).copy()
    active = np.arange(len(won))
    while len(active):
        own = strengths[active]
        chance = expit(own[:, :, None] - own[:, None, :])
        expected = played[active] * chance
        gradient = (won[active] - expected).sum(axis=2) - prior * own
        weights = expected * (1 - chance)
        curvature = identity * (weights.sum(axis=2, keepdims=True) + prior) - weights
        step = np.linalg.solve(curvature, gradient[:, :, None])[:, :, 0]
        # A step shortened so cannot overshoot on a logistic loss, however far the start is.
        reach = np.maximum(np.ptp(step, axis=1, keepdims=True), 1e-12)
        strengths[active] += step * np.log1p(reach) / reach
        active = active[reach[:, 0] > 1e-5]
    return strengths


def linked_methods(won: np.ndarray, anchor: int | None) -> np.ndarray:
    """Tournaments x methods: whether a chain of games leads to the anchor, or else to the first's busiest."""
    played = won + won.transpose(0, 2, 1)
    origin = int(played[0].sum(axis=1).argmax()) if anchor is None else anchor
    met = played > 0
    linked = np.broadcast_to(np.arange(won.shape[1]) == origin, won.shape[:2])
    while ((wider := linked | (met & linked[:, None, :]).any(axis=2)) != linked).any():
        linked = wider
    return linked
