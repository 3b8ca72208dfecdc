"""What in a data set would flatter or spoil a result, looked for at every load."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from bench.data.dataset import Dataset
from bench.data.interpret.labels import are_class_numbers
from bench.data.interpret.layouts import about_triplets, are_triplets
from bench.data.prepare.encoding import Encoding
from methods.view import Matrix, Scaling, View

SAMPLE_ROWS = 2000
SAMPLE_CELLS = 2**23
BLOCK_CELLS = 2**16
FEWEST_ROWS = 10
ENDS = 20
FAR = 20


def hazards(data: Dataset) -> dict[str, str]:
    """Warnings, each with its examples."""
    train = replace(data.train, views=[view.measured for view in data.train.views])
    data = replace(data, train=train)
    return dict.fromkeys([*_leaks(data), *_shared_classes(data), *_joined_views(data)], "") | dict(
        _outliers(data)
    )


def _leaks(data: Dataset) -> list[str]:
    """Views and columns that repeat the labels or the row number, and holes that pass for data."""
    train, found = data.train, []
    for position, (view, facts) in enumerate(zip(train.views, data.view_facts)):
        size = SAMPLE_ROWS if sparse.issparse(view.stored) else min(SAMPLE_ROWS, SAMPLE_CELLS // view.width)
        rows = sample_rows(train.has(position), size)
        if len(rows) < FEWEST_ROWS:
            continue
        block = unscaled(view).matrix(rows, np.float64)
        varying = _changes(block, np.zeros(len(rows), int))
        echoes = {"the row number": _counts_rows(block, rows, len(train))}
        if train.labels is not None:
            known = train.labels[rows] >= 0
            if known.sum() >= max(FEWEST_ROWS, 2 * len(np.unique(train.labels[rows][known]))):
                echoes["the labels"] = _changes(block[known], np.zeros(known.sum())) & ~_changes(
                    block[known], train.labels[rows][known]
                )
        elif view.width == 1 and are_class_numbers(dense(block)):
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
        found += _idle_text(data.encodings[view.name], block) if view.name in data.encodings else []
        if view.width == 3 and are_triplets(view.stored):
            found.append(about_triplets(f"the columns of view {view.name!r}"))
    return found


def _shared_classes(data: Dataset) -> list[str]:
    """A column of classes that was saved into every view's file."""
    train = data.train
    rows = sample_rows(train.complete, 200)
    if (
        len(train.views) < 2
        or len(rows) < FEWEST_ROWS
        or any(view.image_shape or view.width < 2 for view in train.views)
    ):
        return []
    found = []
    for view, facts in zip(train.views, data.view_facts):
        # Of a wide view, the first and the last columns.
        ends = np.unique(np.r_[: min(ENDS, view.width), max(0, view.width - ENDS) : view.width])
        block = dense(unscaled(view).matrix(rows, np.float64)[:, ends])
        found.append(
            {column.tobytes(): (at, facts) for at, column in zip(ends, block.T) if _may_be_classes(column)}
        )
    if not (shared := [key for key in found[0] if all(key in own for own in found)]):
        return []
    places = [own[shared[0]] for own in found]
    names = [
        repr(facts.columns[at].partition("=")[0]) if facts.columns else str(at + 1) for at, facts in places
    ]
    last = all(at == facts.width - 1 for at, facts in places)
    listed = ", ".join(f"{name} of {facts.name}" for name, (_, facts) in zip(names, places))
    return [
        f"a column that looks like classes is in every view (column {listed}), and the clusters will "
        f"follow it; in tables, --labels {'last' if last else names[0]} takes it for the labels, "
        "and --drop leaves it out"
    ]


def _may_be_classes(column: np.ndarray) -> bool:
    values, counts = np.unique(column, return_counts=True)
    return 2 <= len(values) <= len(column) / 2 and not np.any(values % 1) and counts.max() < 0.9 * len(column)


def dense(block: Matrix) -> np.ndarray:
    return block if isinstance(block, np.ndarray) else block.toarray()


