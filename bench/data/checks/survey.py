"""What `inspect` tells beyond the hazards: things that do no harm but may come as a surprise."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from bench.data.checks.hazards import unscaled
from bench.data.dataset import Dataset, view_digest
from methods.view import View, row_chunks


def surprises(data: Dataset) -> Iterator[str]:
    views = [unscaled(view) for view in data.train.views]
    shapes = [view.shape for view in views]
    digests = {
        view.name: view_digest(replace(view, name="")) for view in views if shapes.count(view.shape) > 1
    }
    for first, second in combinations(digests, 2):
        if digests[first] == digests[second]:
            yield f"views {first!r} and {second!r} are the same"
    prints = []
    for position, view in enumerate(views):
        varying, blank, own = _scan(unscaled(data.train.rows_of(position)))
        prints.append(np.zeros(len(view), np.int64))
        prints[-1][slice(None) if data.train.present is None else data.train.present[:, position]] = own
        if not varying.any():
            yield f"view {view.name!r} is the same in every row"
        elif not varying.all():
            yield f"view {view.name!r} has {np.sum(~varying):,} constant columns of {view.width:,}"
        if blank and view.width > 1:
            yield f"view {view.name!r} has {blank:,} rows of zeros, which count as data, not as missing"
    if repeated := len(data.train) - len(set(zip(*(own.tolist() for own in prints)))):
        yield f"{repeated:,} rows repeat an earlier row in every view"


def _scan(view: View) -> tuple[np.ndarray, int, np.ndarray]:
    """Which columns vary, how many rows are all zero, and a hash of each row."""
    varying, blank, hashes = np.zeros(view.width, bool), 0, []
    for rows in [slice(None)] if view.is_sparse else row_chunks([view]):
        block = view.matrix(rows, np.float64)
        blank += int(np.sum((block != 0).sum(axis=1) == 0))
        if isinstance(block, np.ndarray):
            varying |= np.any(block != view.matrix(slice(1), np.float64), axis=0)
            hashes += [hash(row.tobytes()) for row in block]
        else:
            varying = block.min(axis=0).toarray() != block.max(axis=0).toarray()
            spans = map(slice, block.indptr, block.indptr[1:])
            hashes += [hash((block.indices[at].tobytes(), block.data[at].tobytes())) for at in spans]
    return varying, blank, np.array(hashes)


def row_order(labels: np.ndarray) -> str:
    runs, sizes = 1 + np.count_nonzero(np.diff(labels)), np.bincount(labels)
    if runs == np.count_nonzero(sizes):
        return "sorted by class"
    by_chance = len(labels) - np.sum(sizes * (sizes - 1)) / len(labels)
    return f"partly sorted, in {runs:,} runs of one class" if runs < by_chance / 2 else "not sorted by class"
