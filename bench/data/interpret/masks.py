"""Arrays that say which rows have which views: n x V masks, and lists of rows."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from bench.data import limits
from bench.data.interpret.columns import features_of, take_ids
from bench.data.interpret.items import Contents, items_of, names_rows
from bench.data.locate.source import File, Place
from bench.data.names import MASK, find_name
from bench.data.part import Features, Mask, Notes
from bench.data.read import Entry, describe
from bench.data.request import Request
from bench.errors import InputError
from methods.view import View, row_chunks

MARKS_ABSENT = re.compile(r"(?i)(is_?)?(missing|absent)(_?(views?|rows|idx|index))?_?[0-9]*")


def is_binary(entry: Entry) -> bool:
    """Whether its shape and values would do for a mask."""
    if entry.values.dtype.kind not in "biuf" or not 0 < min(entry.shape, default=0) <= limits.MAX_VIEWS:
        return False
    return len(entry.shape) <= 2 and bool(np.isin(entry.flat(), (0, 1)).all())


def may_be_mask(entry: Entry, views: int | None) -> bool:
    """A table of which species are present is a view, so a name alone will do only if it says mask."""
    if not (entry.is_matrix and is_binary(entry)):
        return False
    return views is None or min(entry.shape) <= views or "mask" in entry.name.casefold()


def named_masks(entries: list[Entry], request: Request) -> list[Entry]:
    """Of an archive's arrays."""
    key = request.mask if isinstance(request.mask, str) else ""
    if asked := [entry for entry in entries if find_name(key, [entry.name, entry.family])]:
        return asked
    matrices = [entry for entry in entries if entry.is_matrix]
    named = [
        entry
        for entry in matrices
        if MASK.search(entry.name) and not find_name(entry.name, request.views or ())
    ]
    found = [entry for entry in named if may_be_mask(entry, len(matrices) - 1)]
    return found if len(found) < len(matrices) else []


def take_masks(
    place: Place, views: Sequence[str], contents: Contents, notes: Notes
) -> tuple[Place, list[Entry]]:
    """The place without its file of masks, and the masks. `views` are the files that may be views."""
    request = place.request
    for file in place.files:
        asked = isinstance(request.mask, str) and find_name(request.mask, [file.name])
        if (asked or MASK.search(file.name)) and not find_name(file.name, request.views or ()):
            rest = replace(place, files=[other for other in place.files if other is not file])
            found = [entry for entry in mask_entries(file, request, contents) if entry.long_axes]
            # One other file may hold any number of views.
            count = len(others) if len(others := set(views) - {file.name}) > 1 else None
            if found and all(may_be_mask(entry, None if asked else count) for entry in found):
                if request.unmasked:
                    notes.role("left out", file.name, remark="--mask none")
                return rest, found
    return place, []


def mask_entries(file: File, request: Request, contents: Contents) -> list[Entry]:
    """The arrays of a file of masks."""
    entries, unheard = contents(file), Notes()
    item = next(iter(items_of(file, entries, request, unheard).values()))
    if item.arrays or names_rows(entries):
        return entries
    if item.table is None:
        return [Entry(file.name, item.entry.values)]
    rows, rest = take_ids(item.table, replace(request, labels="none"), False, unheard)
    part = features_of(item.table, file.name, rest, rows)
    part = part.with_columns(np.flatnonzero(np.isfinite(part.view[:]).any(axis=0)).tolist())
    return [Entry(file.name, part.view.stored, ids=None if part.counted else part.ids, columns=part.columns)]


def check_rows(mask: Entry, views: list[Features]) -> None:
    ids = mask.ids or next((part.ids for part in views if part.ids and not part.counted), None)
    for part in views:
        if len(part) != len(views[0]) or (part.ids and not part.counted and part.ids != ids):
            raise InputError(
                f"{part.where} and {mask.name} differ in their rows; give the mask's file with --mask"
            )


def apply_mask(
    views: list[Features],
    names: Sequence[str],
    stated: list[Entry],
    others: list[Entry],
    place: Place,
    notes: Notes,
) -> tuple[list[Features], list[Entry]]:
    """The views with the rows marked that lack them, and the arrays that say so.

    `names` are those of all views, in the order of a mask's columns. A `stated` mask is always applied;
    any other array only if the rows that it marks are blank, which also tells which way to read it.
    """
    request, n = place.request, len(views[0])
    if request.mask_file or request.unmasked:
        return views, []
    flags = [entry for entry in others if entry.is_vector and MASK.search(entry.name)]
    groups = (
        [stated]
        if stated
        else [*(list(group) for _, group in groupby(others, lambda entry: entry.family)), flags]
    )
    for group in groups:
        readings = [mask for mask in _readings(group, n, request.fold) if mask.shape[1] == len(names) > 1]
        if not readings and stated:
            raise InputError(
                f"{place.where}: {describe(stated)} is no mask of {n} rows and {len(names)} views; "
                "--mask none leaves it out"
            )
        if not readings or any(part.view.name not in names for part in views):
            continue
        columns = mask_columns([part.view.name for part in views], group[0].columns, names)
        blank = np.column_stack([blank_rows(part.view) for part in views])
        fitting = (own for mask in readings if (own := _fit(mask, columns, blank)) is not None)
        if (present := next(fitting, readings[0][:, columns] if stated else None)) is not None:
            _note(group, place.where, request.fold, notes)
            return [replace(part, present=has) for part, has in zip(views, present.T)], group
    return views, []


