"""Data that does not lie as a row a sample: features in rows, long tables and triplets."""

import re
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from bench.data.interpret.columns import SURE_ROWS, counts_rows, features_of, first_repeat, is_measured
from bench.data.interpret.table import SUMMARY, Table, is_key_name
from bench.data.names import is_label_column
from bench.data.part import Features, Notes, Part, as_view
from bench.data.request import Request
from bench.errors import InputError

FEATURE_NAME = re.compile(
    r"(?i)(hugo|entrez|ensembl|gene|feature|probe|protein|transcript|peak|otu|asv|taxon|metabolite|mirna|variable)s?"
    r"([\W_]*(gene|set))?[\W_]*(id|name|symbol|number|no)?s?|symbol|id_ref"
)
ABOUT_FEATURES = re.compile(
    r"(?i)(gene[\W_]*|chrom[\W_]*|effective[\W_]*)?(start|end|stop|length|width|pos(ition)?|strand|chr(om(osome)?)?)"
    r"|locus[\W_]*id|gweight|m/?z|rt|retention[\W_]*time"
)
SAMPLE_NAME = re.compile(r"(?i)id|.*(sample|patient|subject|cell|barcode|file|image|item|user).*")
TURN = "if a sample is a column, give --samples-in columns; else --samples-in rows"
MOST_LONG_COLUMNS = 8


def turned_part(table: Table, name: str, notes: Notes) -> Features:
    """A sample a column: the header holds the ids, and other columns describe the features."""
    header, where = table.header, table.where
    has_names = table.holds_words(0) or bool(header and is_key_name(header[0], 0))
    about = _about_features(table, int(has_names))
    positions = [at for at in range(int(has_names), len(table.columns)) if at not in about]
    upright = features_of(table, name, positions, Part(where))
    for fault in upright.faults.values():
        raise InputError(fault)
    notes.find(where, "one sample a column")
    if about:
        notes.role("left out", where, list(map(table.name, about)), "about the features")
        listed = ", ".join(map(table.quoted, about))
        notes.warn(where, f"left out column {listed}, which describes the features and is no sample")
    naming = [0] if has_names else [at for at in about if table.holds_words(at)]
    columns = table.text(naming[0]).tolist() if naming else None
    if columns and SUMMARY.fullmatch(columns[-1]):
        notes.warn(
            where, f"row {table.row_numbers[-1]} ({columns[-1]}) is a feature; if it is a summary, remove it"
        )
    if ids := header and [header[at] for at in positions]:
        notes.role("ids", where, remark="the header")
        if (repeated := first_repeat(ids)) is not None:
            raise InputError(f"{where}: duplicate id {ids[repeated]!r} in the header")
    return Features(
        where,
        as_view(upright.view.stored.T, name, where),
        columns,
        cell=lambda row, column: table.place_of(column, positions[row]),
        ids=ids,
        counted=bool(ids and counts_rows(ids)),
    )


def _about_features(table: Table, start: int) -> list[int]:
    """Columns of words, totals, and those before the first sample that are named so or hold codes."""
    every = range(start, len(table.columns))
    summaries = [at for at, name in enumerate(table.header or ()) if SUMMARY.fullmatch(name)]
    found = [at for at in every if table.holds_words(at) or at in summaries]
    numeric = [at for at in every if at not in found]
    for at in numeric[:-1] if table.header else ():
        name = table.header[at] if table.header else ""
        if not (
            FEATURE_NAME.fullmatch(name)
            or ABOUT_FEATURES.fullmatch(name)
            or _holds_codes(table, at, numeric[-1])
        ):
            break
        found.append(at)
    return sorted(found)


def _holds_codes(table: Table, position: int, sample: int) -> bool:
    """Whole numbers, far larger than a sample's, or a count of the rows."""
    own, usual = (values[np.isfinite(values)] for values in map(table.numbers, (position, sample)))
    if len(own) < SURE_ROWS or not len(usual) or np.any(own % 1) or len(set(own)) < 0.8 * len(own):
        return False
    counts = bool(np.all(np.diff(own) == 1))
    return counts or (np.mean(usual % 1 > 0) > 0.5 and np.median(own) > 3 * np.abs(usual).max())


