"""Which array holds the true classes, and labels as files hold them: with NaN or empty text for none."""

import re
from typing import Any

import numpy as np
from scipy import sparse

from bench.data.names import CLASSES, IDS, LABELS, find_name, plain_text
from bench.data.part import Notes
from bench.data.read import Entry, describe
from bench.data.request import Request
from bench.errors import InputError, unknown

UNKNOWN = re.compile(
    r"unknown|unk|un(labell?ed|assigned|classified|annotated|defined|determined|specified)|missing|tbd|nan?|null"
    r"|no(t(available|assigned|known|labell?ed|reported|determined)|label|data)"
)
NOT_CLASSES = ("train", "test", "val", "split", "fold", "mask", "index", "idx", "ind", "batch", "missing")


def label_candidates(
    entries: list[Entry], request: Request, where: object
) -> tuple[list[Entry], list[Entry]]:
    """The arrays that are called labels, and the others that look like class numbers."""
    sides = {side for entry in entries if entry.is_matrix for side in entry.shape}
    named = [
        entry
        for entry in entries
        if (entry.is_called(LABELS) or (entry.is_called(CLASSES) and max(entry.shape or [0]) in sides))
        and may_be_labels(entry)
    ]
    if any(entry.is_vector and max(entry.shape) in sides for entry in named):
        named = [entry for entry in named if not entry.is_matrix or _is_one_hot_either_way(entry)]
    if request.label_name:
        names = [name for entry in entries for name in (entry.name, entry.family)]
        if (found := find_name(request.label_name, names)) is None:
            raise InputError(f"{where}: {unknown('file or key of labels', request.label_name, names)}")
        named = [entry for entry in entries if entry.name == found] or [
            entry for entry in entries if entry.family == found
        ]
        if not named[0].long_axes:
            raise InputError(f"{where}: {found} holds no labels that can be read")
    elif not named and request.labels is None:
        for entry in entries:
            if entry.values is None and entry.is_called(LABELS):
                raise InputError(
                    f"{where}: {entry.name} is a MATLAB object, such as a categorical, which cannot be read; "
                    f"save double({entry.name}) instead, or give --labels none"
                )
    rest = [
        entry for entry in entries if entry not in named and entry.is_vector and max(entry.shape) in sides
    ]
    return named, [entry for entry in rest if _looks_like_classes(entry)]


def may_be_labels(entry: Entry) -> bool:
    """A matrix called Y or target is a second view, unless it is one-hot or copies of one vector."""
    if entry.long_axes != 2 or entry.values.ndim != 2:
        return entry.is_vector
    if entry.family.casefold() not in ("y", "l", "lab", "target", "targets"):
        return True
    tall = entry.values if entry.shape[0] >= entry.shape[1] else entry.values.T
    if entry.is_text or not isinstance(tall, np.ndarray):
        return is_one_hot(tall)
    return bool(np.isin(tall, (-1, 0, 1)).all() or np.all(tall == tall[:, :1]))


def _is_one_hot_either_way(entry: Entry) -> bool:
    return is_one_hot(entry.values) or is_one_hot(entry.values.T)


def _looks_like_classes(entry: Entry) -> bool:
    if any(word in entry.name.casefold() for word in NOT_CLASSES):
        return False
    if entry.is_text:
        return 2 <= len(set(entry.flat())) <= max(entry.shape) / 2 and not entry.is_called(IDS)
    return are_class_numbers(entry.flat())


def are_class_numbers(column: np.ndarray) -> bool:
    values = np.unique(column)
    return 2 <= len(values) <= len(column) / 2 and (are_consecutive(values) or values.tolist() == [-1, 1])


def choose_labels(
    named: list[Entry], unnamed: list[Entry], n: int, request: Request, where: object, notes: Notes
) -> list[Entry]:
    """The labels, with their copies if each view has one."""
    if request.labels is not None and not request.label_name:
        return []
    fitting = [entry for entry in named or unnamed if max(entry.shape) == n]
    if named and not fitting:
        raise InputError(f"{where}: the labels {describe(named)} do not fit the views' {n} rows")
    if not fitting:
        return []
    vectors = [label_vector(entry.values, f"{where}: {entry.name}") for entry in fitting]
    if not all(same_classes(vectors[0], vector) for vector in vectors[1:]):
        raise InputError(
            f"{where}: {describe(fitting)} could each be the labels, and they differ; "
            f"choose with --labels {fitting[0].name}, or give --labels none"
        )
    notes.role("labels", where, [entry.name for entry in fitting])
    if not named:
        notes.warn(
            "",
            f"took {fitting[0].name} for the labels, as it looks like classes; --labels none leaves it out",
        )
    return fitting