def mask_columns(views: Sequence[str], header: Sequence[str] | None, order: Sequence[str]) -> list[int]:
    """A mask's column for each view: by name if its header has them all, else by place in `order`."""
    names = header if header and all(find_name(view, header) for view in views) else order
    return [names.index(find_name(view, names) or view) for view in views]


def given_mask(entries: list[Entry], where: str, fold: int | None, notes: Notes) -> Mask:
    """Of a file of masks."""
    usable = [entry for entry in entries if entry.long_axes and not entry.is_text]
    group = [entry for entry in usable if MASK.search(entry.name) and may_be_mask(entry, None)] or usable
    n = 0
    if all(map(is_binary, group)):
        n = max((max(entry.shape) for entry in group), default=0)
    elif all(entry.is_vector and np.all(entry.flat() <= limits.MAX_ROWS) for entry in group):
        n = int(max(entry.flat().max() for entry in group))
    if not n or (mask := next(_readings(group, n, fold), None)) is None:
        raise InputError(
            f"{where} should hold masks with 0 or 1 in every cell, but holds {describe(entries)}"
        )
    _note(group, where, fold, notes)
    return Mask(where, mask, group[0].columns, ids=group[0].ids, split=None)


def _note(group: list[Entry], where: object, fold: int | None, notes: Notes) -> None:
    folds = len(group) if group[0].is_matrix else 1
    if (fold or 1) > folds:
        raise InputError(f"{where}: --fold {fold} was asked for, but there are {folds} masks")
    used = [group[(fold or 1) - 1]] if folds > 1 else group
    notes.role("mask", where, [entry.name for entry in used], "which rows have which views")
    if folds > 1 and fold is None:
        notes.warn("", f"using the first of {folds} masks; --fold chooses another")


def _readings(group: list[Entry], n: int, fold: int | None) -> Iterator[np.ndarray]:
    """What the arrays may mean, as n x V booleans of the rows present, the likeliest first."""
    if not group or any(entry.values is None or entry.values.dtype.kind not in "biuf" for entry in group):
        return
    masks = []
    if all(entry.is_matrix and n in entry.shape and is_binary(entry) for entry in group):
        entry = group[min(fold or 1, len(group)) - 1]
        mask = entry.flat().reshape(entry.shape) > 0
        masks = [mask if len(mask) == n else mask.T]
    elif all(entry.is_vector and n in entry.shape and is_binary(entry) for entry in group):
        masks = [np.column_stack([entry.flat() > 0 for entry in group])]
    elif all(entry.long_axes <= 1 for entry in group):
        lists = [entry.flat() for entry in group]
        # MATLAB counts rows from 1.
        for numbers in (np.arange(1, n + 1), np.arange(n)):
            if np.isin(np.concatenate(lists), numbers).all():
                masks.append(np.column_stack([np.isin(numbers, rows) for rows in lists]))
    for mask in masks:
        inverted = MARKS_ABSENT.fullmatch(group[0].name) or (
            not mask.any(axis=1).all() and not mask.all(axis=1).any()
        )
        yield from (~mask, mask) if inverted else (mask, ~mask)


def _fit(mask: np.ndarray, columns: list[int], blank: np.ndarray) -> np.ndarray | None:
    """The views' columns of a mask, if it marks blank rows alone. They may lie in another order."""
    if mask.all():
        return None
    if np.all(mask[:, columns] | blank):
        return mask[:, columns]
    marked, found = (Counter(column.tobytes() for column in own.T) for own in (~mask, blank))
    return ~blank if blank.any() and found <= marked else None


def blank_rows(view: View) -> np.ndarray:
    """Those that hold nothing but zeros and NaN."""
    chunks = [slice(None)] if view.is_sparse else row_chunks([view])
    return np.concatenate([(abs(view.matrix(rows, np.float64)) > 0).sum(axis=1) == 0 for rows in chunks])


def unnamed_mask(views: list[Features], place: Place, notes: Notes) -> list[Features]:
    """The views without those that only mark the blank rows of the others: one, or a column a view."""
    flags = [part for part in views if part.view.width == 1 and MASK.search(part.view.name)]
    for group in [*([part] for part in views), flags] if len(set(map(len, views))) == 1 else ():
        rest = [part for part in views if part not in group]
        if sum(part.view.width for part in group) == len(rest):
            entries = [Entry(part.view.name, part.view.matrix()) for part in group]
            marked, used = apply_mask(rest, [part.view.name for part in rest], [], entries, place, notes)
            if used:
                return marked
    return views