def check_way(tables: Sequence[Table], labels: Table | None, request: Request, labelled: bool) -> list[str]:
    """Refuse tables that are long, or that match by their columns and not by their rows. Returns warnings."""
    for table in tables if not (request.id_column or set(request.encode or ()) - {"auto"}) else ():
        _check_wide(table)
    headed = {table: table.header for table in tables if table.header and len(table.columns) > 3}
    if request.samples_in or not headed:
        return []
    first, headers = next(iter(headed)), [set(header[1:]) for header in headed.values()]
    shared = {name for name in set.intersection(*headers) if not name.isdecimal()}
    if labels and len(labels.columns) > 1 and 2 * len(shared.intersection(labels.text(0))) > len(headers[0]):
        raise InputError(f"the ids in {labels.where} name the columns of {first.where}, not its rows; {TURN}")
    corners = [header[0] for header in headed.values()]
    of_features = [corner for corner in corners if FEATURE_NAME.fullmatch(corner)]
    labelled = labelled or bool(request.label_name) or any(map(is_label_column, shared))
    if len(headed) > 1 and 2 * len(shared) > min(map(len, headers)):
        fact = f"the tables share {len(shared)} column names, such as {min(shared)!r}"
        rows = [set(table.text(0)) for table in headed if table.holds_words(0)]
        if len(rows) == len(headed) and 2 * len(set.intersection(*rows)) < min(map(len, rows)):
            raise InputError(f"{first.where}: unmatched ids: {fact}, but few names of rows; {TURN}")
        if not labelled and (of_features or not all(map(SAMPLE_NAME.fullmatch, corners))):
            return [f"the tables share {len(shared)} column names, so the rows may be features; {TURN}"]
    if of_features and not labelled and not is_measured(first, 0):
        return [f"the rows are named in the column {of_features[0]!r}, so they may be features; {TURN}"]
    return []


def _check_wide(table: Table) -> None:
    """A long table has one column of values, and two of names whose pairs never repeat."""
    every = range(len(table.columns))
    if not 3 <= len(every) <= MOST_LONG_COLUMNS or len(table) < SURE_ROWS:
        return
    header = table.header or [""] * len(every)
    naming = [at for at in every if table.holds_words(at) or FEATURE_NAME.fullmatch(header[at])]
    if not naming or any(table.kind(at) == "vectors" for at in every):
        return
    counts = {at: table.columns[at].nunique() for at in every}
    keys = [at for at in every if at in naming or SAMPLE_NAME.fullmatch(header[at])]
    keys = [at for at in keys if 2 <= counts[at] <= len(table) / 2]
    # The first column may be pandas' index.
    values = [
        at
        for at in every
        if at not in keys and counts[at] > 1 and not table.holds_words(at) and (at or header[0])
    ]
    for size in (2, 3) if len(values) == 1 and set(naming) & set(keys) else ():
        for chosen in combinations(keys, size):
            if len(set(zip(*map(table.text, chosen)))) == len(table):
                names = " and ".join(map(table.quoted, chosen))
                raise InputError(
                    f"{table.where} is a long table, with a row for each {names}; "
                    "spread it (pandas' pivot, R's pivot_wider) to a wide table a view, with a row a sample"
                )


def are_triplets(values: Any) -> bool:
    """Whether each row gives the row, the column and the value of one cell of a sparse matrix."""
    if not isinstance(values, np.ndarray) or values.shape[1:] != (3,) or len(values) < 3 * SURE_ROWS:
        return False
    places = values[:, :2]
    if (
        values.dtype.kind not in "iuf"
        or not np.all((places >= 0) & (places % 1 == 0))
        or not values[:, 2].all()
    ):
        return False
    # One of the two counts the samples, each of which has several cells.
    counts = [np.unique(column) for column in places.T]
    counted = any(own[0] <= 1 and own[-1] <= len(own) <= len(values) / 2 for own in counts)
    return counted and len(np.unique(places, axis=0)) == len(values)


def about_triplets(names: str) -> str:
    return (
        f"{names} look like triplets (row, column, value) of a sparse matrix; if so, save the matrix itself, "
        "made by MATLAB's spconvert or scipy.sparse.coo_array"
    )
