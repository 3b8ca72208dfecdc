"""Rows that lack a view, and scattered empty cells."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bench.data.dataset import Split
from bench.data.interpret.masks import mask_columns
from bench.data.join.rows import Rows, order_by_id
from bench.data.locate.source import Source
from bench.data.names import find_name
from bench.data.part import Annotations, Features, Mask, Notes
from bench.errors import InputError
from methods.view import row_chunks

if TYPE_CHECKING:
    import pandas as pd


def hidden(splits: list[Rows], given: Mask, notes: Notes) -> list[Rows]:
    """With the mask of `--mask` applied, which covers all splits."""
    names, sizes, mask = list(splits[0].views), [rows.n for rows in splits], given.present
    if (ids := [name for rows in splits for name in rows.ids or ()]) and given.ids:
        order = order_by_id(given, ids, "the data", notes)
        mask = mask if order is None else mask[order[order >= 0]]
    by_name = all(find_name(name, given.columns or ()) for name in names)
    if len(mask) != sum(sizes) or not (by_name or mask.shape[1] == len(names)):
        raise InputError(
            f"{given.where} masks {len(mask)} rows of {mask.shape[1]} views, "
            f"but the data has {sum(sizes)} rows of {len(names)}"
        )
    masked = []
    for rows, own in zip(
        splits, np.split(mask[:, mask_columns(names, given.columns, names)], np.cumsum(sizes)[:-1])
    ):
        views = {
            name: rows.views[name].taken(np.where(has, np.arange(rows.n), -1))
            for name, has in zip(names, own.T)
        }
        masked.append(replace(rows, views=views))
    return masked


def without_absent(rows: Rows, source: Source, notes: Notes) -> tuple[Split, dict[str, int]]:
    """The split, with labels as they were found, and each view's count of cells to fill."""
    parts, request = list(rows.views.values()), source.request
    scans = [_scan(part) for part in parts]
    listed = np.column_stack(
        [np.ones(rows.n, bool) if part.present is None else part.present for part in parts]
    )
    present = listed & ~np.column_stack([empty for empty, _ in scans])
    kept = present.all(axis=1) if request.rows == "shared" else np.ones(rows.n, bool)
    if request.fill and (bare := kept & ~present.any(axis=1) & listed.any(axis=1)).any():
        notes.warn("", f"{bare.sum():,} rows have no value at all, and are made of medians alone")
        present[bare] = listed[bare]
    _check_overlap(present, kept, rows.ids, source)
    gaps = np.column_stack([counts for _, counts in scans]) * (present & kept[:, None])
    if gaps.any() and not request.fill:
        raise InputError(_about_gaps(parts, gaps))

    split = Split([part.view for part in parts]).without(present)
    if not kept.all():
        notes.findings.append(f"--rows shared leaves out {np.sum(~kept):,} of {rows.n:,} rows")
        split = Split([view.take(np.flatnonzero(kept)) for view in split.views])
        rows = _only(rows, np.flatnonzero(kept))
    images: Any = rows.images
    split = replace(
        split,
        labels=None if rows.labels is None else rows.labels.values,
        ids=rows.ids,
        images=images if images is None or images.order is not None else images.items,
        annotations=_annotations(rows.annotations) if rows.annotations else None,
        levels=[part.levels for part in parts],
    )
    return split, {name: int(count) for name, count in zip(rows.views, gaps.sum(axis=0)) if count}


def _annotations(parts: Sequence[Annotations]) -> "pd.DataFrame":
    """Namesakes are one annotation if they agree, and else the later ones bear their file's name."""
    import pandas as pd

    columns: dict[str, pd.Series] = {}
    for part in parts:
        for name, column in part.frame.items():
            own = columns.setdefault(str(name), column)
            both = own.notna() & column.notna()
            if own is not column and own[both].tolist() != column[both].tolist():
                columns[f"{Path(part.where).name}:{name}"] = column
            elif own is not column and own.isna().any():
                columns[str(name)] = (
                    own.astype(object).where(own.notna(), column.astype(object)).infer_objects()
                )
    return pd.DataFrame(columns)


