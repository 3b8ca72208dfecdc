"""True classes, from whatever numbers or text a file holds to class numbers and names."""

from collections.abc import Sequence

import numpy as np

from bench.data.names import natural_key, plain_text
from bench.errors import InputError


def plain_labels(labels: np.ndarray, where: object) -> np.ndarray:
    """As whole numbers where they all are, else as text."""
    if labels.dtype.kind == "O":
        import pandas as pd

        if any(np.ndim(label) for label in labels):
            raise InputError(f"{where}: each label must be one number or name")
        labels = np.array(np.where(pd.isna(labels), "", labels).tolist())
    if labels.dtype.kind == "S":
        labels = np.strings.decode(labels, "utf-8", "backslashreplace")
    if labels.dtype.kind in "biu":
        return labels.astype(np.int64)
    if labels.dtype.kind == "f":
        absent = ~np.isfinite(labels)
    else:
        distinct, positions = np.unique(labels.astype(str), return_inverse=True)
        labels = np.array([" ".join(plain_text(name).split()) for name in distinct])[positions]
        absent = labels == ""
    if absent.any():
        raise InputError(
            f"{where}: row {absent.argmax() + 1} has no label; label every row, or give --labels none"
        )
    if labels.dtype.kind == "f" and np.all(labels == np.round(labels)) and np.all(np.abs(labels) < 2**53):
        return labels.astype(np.int64)
    return labels


def same_classes(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two vectors group the rows alike, whatever they call the groups."""
    codes = [np.unique(vector, return_inverse=True)[1] for vector in (first, second)]
    counts = [int(own.max()) + 1 for own in codes]
    return counts[0] == counts[1] == len(np.unique(codes[0] * counts[1] + codes[1]))


def check_classes(labels: np.ndarray, where: object, warnings: list[str]) -> None:
    """Refuse what cannot be classes: ids, measurements, or one name in two spellings."""
    values = np.unique(labels)
    if len(labels) >= 10 and len(values) > (0.5 if labels.dtype.kind == "f" else 0.9) * len(labels):
        raise InputError(
            f"{where}: the {len(labels)} labels have {len(values)} different values, such as {values[-1]}, "
            "so they are no classes; name others with --labels, or give --labels none"
        )
    spellings: dict[str, str] = {}
    for name in map(str, values.tolist()):
        # Single letters, as in sets of characters, may well differ by case alone.
        other = spellings.setdefault(name.casefold().rstrip(".,;") if len(name) > 1 else name, name)
        if other != name:
            raise InputError(
                f"{where}: the labels {other!r} and {name!r} differ only in letter case or a final mark; "
                "spell a class one way"
            )
        if name.casefold() in ("na", "n/a", "?", "null") or (name == "-1" and len(values) > 2):
            warnings.append(f"the label {name!r} counts as a class, not as a missing label")


def number_classes(
    vectors: Sequence[np.ndarray], names: Sequence[str], where: object
) -> tuple[list[np.ndarray], list[str]]:
    """Class numbers from 0 for each split, and the names that they index."""
    values, numbers = np.unique(np.concatenate(vectors), return_inverse=True)
    if len(names):
        if values.dtype.kind != "i" or values[0] < 0 or values[-1] >= len(names):
            raise InputError(
                f"{where}: labels from {values[0]} to {values[-1]} do not fit {len(names)} class names"
            )
        return list(vectors), list(names)
    found = [str(value) for value in values.tolist()]
    if values.dtype.kind == "U":
        order = sorted(range(len(found)), key=lambda position: natural_key(found[position]))
        numbers, found = np.argsort(order)[numbers], [found[position] for position in order]
    return np.split(numbers.astype(np.int64), np.cumsum([len(vector) for vector in vectors])[:-1]), found
