"""Vectors of labels as files hold them: numbers or text, with NaN or empty text for none."""

from typing import Any

import numpy as np

from bench.data.names import plain_text
from bench.errors import InputError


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
