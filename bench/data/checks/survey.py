"""What `inspect` tells beyond the hazards: things that do no harm but may come as a surprise."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from bench.data.checks.hazards import blocks_of, unscaled
from bench.data.dataset import Dataset, view_digest
from methods.view import View


def surprises(data: Dataset) -> Iterator[str]:
    views = [unscaled(view) for view in data.train.views]
    shapes = [view.shape for view in views]
    digests = {
        view.name: view_digest(replace(view, name="")) for view in views if shapes.count(view.shape) > 1
    }
    for first, second in combinations(digests, 2):
        if digests[first] == digests[second]:
            yield f"views {first!r} and {second!r} are the same"
    prints = np.zeros(len(data.train), np.uint64)
    for position, view in enumerate(views):
        varying, blank, own = _scan(unscaled(data.train.rows_of(position)))
        prints *= np.uint64(1_000_000_009)
        prints[data.train.has(position)] += own
        if not varying.any():
            yield f"view {view.name!r} is the same in every row"
        elif not varying.all():
            yield f"view {view.name!r} has {np.sum(~varying):,} constant columns of {view.width:,}"
        if blank and view.width > 1:
            yield f"view {view.name!r} has {blank:,} rows of zeros, which count as data, not as missing"
    if repeated := np.sum(np.diff(np.sort(prints)) == 0):
        yield f"{repeated:,} rows repeat an earlier row in every view"


def _scan(view: View) -> tuple[np.ndarray, int, np.ndarray]:
    """Which columns vary, how many rows are all zero, and a hash of each row."""
    weights = np.random.default_rng(0).integers(2**64, size=view.width, dtype=np.uint64) | np.uint64(1)
    first, varying, hashes = view.matrix(slice(1), np.float64), np.zeros(view.width, bool), []
    for block in blocks_of(view):
        if not isinstance(block, np.ndarray):
            varying = (block.min(axis=0).toarray() != block.max(axis=0).toarray()).ravel()
            hashes.append(
                type(block)((_bits(block.data), block.indices, block.indptr), block.shape) @ weights
            )
            continue
        if not varying.all():
            varying |= np.any(block != first, axis=0)
        hashes.append(np.einsum("ij,j->i", _bits(block), weights))
    every = np.concatenate(hashes)
    return varying, int(np.sum(every == 0)), every


def _bits(values: np.ndarray) -> np.ndarray:
    """With the high half folded into the low one, which is empty in round numbers. Both zeros give 0."""
    bits = (values + 0.0).view(np.uint64)
    return bits ^ (bits >> np.uint64(32))


def row_order(labels: np.ndarray) -> str:
    runs, sizes = 1 + np.count_nonzero(np.diff(labels)), np.bincount(labels)
    if runs == np.count_nonzero(sizes):
        return "sorted by class"
    by_chance = len(labels) - np.sum(sizes * (sizes - 1)) / len(labels)
    return f"partly sorted, in {runs:,} runs of one class" if runs < by_chance / 2 else "not sorted by class"
