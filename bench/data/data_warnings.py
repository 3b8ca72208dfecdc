"""What `inspect` looks for beyond the warnings of every load. Most of it reads every row."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from bench.data.dataset import Dataset, view_digest
from bench.data.suspicions import FEWEST_ROWS, SAMPLE_CELLS, dense, sample_rows, unscaled
from methods.view import View, row_chunks

FAR = 20


def outliers(data: Dataset) -> Iterator[str]:
    """Rows so far from all others that they would be clusters of their own."""
    train = data.train
    for position, facts in enumerate(data.view_facts):
        view = train.rows_of(position)
        if len(view) < FEWEST_ROWS or view.is_sparse:
            continue
        # Standardising lets one such row hide behind the spread that it causes.
        view = unscaled(view) if facts.scaling in ("standard", "minmax") else view
        sample = dense(
            view.matrix(sample_rows(np.ones(len(view), bool), SAMPLE_CELLS // 8 // view.width), np.float64)
        )
        low, centre, high = np.quantile(sample, [0.1, 0.5, 0.9], axis=0, method="nearest")
        if not (varying := high > low).any():
            continue
        blocks = (dense(view.matrix(rows, np.float64)) for rows in row_chunks([view]))
        spread = (high - low)[varying]
        distances = np.concatenate(
            [np.linalg.norm((block - centre)[:, varying] / spread, axis=1) for block in blocks]
        )
        usual = np.quantile(distances, 0.9, method="lower")
        if (far := np.flatnonzero(distances > FAR * usual)).size:
            far = far[np.argsort(-distances[far])]
            rows = far if train.present is None else np.flatnonzero(train.present[:, position])[far]
            names = [f"{row} (from 0)" if train.ids is None else repr(train.ids[row]) for row in rows[:3]]
            more = f" and {len(far) - 3} more" if len(far) > 3 else ""
            yield (
                f"outlying row {', '.join(names)}{more} of view {facts.name!r}: "
                f"up to {distances.max() / usual:,.0f} times as far out as nine rows in ten; "
                "a code such as 9999 should be an empty cell"
            )


def joined_views(data: Dataset) -> Iterator[str]:
    """Views whose columns are just those of other views, which then count twice."""
    train = data.train
    rows = sample_rows(train.complete, 200)
    weights = np.random.default_rng(0).random(len(rows))
    prints = {}
    for view in train.views if len(rows) >= FEWEST_ROWS and len(train.views) > 2 else ():
        # One number a column, rounded so that single and double precision agree.
        sums = weights @ unscaled(view).matrix(rows).astype(np.float64)
        prints[view.name] = Counter(f"{total:.9g}" for total in sums)
    for name, own in prints.items():
        parts = [other for other, theirs in prints.items() if theirs < own and len(theirs.keys() - {"0"})]
        if len(parts) > 1 and sum((prints[part] for part in parts), Counter()) >= own:
            yield (
                f"view {name!r} is just {', '.join(map(repr, parts))} joined, so they count twice; "
                "--views leaves it out"
            )


def oddities(data: Dataset) -> Iterator[str]:
    """What does no harm but may come as a surprise."""
    views = [unscaled(view) for view in data.train.views]
    digests = {view.name: view_digest(replace(view, name="")) for view in views}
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
    if repeated := len(data.train) - len(np.unique(np.column_stack(prints), axis=0)):
        yield f"{repeated:,} rows repeat an earlier row in every view"


def _scan(view: View) -> tuple[np.ndarray, int, np.ndarray]:
    """Which columns vary, how many rows are all zero, and a hash of each row."""
    varying, blank, hashes = np.zeros(view.width, bool), 0, []
    for rows in [slice(None)] if view.is_sparse else row_chunks([view]):
        block = view.matrix(rows, np.float64)
        blank += int(np.sum((abs(block) > 0).sum(axis=1) == 0))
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
