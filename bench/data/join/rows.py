"""Match the rows of a split's parts: by id where they have ids, else by position."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from bench.data.interpret.labels import merged, same_classes
from bench.data.join.ids import order_by_id, orders, spelt_like
from bench.data.locate.source import Source
from bench.data.part import Annotations, Features, Labels, Media, Notes, Part
from bench.errors import InputError

AnyPart = TypeVar("AnyPart", bound=Part)


@dataclass(frozen=True, eq=False)
class Rows:
    """One split, with all its parts in one order."""

    n: int
    ids: list[str] | None
    views: dict[str, Features]
    labels: Labels | None
    images: Media | None
    annotations: list[Annotations]


def match_splits(parts: Sequence[Part], source: Source, notes: Notes) -> dict[str, Rows]:
    """The test tables' columns are still in their own order."""
    request, splits = source.request, {}
    later = [part for part in parts if _is_matched_later(part, parts)]
    for name in ("train", "test"):
        if any(isinstance(part, Features | Media) and part.split == name for part in parts):
            splits[name] = _match([part for part in parts if part.split == name], later, source, notes)
    if not splits:
        raise InputError(f"{source.where} has no features")
    if request.split not in (None, *splits):
        raise InputError(f"{source.where} has no {request.split} split")
    for part in later:
        covered = {name: splits[name] for name in splits if (part.split or request.split) in (None, name)}
        try:
            found = _spread(part, covered, notes) if covered else {}
        except InputError as fault:
            if not isinstance(part, Annotations) or part.asked:
                raise
            notes.warn(part.where, "left out, as its rows are not the data's; inspect shows how", str(fault))
            continue
        for name, own in found.items():
            change: Any = (
                {"labels": own}
                if isinstance(own, Labels)
                else {"annotations": [*splits[name].annotations, own]}
            )
            splits[name] = replace(splits[name], **change)
    return splits


def _is_matched_later(part: Part, parts: Sequence[Part]) -> bool:
    """Annotations add no rows, and those in a view's own table go where its other columns go."""
    if isinstance(part, Annotations):
        return not part.split or not any(_is_beside(part, other) for other in parts)
    return isinstance(part, Labels) and part.apart


def _is_beside(part: Annotations, other: Part) -> bool:
    is_joined = isinstance(other, Features | Media) or (isinstance(other, Labels) and not other.apart)
    return is_joined and (other.where, other.split, len(other)) == (part.where, part.split, len(part))


def _match(given: list[Part], later: list[Part], source: Source, notes: Notes) -> Rows:
    """Rows come in the order of the first view that has all ids."""
    parts = [part for part in given if isinstance(part, Features | Labels | Media) and part not in later]
    keyed = [part.ids or () for part in parts if isinstance(part, Features) and not part.counted]
    parts = [_without_header(part, chain(*keyed), len(parts[0]), notes) for part in parts]
    ids, found = orders(parts, bool(source.request.fitted), notes)
    if len({len(part if order is None else order) for part, order in zip(parts, found)}) > 1:
        raise InputError(f"{source.where}: {_uneven(parts)}")
    by_table = {part.where: order for part, order in zip(parts, found)}
    about = [part for part in given if isinstance(part, Annotations)]
    beside = [(part, by_table[part.where]) for part in about if part not in later]
    annotations = [part if order is None else part.taken(order) for part, order in beside]
    parts = [part if order is None else part.taken(order) for part, order in zip(parts, found)]

    features = [part for part in parts if isinstance(part, Features)]
    if len(views := {part.view.name: part for part in features}) < len(features):
        raise InputError(
            f"{source.where}: two views share a name: {', '.join(part.view.name for part in features)}"
        )
    n = len(parts[0])
    lists = [
        *(part for part in about if part.names_rows and len(part) == n),
        *(part for part in given if type(part) is Part),
    ]
    if ids is None and (first := next((part for part in lists if part.ids), None)):
        ids = first.ids or []
        if not len(ids) == len(set(ids)) == n:
            raise InputError(
                f"{first.where} has {len(ids)} ids, {len(set(ids))} of them distinct, for {n} rows"
            )
    images = next((part for part in parts if isinstance(part, Media) and part.kind == "images"), None)
    return Rows(
        n, ids, views, _agreed([part for part in parts if isinstance(part, Labels)]), images, annotations
    )


def _agreed(labelled: list[Labels]) -> Labels | None:
    """The last, with the others' labels where it has none."""
    for other in labelled[:-1]:
        if not same_classes(other.values, labelled[-1].values):
            raise InputError(
                f"the labels in {other.where} and in {labelled[-1].where} differ; are the rows in one order? "
                "--labels FILE or --labels none sets both aside"
            )
        labelled[-1] = replace(labelled[-1], values=merged(labelled[-1].values, other.values))
    return labelled[-1] if labelled else None


def _without_header(part: AnyPart, ids: Iterable[str], n: int, notes: Notes) -> AnyPart:
    if not (isinstance(part, Labels) and part.may_have_header):
        return part
    known = set(ids)
    if not (part.ids[0] not in known if part.ids and known else len(part) == n + 1):
        return part
    # A 0 may as well be the label of a row that the views lack.
    say = notes.find if part.values.dtype.kind == "U" else notes.warn
    say(part.where, f"the first row, {part.values[0]}, was taken for a header")
    return replace(part, values=part.values[1:], ids=part.ids and part.ids[1:])


def _uneven(parts: Sequence[Part]) -> str:
    counts = ", ".join(dict.fromkeys(f"{Path(part.where).name} has {len(part)}" for part in parts))
    sizes = {part.view.width if isinstance(part, Features) else len(part) for part in parts}
    advice = "; if a sample is a column, give --samples-in columns" if len(sizes) == 1 else ""
    return f"different row counts: {counts}{advice}"


def _spread(part: AnyPart, splits: dict[str, Rows], notes: Notes) -> dict[str, AnyPart]:
    """Labels or annotations for rows that are matched already, by split."""
    sizes = [rows.n for rows in splits.values()]
    listed, n = [name for rows in splits.values() for name in rows.ids or ()], sum(sizes)
    ids, are_labels = listed if len(set(listed)) == n else None, isinstance(part, Labels)
    part = _without_header(part, ids or (), n, notes)
    has_names = not are_labels and ids is None and not all(map(str.isdecimal, part.ids or ()))
    if part.ids is None or has_names or (part.counted and set(part.ids) != set(ids or ())):
        if len(part) != n:
            kind = "labels" if are_labels else "rows"
            raise InputError(f"{part.where}: there are {len(part)} {kind}, but the data has {n} rows")
        if not are_labels and (has_names or ids):
            notes.warn(part.where, "matched with the data by position, as only one of them has ids")
        order = None
    else:
        own = [name.replace("\\", "/") for name in part.ids]
        order = order_by_id(replace(part, ids=own), spelt_like(ids, own, n), "the data", notes)
        if ids is None and order is not None and len(part) != np.sum(order >= 0):
            raise InputError(f"the data has no ids, and those of {part.where} are not its row numbers")
        if ids is None and len(part) < n and not {"0", str(n)} & set(own):
            notes.warn(part.where, "its ids were taken for row numbers from 1")
    pieces = np.split(np.arange(n) if order is None else order, np.cumsum(sizes)[:-1])
    return {name: part.taken(piece) for name, piece in zip(splits, pieces)}