def blocks_of(view: View) -> Iterator[Matrix]:
    """All rows, in pieces that stay in the cache."""
    size = len(view) if view.is_sparse else 1 + BLOCK_CELLS // view.width
    return (view.matrix(slice(start, start + size), np.float64) for start in range(0, len(view), size))


def sample_rows(chosen: np.ndarray, size: int) -> np.ndarray:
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


def _idle_text(encoding: Encoding, block: Matrix) -> Iterator[str]:
    """Columns such as dates or codes, whose values are too rare to become features."""
    ends = np.cumsum([len(column.names) for column in encoding.columns])
    for column, end in zip(encoding.columns, ends):
        share = np.mean((block[:, end - len(column.names) : end] != 0).sum(axis=1) > 0)
        if column.terms is not None and share < 0.2:
            yield (
                f"column {column.name!r} gives no features in {1 - share:.0%} of the rows, as few of "
                "its values or words occur twice; write it as plain numbers, or give --drop"
            )


def unscaled(view: View) -> View:
    """As measured, but filled."""
    view = view.measured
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
    # The first rows rule out most columns.
    likely = True if len(rows) <= FEWEST_ROWS else _counts_rows(block[:FEWEST_ROWS], rows[:FEWEST_ROWS], n)
    full = np.flatnonzero(likely & ((block != 0).sum(axis=0) >= len(rows) - 1))
    values = dense(block[:, full])
    with np.errstate(over="ignore", invalid="ignore"):
        slopes = np.diff(values, axis=0) / np.diff(rows)[:, None]
        counts[full] = np.all(np.abs(slopes - slopes[0]) <= 1e-3 * np.abs(slopes[0]), axis=0)
        whole = np.all(values == np.round(values), axis=0) & (np.ptp(values, axis=0) < n)
    counts[full[whole]] |= np.all(np.diff(np.sort(values[:, whole], axis=0), axis=0) > 0, axis=0)
    return counts


def _outliers(data: Dataset) -> Iterator[tuple[str, str]]:
    """Rows so far from all others that they would be clusters of their own."""
    train = data.train
    for position, facts in enumerate(data.view_facts):
        view = train.rows_of(position)
        if len(view) < FEWEST_ROWS or view.is_sparse or facts.backbone:
            continue
        # Standardising lets one such row hide behind the spread that it causes.
        view = unscaled(view) if facts.scaling in ("standard", "minmax") else view
        rows = sample_rows(np.ones(len(view), bool), min(SAMPLE_ROWS, SAMPLE_CELLS // 8 // view.width))
        sample = np.sort(dense(view.matrix(rows, np.float64)), axis=0)
        low, centre, high = sample[np.rint(np.array([0.1, 0.5, 0.9]) * (len(rows) - 1)).astype(int)]
        if not (high > low).any():
            continue
        with np.errstate(over="ignore", invalid="ignore", divide="ignore", under="ignore"):
            weights = np.where(high > low, 1 / (high - low) ** 2, 0)
            distances = np.sqrt(
                np.concatenate([np.square(block - centre) @ weights for block in blocks_of(view)])
            )
        usual = np.quantile(distances, 0.9, method="lower")
        if (far := np.flatnonzero(distances > FAR * usual)).size:
            far = far[np.argsort(-distances[far])]
            rows = np.flatnonzero(train.has(position))[far]
            names = [f"{row} (from 0)" if train.ids is None else repr(train.ids[row]) for row in rows[:3]]
            more = f" and {len(far) - 3} more" if len(far) > 3 else ""
            yield (
                f"view {facts.name!r} has {len(far):,} outlying {'rows' if far[1:].size else 'row'}, "
                f"up to {distances.max() / usual:,.0f} times as far out as nine rows in ten; "
                "a code such as 9999 should be an empty cell",
                ", ".join(names) + more,
            )


def _joined_views(data: Dataset) -> Iterator[str]:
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
