"""Match the rows of a split's parts: by id where they have ids, else by position."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from bench.data.join.classes import same_classes
from bench.data.locate.source import Source
from bench.data.names import plain_text
from bench.data.part import Part
from bench.errors import InputError


@dataclass(eq=False)
class Rows:
    """One split, with all its parts in one order."""

    n: int
    views: dict[str, Part]
    labels: Part | None
    ids: list[str] | None
    images: Sequence[Any] | None


def match_splits(parts: Sequence[Part], source: Source) -> dict[str, Rows]:
    """The splits that were asked for. The test tables' columns are still in their own order."""
    own = {
        name: [part for part in parts if part.split == name and not part.apart] for name in ("train", "test")
    }
    splits = {name: _match(found, source) for name, found in own.items() if found}
    if (asked := source.request.split) not in (None, *splits):
        raise InputError(f"{source.where} has no {asked} split")
    for part in parts:
        if part.apart:
            only = part.split or asked
            _attach(part, [rows for name, rows in splits.items() if only in (None, name)], source)
    return splits


def _match(parts: list[Part], source: Source) -> Rows:
    """Rows come in the order of the first part that has ids."""
    lists = [part for part in parts if part.view is None and part.labels is None and part.images is None]
    parts = [
        _without_header(part, parts[0].ids, len(parts[0]), source) for part in parts if part not in lists
    ]
    ids, orders = _orders(parts, source)
    if len({len(part) for part in parts}) > 1:
        raise InputError(f"{source.where}: {_uneven(parts)}")
    parts = [part if order is None else _taken(part, order) for part, order in zip(parts, orders)]
    labelled = [part for part in parts if part.labels is not None]
    for other in labelled[:-1]:
        if not same_classes(other.labels, labelled[-1].labels):
            raise InputError(
                f"the labels in {other.where} and in {labelled[-1].where} differ; are the rows in one order? "
                "--labels FILE or --labels none sets both aside"
            )
    views = {part.view.name: part for part in parts if part.view is not None}
    if len(views) < len(names := [part.view.name for part in parts if part.view is not None]):
        raise InputError(f"{source.where}: two views share a name: {', '.join(names)}")
    images = next((part.images for part in parts if part.images is not None), None)
    if not views and images is None:
        raise InputError(f"{source.where} holds labels but no features")
    n = len(parts[0])
    if ids is None and lists and (ids := lists[0].ids) and not len(ids) == len(set(ids)) == n:
        raise InputError(
            f"{lists[0].where} has {len(ids)} ids, {len(set(ids))} of them distinct, for {n} rows"
        )
    return Rows(n, views, labelled[-1] if labelled else None, ids, images)


def _taken(part: Part, order: np.ndarray) -> Part:
    labels = None if part.labels is None else part.labels[order]
    return replace(part, view=None if part.view is None else part.view.take(order), labels=labels)


def _without_header(part: Part, ids: Sequence[str] | None, n: int, source: Source) -> Part:
    if not part.may_have_header or len(part) != n + 1 or (part.ids and part.ids[0] in (ids or ())):
        return part
    assert part.labels is not None
    # A 0 may as well be the label of a row that the views lack.
    notes = source.findings if part.labels.dtype.kind == "U" else source.warnings
    notes.append(f"{Path(part.where).name}: the first row, {part.labels[0]}, was taken for a header")
    return replace(part, labels=part.labels[1:], ids=part.ids and part.ids[1:])


