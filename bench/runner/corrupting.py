"""Complete data made imperfect. What is hit depends on the seed, n and V alone."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from humanfriendly import format_size

from bench.corruptions import KINDS, kind_and_amount
from bench.data.dataset import Dataset, Split
from bench.data.prepare import with_absent
from bench.errors import InputError
from bench.runner.process.memory import memory_limit
from methods.view import Scaling, View

WIDEST_NOISE_VIEW = 200
UNALIGNED_GROUP = 50
SEEDS_KEPT = 5


@dataclass(frozen=True, eq=False)
class RunData:
    """The data that a run's method is given."""

    data: Dataset
    masks: Sequence[np.ndarray] = ()
    """For each split, what was drawn for each row and view."""

    def fields(self) -> dict[str, Any]:
        """Under their names in `Record`."""
        drawn = b"".join(mask.astype("<i8").tobytes() for mask in self.masks)
        present = np.vstack([presence(split) for split in self.data.splits])
        return {
            "mask_digest": hashlib.sha256(drawn).hexdigest()[:24] if drawn else None,
            "incomplete_rows": float((~present).any(axis=1).mean()),
            "absent_cells": float((~present).mean()),
        }


def presence(split: Split) -> np.ndarray:
    return np.ones((len(split), len(split.views)), bool) if split.present is None else split.present


def check_corruptible(data: Dataset, corruption: str) -> None:
    kind, _ = kind_and_amount(corruption)
    if any(split.present is not None for split in data.splits):
        raise InputError(
            f"--corrupt takes complete data, but rows of {data.name} lack views; try --rows shared"
        )
    if kind in ("missing", "unaligned") and len(data.train.views) < 2:
        raise InputError(f"--corrupt {kind} needs two views or more, but {data.name} has one")
    copy = 4 * sum(len(view) * view.width for split in data.splits for view in split.views)
    if kind == "noisy" and copy * SEEDS_KEPT > memory_limit():
        raise InputError(
            f"--corrupt noisy keeps up to {SEEDS_KEPT} dense copies of {data.name}, at "
            f"{format_size(copy, binary=True)} each, and this machine's memory does not hold them"
        )


@lru_cache(maxsize=SEEDS_KEPT)
def _corrupted(data: Dataset, corruption: str, seed: int) -> RunData:
    kind, amount = kind_and_amount(corruption)
    # Pictures behind the features would give away what was hidden.
    splits = [
        replace(split, naming=split.naming and replace(split.naming, images=None)) for split in data.splits
    ]
    # Streams of their own: neither the shuffle nor a method's generator may mirror these draws.
    streams = [
        np.random.default_rng([seed, len(split), len(split.views), 1 + KINDS.index(kind), number])
        for number, split in enumerate(splits)
    ]
    if kind == "noise_views":
        return RunData(
            data.with_splits([_with_noise_views(*pair, int(amount)) for pair in zip(splits, streams)])
        )
    draw = {"missing": missing_mask, "noisy": noisy_mask, "unaligned": unaligned_rows}[kind]
    masks = [draw(len(split), len(split.views), amount, rng) for split, rng in zip(splits, streams)]
    if kind == "missing":
        return RunData(with_absent(data.with_splits(splits), masks), masks)
    if kind == "noisy":
        changed = [_with_noise(*parts, data.train) for parts in zip(splits, masks, streams)]
    else:
        changed = [
            replace(split, views=[view.take(rows) for view, rows in zip(split.views, sources.T)])
            for split, sources in zip(splits, masks)
        ]
    return RunData(data.with_splits(changed), masks)


def run_data(data: Dataset, corruption: str | None, seed: int) -> RunData:
    if corruption is not None:
        return _corrupted(data, corruption, seed)
    whole = all(split.present is None for split in data.splits)
    return RunData(data, () if whole else [presence(split) for split in data.splits])


def forget() -> None:
    """Free the corrupted copies that were kept for the next method."""
    _corrupted.cache_clear()


def _hit(n_rows: int, rate: float, rng: np.random.Generator) -> np.ndarray:
    """The head of one order, so that a higher rate hits a lower one's rows too."""
    return rng.permutation(n_rows)[: round(rate * n_rows)]


def missing_mask(n_rows: int, n_views: int, rate: float, rng: np.random.Generator) -> np.ndarray:
    """True where a row keeps a view. A row that is hit loses a non-empty proper subset, drawn uniformly."""
    hit = _hit(n_rows, rate, rng)
    kept = np.ones((n_rows, n_views), bool)
    while (again := kept.all(axis=1) | ~kept.any(axis=1)).any():
        kept[again] = rng.random((again.sum(), n_views)) < 0.5
    present = np.ones_like(kept)
    present[hit] = kept[hit]
    return present


def noisy_mask(n_rows: int, n_views: int, rate: float, rng: np.random.Generator) -> np.ndarray:
    """For each view, 0 in a clean row, and otherwise the row's turn to draw noise, from 1."""
    hit = _hit(n_rows, rate, rng)
    turns = np.zeros((n_rows, n_views), int)
    turns[hit, rng.integers(n_views, size=n_rows)[hit]] = 1 + np.arange(len(hit))
    return turns


def unaligned_rows(n_rows: int, n_views: int, rate: float, rng: np.random.Generator) -> np.ndarray:
    """The row that each row takes each view from.

    Rows pass a view round in a random ring, so that none keeps its own. There is a ring for each group in
    the order of hitting, so a higher rate leaves all but the last of a lower one's rings as they are.
    """
    hit = _hit(n_rows, rate, rng)
    sources = np.tile(np.arange(n_rows)[:, None], n_views)
    groups = np.split(hit, range(UNALIGNED_GROUP, len(hit) - UNALIGNED_GROUP + 1, UNALIGNED_GROUP))
    for view in range(1, n_views):
        places = rng.random(n_rows)
        for group in groups:
            ring = group[np.argsort(places[group])]
            sources[ring, view] = np.roll(ring, 1)
    return sources


def _with_noise(split: Split, turns: np.ndarray, rng: np.random.Generator, train: Split) -> Split:
    views = []
    for view, fitted, turn, own in zip(split.views, train.views, turns.T, rng.spawn(len(split.views))):
        rows = np.argsort(turn)[np.sum(turn == 0) :]
        values = np.asarray(view)
        deviation = (values if view is fitted else np.asarray(fitted)).std(axis=0, dtype=np.float64)
        values[rows] += deviation * own.standard_normal((len(rows), view.width), np.float32)
        views.append(View(view.name, values, view.image_shape, (Scaling(),)))
    return replace(split, views=views)


def _with_noise_views(split: Split, rng: np.random.Generator, count: int) -> Split:
    shape = len(split), min(int(np.median([view.width for view in split.views])), WIDEST_NOISE_VIEW)
    noise = [
        View(f"noise{number + 1}", rng.standard_normal(shape, np.float32), scalings=(Scaling(),))
        for number in range(count)
    ]
    return replace(split, views=[*split.views, *noise])
