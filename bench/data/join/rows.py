"""Match the rows of a split's parts: by id where they have ids, else by position."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.data.join.ids import order_by_id, orders, spelt_like
from bench.data.label_vectors import merged, same_classes
from bench.data.locate.source import Source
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
    annotations: Any = None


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
    about = [part for part in parts if part.annotations]
    known = [name for part in parts if part.view is not None and not part.counted for name in part.ids or ()]
    parts = [_without_header(part, known, len(parts[0]), source) for part in parts if part not in lists]
    ids, found = orders(parts, source)
    if len({len(part if order is None else order) for part, order in zip(parts, found)}) > 1:
        raise InputError(f"{source.where}: {_uneven(parts)}")
    parts = [part if order is None else part.taken(order) for part, order in zip(parts, found)]
    labelled = [part for part in parts if part.labels is not None]
    for other in labelled[:-1]:
        if not same_classes(other.labels, labelled[-1].labels):
            raise InputError(
                f"the labels in {other.where} and in {labelled[-1].where} differ; are the rows in one order? "
                "--labels FILE or --labels none sets both aside"
            )
        labelled[-1] = replace(labelled[-1], labels=merged(labelled[-1].labels, other.labels))
    views = {part.view.name: part for part in parts if part.view is not None}
    if len(views) < len(names := [part.view.name for part in parts if part.view is not None]):
        raise InputError(f"{source.where}: two views share a name: {', '.join(names)}")
    images = next((part.images for part in parts if part.images is not None), None)
    if not views and images is None:
        raise InputError(f"{source.where} holds labels but no features")
    n = len(parts[0])
    lists = [part for part in lists if part.ids]
    if ids is None and lists and (ids := lists[0].ids) and not len(ids) == len(set(ids)) == n:
        raise InputError(
            f"{lists[0].where} has {len(ids)} ids, {len(set(ids))} of them distinct, for {n} rows"
        )
    return Rows(n, views, labelled[-1] if labelled else None, ids, images, _annotations(about, ids, n))


def _annotations(parts: list[Part], ids: list[str] | None, n: int) -> Any:
    if not parts:
        return None
    import pandas as pd

    frames = [pd.DataFrame(part.annotations, index=part.ids if ids else None) for part in parts]
    found = [frame.reindex(ids if ids and part.ids else range(n)) for frame, part in zip(frames, parts)]
    return pd.concat([frame.reset_index(drop=True) for frame in found], axis=1)


def _without_header(part: Part, ids: Sequence[str] | None, n: int, source: Source) -> Part:
    is_extra = part.ids[0] not in ids if part.ids and ids else len(part) == n + 1
    if not (part.may_have_header and is_extra):
        return part
    assert part.labels is not None
    # A 0 may as well be the label of a row that the views lack.
    notes = source.findings if part.labels.dtype.kind == "U" else source.warnings
    notes.append(f"{Path(part.where).name}: the first row, {part.labels[0]}, was taken for a header")
    return replace(part, labels=part.labels[1:], ids=part.ids and part.ids[1:])


def _uneven(parts: Sequence[Part]) -> str:
    counts = ", ".join(f"{Path(part.where).name} has {len(part)}" for part in parts)
    sizes = {len(part) if part.view is None else part.view.width for part in parts}
    advice = "; if a sample is a column, give --samples-in columns" if len(sizes) == 1 else ""
    return f"different row counts: {counts}{advice}"


def _attach(part: Part, splits: list[Rows], source: Source) -> None:
    """Labels for rows that are matched already."""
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
        order = order_by_id(part, spelt_like(ids, part.ids, n), "the data", source)
        if ids is None and order is not None and len(part) != np.sum(order >= 0):
            raise InputError(f"the data has no ids, and those of {part.where} are not its row numbers")
        if ids is None and len(part) < n and not {"0", str(n)} & set(part.ids):
            source.warnings.append(f"the ids in {part.where} were taken for row numbers from 1")
    for rows, own in zip(splits, np.split(np.arange(n) if order is None else order, np.cumsum(sizes)[:-1])):
        rows.labels = part.taken(own)
    source.findings.append(f"labels: {part.where}")