def _orders(parts: Sequence[Part], source: Source) -> tuple[list[str] | None, list[np.ndarray | None]]:
    """The ids, and for each part the order that puts its rows in theirs."""
    first = next((part for part in parts if part.ids is not None and not part.counted), None)
    if first is None or first.ids is None:
        from_one = (part.ids for part in parts if part.ids and part.ids[0] == "1")
        return next(from_one, None), [None] * len(parts)
    known = set(first.ids)
    keyed = [part for part in parts if part.ids is not None and (not part.counted or set(part.ids) == known)]
    first = keyed[0]
    orders = [_order_by_id(part, first.ids or [], first.where) if part in keyed else None for part in parts]
    if unkeyed := [part for part in parts if part not in keyed]:
        shuffled_count = (
            first.view is None and all(map(str.isdecimal, known)) and first.ids != sorted(known, key=int)
        )
        if shuffled_count or any(order is not None for order in orders):
            raise InputError(
                f"{unkeyed[0].where} has no ids, and the files that have are not in one plain order; "
                "give it an id column"
            )
        names = ", ".join(Path(part.where).name for part in unkeyed)
        source.warnings.append(
            f"no ids in {names}: rows are taken to be in the order of {Path(first.where).name}"
        )
    if counted := [Path(part.where).name for part in keyed if part.counted]:
        source.warnings.append(f"the row numbers in {', '.join(counted)} were matched with the others' ids")
    return None if first.counted and "0" in known else first.ids, orders


def _order_by_id(part: Part, ids: Sequence[str], source: str) -> np.ndarray | None:
    """None if the part is in that order already."""
    if part.ids is None or part.ids == ids:
        return None
    ids = list(map(plain_text, ids))
    rows = {plain_text(name): row for row, name in enumerate(part.ids)}
    if len(rows) < len(part.ids) or len(set(ids)) < len(ids):
        raise InputError(f"duplicate ids in {part.where} or {source}: two differ only in invisible ways")
    order = [rows.get(name, -1) for name in ids]
    if len(ids) == len(rows) and -1 not in order:
        return np.array(order)
    wanted = set(ids)
    lacks = [
        f"{lacking} lacks {_some(names)} of {having}"
        for lacking, having, names in (
            (part.where, source, [name for name in ids if name not in rows]),
            (source, part.where, [name for name in rows if name not in wanted]),
        )
        if names
    ]
    raise InputError(f"unmatched ids among {len(ids)} and {len(rows)} rows: {'; '.join(lacks)}")


def _some(ids: list[str]) -> str:
    return ", ".join(map(repr, ids[:3])) + (f" and {len(ids) - 3} more" if len(ids) > 3 else "")


def _uneven(parts: Sequence[Part]) -> str:
    counts = ", ".join(f"{Path(part.where).name} has {len(part)}" for part in parts)
    sizes = {len(part) if part.view is None else part.view.width for part in parts}
    advice = "; if a sample is a column, give --samples-in columns" if len(sizes) == 1 else ""
    return f"different row counts: {counts}{advice}"


def _attach(part: Part, splits: list[Rows], source: Source) -> None:
    """Labels for rows that are matched already. File names match with or without folder and extension."""
    sizes = [rows.n for rows in splits]
    listed, n = [name for rows in splits for name in rows.ids or ()], sum(sizes)
    ids = listed if len(set(listed)) == n else None
    part = _without_header(part, ids, n, source)
    if part.ids is None or (part.counted and set(part.ids) != set(ids or ())):
        if len(part) != n:
            raise InputError(f"{part.where}: there are {len(part)} labels, but the data has {n} rows")
        order = None
    else:
        part.ids = [name.replace("\\", "/") for name in part.ids]
        order = _order_by_id(part, _spelt_like(ids, part.ids, n), "the data")
    for rows, own in zip(splits, np.split(np.arange(n) if order is None else order, np.cumsum(sizes)[:-1])):
        rows.labels = _taken(part, own)
    source.findings.append(f"labels: {part.where}")


def _spelt_like(ids: Sequence[str] | None, theirs: list[str], n: int) -> list[str]:
    if ids is None:
        start = 0 if "0" in theirs else 1
        return [str(row + start) for row in range(n)]
    paths = [PurePosixPath(name) for name in ids]
    spellings = [
        list(ids),
        [path.name for path in paths],
        [str(path.parent / path.stem) for path in paths],
        [path.stem for path in paths],
    ]
    known = set(theirs)
    spellings = [names for names in spellings if len(set(names)) == n]
    return max(spellings, key=lambda names: len(known.intersection(names)))