def about_absent(split: Split) -> list[str]:
    if split.present is None:
        return []
    lacking = zip(split.views, np.sum(~split.present, axis=0))
    counts = ", ".join(f"{count:,} lack {view.name}" for view, count in lacking if count)
    whole = int(split.complete.sum())
    way_out = f"; --rows shared keeps the {whole:,} complete ones" if whole else ""
    return [f"{len(split) - whole:,} of {len(split):,} rows lack a view ({counts}){way_out}"]


def _scan(part: Features) -> tuple[np.ndarray, np.ndarray]:
    """For each row, whether all its cells are empty, and how many of its numbers are."""
    for fault in part.faults.values():
        raise InputError(fault)
    view = part.view
    empty, counts = np.zeros(len(view), bool), np.zeros(len(view), int)
    numeric = np.setdiff1d(np.arange(view.width), list(part.levels))
    for rows in row_chunks([view]) if view.stored.dtype.kind == "f" else ():
        block = view.stored[rows if view.order is None else view.order[rows]]
        if np.isfinite(block if isinstance(block, np.ndarray) else block.data).all():
            continue
        block = block if isinstance(block, np.ndarray) else block.toarray()
        for row, column in np.argwhere(np.isinf(block)):
            if part.present is None or part.present[rows.start + row]:
                place = _place(part, rows.start + row, column)
                raise InputError(
                    f"{part.where}: view {view.name!r} has infinity in {place}; replace such values"
                )
        gaps = np.isnan(block)
        empty[rows], counts[rows] = gaps.all(axis=1), gaps[:, numeric].sum(axis=1)
    return empty, counts


def _place(part: Features, row: int, column: int) -> str:
    order = part.view.order
    return part.place_of(row if order is None else order[row], column)


def _about_gaps(parts: list[Features], gaps: np.ndarray) -> str:
    position, row = np.argwhere(gaps.T)[0]
    part, total = parts[position], gaps.sum()
    column = next(
        int(at) for at in np.flatnonzero(np.isnan(part.view[row : row + 1])) if at not in part.levels
    )
    counts = ", ".join(
        f"{count:,} in {each.view.name}" for each, count in zip(parts, gaps.sum(axis=0)) if count
    )
    return (
        f"{part.where} has no value or NaN in {_place(part, row, column)}, and the data has "
        f"{total:,} empty {'cells' if total > 1 else 'cell'} ({counts}); --fill median fills them"
    )


def _check_overlap(present: np.ndarray, kept: np.ndarray, ids: Sequence[str] | None, source: Source) -> None:
    if not source.request.fitted and present.shape[1] > 1 and present.sum(axis=1).max() < 2:
        raise InputError(f"{source.where}: no row is in two views, so nothing ties the views together")
    if not kept.any():
        raise InputError(f"{source.where}: no row has all views, so --rows shared keeps none")
    if (bare := np.flatnonzero(kept & ~present.any(axis=1))).size:
        first = f"row {bare[0] + 1}" if ids is None else repr(ids[bare[0]])
        which = f"{first} has" if len(bare) == 1 else f"{len(bare):,} rows, such as {first}, have"
        raise InputError(
            f"{source.where}: {which} no view; --rows shared leaves out the rows that lack any, "
            "and --fill median fills empty cells"
        )


def _only(rows: Rows, kept: np.ndarray) -> Rows:
    """Rows that had no ids keep their numbers."""
    return replace(
        rows,
        ids=[str(row) if rows.ids is None else rows.ids[row] for row in kept],
        labels=None if rows.labels is None else rows.labels.taken(kept),
        images=None if rows.images is None else rows.images.taken(kept),
        annotations=[part.taken(kept) for part in rows.annotations],
    )
