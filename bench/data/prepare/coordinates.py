"""Views that become a few dense coordinates: peaks by LSI, and every view when batches are corrected."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bench.data.dataset import Dataset, Split
from bench.data.names import plain_text
from bench.data.prepare.batches import Correction
from bench.errors import InputError
from bench.heartbeat import working
from methods.parts.scaling_rules import sample_of
from methods.view import Scaling, View, matrix_chunks

WIDEST_KEPT = 100
COMPONENTS = 50
SAMPLE_CELLS = 2**26
SPARSE_SAMPLE_ROWS = 10_000
FEWEST_ROWS_A_BATCH = 5
Arrays = dict[str, np.ndarray]


def with_coordinates(data: Dataset, stored: Mapping[str, np.ndarray] | None = None) -> Dataset:
    """Fit on the training rows, unless a model's arrays are given."""
    corrects = data.batch is not None if stored is None else "batch" in stored
    if corrects:
        data = replace(data, warnings=list(dict.fromkeys([*data.warnings, *_warnings(data, stored)])))
    arrays, views = dict(stored or {}), [list(split.views) for split in data.splits]
    for position, facts in enumerate(data.view_facts):
        if not (corrects or facts.scaling == "lsi"):
            continue
        key = f"coordinates.{position}"
        with working(f"Preparing view {facts.name}"):
            if stored is None and (facts.scaling == "lsi" or facts.width > WIDEST_KEPT):
                arrays[f"{key}.basis"] = _basis(data.train.rows_of(position), facts.scaling == "lsi")
            for split, own in zip(data.splits, views):
                has = split.has(position)
                points = _projected(own[position], arrays.get(f"{key}.basis"))
                if corrects:
                    batches = _batches(split, data.batch, has)
                    if stored is None and split is data.train:
                        arrays |= _fit_correction(points, batches, key, data)
                    _correct(points, batches, key, arrays)
                view = View(facts.name, points.astype(np.float32), scalings=(Scaling(),))
                own[position] = replace(view if has.all() else view.erased(has), source=own[position])
    splits = [replace(split, views=own) for split, own in zip(data.splits, views)]
    return replace(data, derivation=arrays if stored is None else {}).with_splits(splits)


def _basis(view: View, without_first: bool) -> np.ndarray:
    """Leading right singular vectors. Of weighted peaks, the first follows the depth of sequencing."""
    from sklearn.utils.extmath import randomized_svd

    sample = sample_of(view, SPARSE_SAMPLE_ROWS * view.width if view.is_sparse else SAMPLE_CELLS)
    axes = randomized_svd(sample.matrix(), min(COMPONENTS, *sample.shape), n_iter=4, random_state=0)[2]
    return np.ascontiguousarray((axes[1:] if without_first and len(axes) > 1 else axes).T)


def _projected(view: View, basis: np.ndarray | None) -> np.ndarray:
    if basis is None:
        return np.asarray(view, np.float64)
    return np.vstack([view.matrix(rows) @ basis for rows in matrix_chunks(view)], dtype=np.float64)


def _batches(split: Split, column: str | None, has: np.ndarray | None = None) -> Arrays:
    """The rows of each batch. Rows that name none, or lack the column, are one batch."""
    names = np.full(len(split), "", object)
    if column is not None and split.annotations is not None:
        values = split.annotations[column]
        named = values.notna().to_numpy()
        texts = (f"{value:.15g}" if isinstance(value, float) else str(value) for value in values[named])
        names[named] = [plain_text(text).strip().casefold() for text in texts]
    rows = np.arange(len(split)) if has is None else np.flatnonzero(has)
    distinct, codes = np.unique(names[rows].astype(str), return_inverse=True)
    groups = np.split(rows[np.argsort(codes, kind="stable")], np.cumsum(np.bincount(codes))[:-1])
    return dict(zip(distinct.tolist(), groups))


def without_padding(split: Split, column: str | None) -> Split:
    """A view that is all zeros throughout a batch was not measured there."""
    present = np.ones((len(split), len(split.views)), bool)
    for rows in _batches(split, column).values():
        if len(rows) >= FEWEST_ROWS_A_BATCH:
            present[rows] = [_has_values(replace(view, scalings=()).take(rows)) for view in split.views]
    present[~(present if split.present is None else present & split.present).any(axis=1)] = True
    return split if present.all() else split.without(present)


def _has_values(view: View) -> bool:
    return any((abs(view.matrix(rows)) > 0).sum() for rows in matrix_chunks(view))


def _fit_correction(points: np.ndarray, batches: Arrays, key: str, data: Dataset) -> Arrays:
    large = {name: points[rows] for name, rows in batches.items() if len(rows) >= FEWEST_ROWS_A_BATCH}
    if 2 * sum(map(len, large.values())) < sum(map(len, batches.values())):
        raise InputError(
            f"{data.source}: --batch {data.batch} puts most rows in batches of fewer than "
            f"{FEWEST_ROWS_A_BATCH}; it takes a column of categories, such as the run or the donor"
        )
    parts = Correction.fit(list(large.values()))._asdict() | {"batches": np.array(list(large))}
    return {f"{key}.{name}": part for name, part in parts.items()}


def _correct(points: np.ndarray, batches: Arrays, key: str, arrays: Arrays) -> None:
    correction = Correction(*(arrays[f"{key}.{name}"] for name in Correction._fields))
    known = arrays[f"{key}.batches"].tolist()
    for name, rows in batches.items():
        if name in known:
            points[rows] = correction.apply(points[rows], known.index(name))
        elif len(rows) >= FEWEST_ROWS_A_BATCH:
            points[rows] = correction.for_new(points[rows]).apply(points[rows], 0)


def _warnings(data: Dataset, stored: Mapping[str, np.ndarray] | None) -> list[str]:
    known = [] if stored is None else stored["coordinates.0.batches"].tolist()
    batches, found = _batches(data.train, data.batch), []
    if "" in batches:
        column = data.batch if stored is None else stored["batch"]
        found.append(f"{len(batches[''])} rows have no value of {column}, and are corrected as one batch")
    if few := [
        name for name, rows in batches.items() if len(rows) < FEWEST_ROWS_A_BATCH and name not in known
    ]:
        shown = ", ".join(map(repr, few[:5]))
        found.append(f"batches of fewer than {FEWEST_ROWS_A_BATCH} rows are not corrected: {shown}")
    return found
