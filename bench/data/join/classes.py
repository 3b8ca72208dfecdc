"""True classes, from whatever numbers or text a file holds to class numbers and names."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bench.data.interpret.labels import is_given, plain_labels
from bench.data.names import natural_key
from bench.data.part import Notes
from bench.errors import InputError


def _check_classes(labels: np.ndarray, where: object, notes: Notes) -> None:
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
        if name == "-1" and len(values) > 2:
            notes.warn("", f"the label {name!r} counts as a class, not as a missing label")


def number_classes(
    vectors: Sequence[Any], names: Sequence[str], where: object, notes: Notes
) -> tuple[list[np.ndarray], list[str]]:
    """Class numbers from 0 for each split, -1 for no label, and the names that they index."""
    vectors = [plain_labels(vector, where) for vector in vectors]
    given = [is_given(vector) for vector in vectors]
    if not given[-1].any():
        raise InputError(f"{where}: no row that is scored has a label; give --labels none")
    if not given[-1].all():
        lacking = np.sum(~given[-1])
        notes.warn(
            "", f"{lacking:,} of {len(given[-1]):,} rows have no label: they are clustered, but not scored"
        )
    labels = np.concatenate(
        [plain_labels(vector[has], where) for vector, has in zip(vectors, given) if has.any()]
    )
    _check_classes(labels, where, notes)
    values, numbers = np.unique(labels, return_inverse=True)
    found = [str(value) for value in values.tolist()]
    if len(names):
        if values.dtype.kind != "i" or values[0] < 0 or values[-1] >= len(names):
            raise InputError(
                f"{where}: labels from {values[0]} to {values[-1]} do not fit {len(names)} class names"
            )
        numbers, found = labels, list(names)
    elif values.dtype.kind == "U":
        order = sorted(range(len(found)), key=lambda position: natural_key(found[position]))
        numbers, found = np.argsort(order)[numbers], [found[position] for position in order]
    every = np.full(sum(map(len, vectors)), -1, np.int64)
    every[np.concatenate(given)] = numbers
    return np.split(every, np.cumsum([len(vector) for vector in vectors])[:-1]), found
