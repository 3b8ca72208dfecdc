"""What in a data set would flatter or spoil a result."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy import sparse

from bench.data.dataset import Dataset, view_digest
from bench.data.interpret.labels import are_consecutive
from methods.view import Matrix, Scaling, View, row_chunks

SAMPLE_ROWS = 2000
SAMPLE_CELLS = 2**23
FEWEST_ROWS = 10


def leaks(data: Dataset) -> list[str]:
    """Views and columns that repeat the labels or the row number, judged on a sample of the rows."""
    train, found = data.train, []
    for position, (view, facts) in enumerate(zip(train.views, data.view_facts)):
        size = SAMPLE_ROWS if sparse.issparse(view.stored) else min(SAMPLE_ROWS, SAMPLE_CELLS // view.width)
        rows = _sample(
            np.ones(len(train), bool) if train.present is None else train.present[:, position], size
        )
        if len(rows) < FEWEST_ROWS:
            continue
        block = _unscaled(view).matrix(rows, np.float64)
        varying = _changes(block, np.zeros(len(rows), int))
        echoes = {"the row number": _counts_rows(block, rows, len(train))}
        if train.labels is not None:
            known = train.labels[rows] >= 0
            if known.sum() >= max(FEWEST_ROWS, 2 * len(np.unique(train.labels[rows][known]))):
                echoes["the labels"] = _changes(block[known], np.zeros(known.sum())) & ~_changes(
                    block[known], train.labels[rows][known]
                )
        elif view.width == 1 and _is_class_like(block):
            found.append(f"view {view.name!r} looks like labels; if it is, give --labels {view.name}")
        for what, columns in echoes.items():
            if not (positions := np.flatnonzero(columns & varying)).size:
                continue
            if len(positions) == varying.sum():
                found.append(f"view {view.name!r} merely repeats {what}")
            else:
                names = [repr(facts.columns[at]) if facts.columns else str(at + 1) for at in positions[:5]]
                found.append(f"column {', '.join(names)} of view {view.name!r} merely repeats {what}")
        found += _many_zero_rows(view.name, block)
    return found


def _sample(chosen: np.ndarray, size: int) -> np.ndarray:
    rows = np.flatnonzero(chosen)
    return np.sort(
        np.random.default_rng(0).choice(rows, min(len(rows), max(size, FEWEST_ROWS)), replace=False)
    )


def _many_zero_rows(name: str, block: Matrix) -> list[str]:
    """Among counts of words such a row is an empty document; among measurements it is likely a hole."""
    filled = (block != 0).sum(axis=1)
    blank = filled == 0
    if block.shape[1] < 3 or blank.all() or blank.sum() < max(3, len(blank) / 50):
        return []
    if filled[~blank].mean() < 0.75 * block.shape[1]:
        return []
    return [
        f"{blank.mean():.0%} of the rows of view {name!r} are all zeros, which count as data; "
        "if these rows lack the view, store NaN in them or give --mask"
    ]


def _is_class_like(column: Matrix) -> bool:
    values = np.unique(column if isinstance(column, np.ndarray) else column.toarray())
    return 2 <= len(values) <= column.shape[0] / 2 and are_consecutive(values)


def _unscaled(view: View) -> View:
    """But filled."""
    return replace(
        view, scalings=tuple(Scaling(fill=step.fill) for step in view.scalings if step.fill is not None)
    )


def _changes(block: Matrix, groups: np.ndarray) -> np.ndarray:
    """For each column, whether it differs between any two rows of one group."""
    _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
    return (block != block[first[inverse]]).sum(axis=0) > 0


def _counts_rows(block: Matrix, rows: np.ndarray, n: int) -> np.ndarray:
    """For each column, whether it rises evenly with the row, or is a shuffled count."""
    counts = np.zeros(block.shape[1], bool)
    full = np.flatnonzero((block != 0).sum(axis=0) >= len(rows) - 1)
    values = block[:, full] if isinstance(block, np.ndarray) else block[:, full].toarray()
    with np.errstate(over="ignore", invalid="ignore"):
        slopes = np.diff(values, axis=0) / np.diff(rows)[:, None]
        counts[full] = np.all(np.abs(slopes - slopes[0]) <= 1e-3 * np.abs(slopes[0]), axis=0)
        whole = np.all(values == np.round(values), axis=0) & (np.ptp(values, axis=0) < n)
    counts[full[whole]] |= np.all(np.diff(np.sort(values[:, whole], axis=0), axis=0) > 0, axis=0)
    return counts


def oddities(data: Dataset) -> Iterator[str]:
    """What does no harm but may come as a surprise. This reads every row."""
    views = [_unscaled(view) for view in data.train.views]
    digests = {view.name: view_digest(replace(view, name="")) for view in views}
    for first, second in combinations(digests, 2):
        if digests[first] == digests[second]:
            yield f"views {first!r} and {second!r} are the same"
    prints = []
    for position, view in enumerate(views):
        varying, blank, own = _scan(_unscaled(data.train.rows_of(position)))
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