def label_vector(values: Any, where: object) -> np.ndarray:
    """One label a sample, from a row, a column, identical copies of either, or a one-hot matrix."""
    array = np.squeeze(values.toarray() if sparse.issparse(values) else np.asarray(values))
    if array.ndim == 2 and array.size:
        array = array if len(array) >= array.shape[1] else array.T
        if is_one_hot(signs := np.maximum(array, 0) if array.dtype.kind in "if" else array):
            array = signs.argmax(axis=1)
        elif np.all(array == array[:, :1]):
            array = array[:, 0]
    if array.ndim > 1 or not array.size or array.dtype.kind in "cV":
        raise InputError(
            f"{where}: labels of shape {array.shape} do not give each sample one class; "
            "--labels none leaves them out"
        )
    return plain_labels(np.atleast_1d(array), where)


def says_unknown(label: str) -> bool:
    """Such as Unknown, N/A or a question mark. Na is sodium, and None may well be a treatment."""
    if label in ("", "?", "-1", "--"):
        return True
    return label != "Na" and bool(UNKNOWN.fullmatch(re.sub(r"[\W_]", "", label.casefold())))


def without_unknown(labels: np.ndarray, where: str, notes: Notes) -> np.ndarray:
    """With no label where one only says so, provided that two classes remain."""
    values = np.unique(labels[is_given(labels)]).tolist()
    if labels.dtype.kind == "U":
        unknown = [value for value in values if says_unknown(value)]
    else:
        # One negative code, unless it is the end of a scale, as in -1, 0, 1.
        negative = [value for value in values if value < 0]
        unknown = negative if len(negative) == 1 and values != [values[0], 0, -values[0]] else []
    if not unknown or len(values) - len(unknown) < 2:
        return labels
    notes.warn(where, f"taken for no label, not for a class: {', '.join(map(repr, unknown))}")
    return np.where(np.isin(labels, unknown), "" if labels.dtype.kind == "U" else np.nan, labels)


def is_one_hot(matrix: Any) -> bool:
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or not 2 <= matrix.shape[1] < matrix.shape[0]:
        return False
    return bool(np.all((matrix == 1).sum(axis=1) == 1) and np.all((matrix != 0).sum(axis=1) == 1))


def are_consecutive(values: np.ndarray) -> bool:
    """Whether these sorted, distinct values count up from 0 or from 1."""
    return any(np.array_equal(values, np.arange(len(values)) + start) for start in (0, 1))


def plain_labels(labels: Any, where: object) -> np.ndarray:
    """As whole numbers where they all are, else as numbers with NaN, or as text."""
    if labels.dtype.kind == "O":
        import pandas as pd

        if any(np.ndim(label) for label in labels):
            raise InputError(f"{where}: each label must be one number or name")
        none = "" if any(isinstance(label, str | bytes) for label in labels) else np.nan
        labels = np.array(np.where(pd.isna(labels), none, labels).tolist())
    if labels.dtype.kind == "S":
        labels = np.strings.decode(labels, "utf-8", "backslashreplace")
    if labels.dtype.kind not in "biuf":
        distinct, positions = np.unique(labels.astype(str), return_inverse=True)
        return np.array([" ".join(plain_text(name).split()) for name in distinct], str)[positions]
    if labels.dtype.kind != "f" or (np.all(labels == np.round(labels)) and np.all(np.abs(labels) < 2**53)):
        return labels.astype(np.int64)
    return labels


def is_given(labels: np.ndarray) -> np.ndarray:
    return labels != "" if labels.dtype.kind == "U" else np.isfinite(labels)


def same_classes(first: Any, second: Any) -> bool:
    """Whether two vectors group alike the rows that both label, whatever they call the groups."""
    both = is_given(first) & is_given(second)
    pairs = set(zip(first[both].tolist(), second[both].tolist()))
    return len(pairs) == len(dict(pairs)) == len({other for _, other in pairs})


def merged(first: Any, second: Any) -> np.ndarray:
    """Of two vectors of the same classes, the first with the second's labels where it has none."""
    if (known := is_given(first)).all():
        return first
    names = dict(zip(second[known].tolist(), first[known].tolist()))
    pairs = zip(first.tolist(), second.tolist(), known, is_given(second))
    return np.array(
        [names.get(other, other) if fills and not has else own for own, other, has, fills in pairs]
    )
