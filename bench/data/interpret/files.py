"""Files, sheets or objects that are one view each, and perhaps one of labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bench.data import limits
from bench.data.formats import FORMATS, format_of
from bench.data.interpret import columns, hints, layouts, masks
from bench.data.interpret.labels import LABEL_NAME, is_label_file, label_vector, may_be_labels
from bench.data.interpret.table import Table
from bench.data.locate.source import File, Place, Source
from bench.data.names import find_name, is_called, match_name
from bench.data.part import LIKELY_COUNTS, Part, as_view
from bench.data.read import Contents
from bench.data.read.entry import OBSERVATIONS, Entry, describe
from bench.data.request import Request
from bench.errors import InputError, unknown


class Item(NamedTuple):
    """A table or an array, and how to speak of it."""

    where: str
    table: Table | None = None
    array: Any = None
    ids: list[str] | None = None
    columns: list[str] | None = None

    def has(self, column: str) -> bool:
        return self.table is not None and find_name(column, self.table.header or ()) is not None


def items_of(file: File, request: Request, contents: Contents, what: str = "view") -> dict[str, Item]:
    """The one item that a file holds, under the file's name, or a workbook's several under theirs."""
    entries, is_path = contents(file), isinstance(file.origin, Path)
    where = str(file.origin) if is_path else file.name
    if is_annotated(entries):
        return _annotated_items(entries, where, request)
    if is_path and format_of(file.origin).is_archive:
        entries = [entry for entry in entries if entry.long_axes]
        named = [entry for entry in entries if what != "view" and hints.is_called(entry, LABEL_NAME)]
        if len(entries := named or entries) != 1:
            raise InputError(
                f"{where} should hold one {what}, but holds {describe(entries)}; give it by itself"
            )
    if entries[0].is_array:
        return {file.name: Item(where, array=entries[0].values)}
    from bench.data.interpret.text import tables_of

    tables = tables_of(entries, where, request)
    return {
        name if len(tables) > 1 else file.name: Item(table.where, table) for name, table in tables.items()
    }


def is_annotated(entries: list[Entry]) -> bool:
    """Whether the file itself names its arrays' rows, as AnnData does."""
    return any(entry.ids for entry in entries)


def _annotated_items(entries: list[Entry], where: str, request: Request) -> dict[str, Item]:
    from bench.data.interpret.text import tables_of

    items = {}
    for entry in entries:
        own = f"{where}: {entry.name}"
        if not entry.is_array:
            items[entry.name] = Item(own, tables_of([entry], own, request)[entry.name])
        elif find_name(entry.name, request.views or ()) or not (
            entry.is_text or hints.PLOT_NAME.search(entry.name)
        ):
            items[entry.name] = Item(own, None, entry.values, entry.ids, entry.columns)
    return items


def given_labels(request: Request, contents: Contents) -> Item | None:
    if not request.gives_labels:
        return None
    file = File("the labels", request.label_file or request.labels)
    items = items_of(file, request, contents, "array of labels")
    return next(
        (item for name, item in items.items() if is_label_file(name) or name == OBSERVATIONS),
        next(iter(items.values())),
    )


def labels_part(item: Item, request: Request) -> Part:
    if item.table is None:
        return Part(item.where, labels=label_vector(item.array, item.where))
    return columns.labels_part(item.table, request)


def mask_entries(file: File, request: Request, contents: Contents) -> list[Entry]:
    """The arrays of a file of masks."""
    entries = contents(file)
    if is_annotated(entries) or (isinstance(file.origin, Path) and format_of(file.origin).is_archive):
        return entries
    if (item := next(iter(items_of(file, request, contents).values()))).table is None:
        return [Entry(file.name, item.array)]
    part = columns.view_part(item.table, file.name, Request(labels="none"))
    part = part.with_columns(np.flatnonzero(np.isfinite(part.features[:]).any(axis=0)).tolist())
    return [
        Entry(file.name, part.features.stored, ids=None if part.counted else part.ids, columns=part.columns)
    ]


def take_masks(place: Place, contents: Contents) -> tuple[Place, list[Entry]]:
    """The place without its file of masks, and the masks."""
    request = place.request
    for file in place.files if len(place.files) > 1 else ():
        asked = isinstance(request.mask, str) and find_name(request.mask, [file.name])
        if (asked or masks.MASK_NAME.search(file.name)) and not find_name(file.name, request.views or ()):
            rest = replace(place, files=[other for other in place.files if other is not file])
            entries = mask_entries(file, request, contents)
            found = [entry for entry in entries if entry.long_axes]
            if found and all(entry.is_matrix and masks.is_binary(entry) for entry in found):
                return rest, found
    return place, []


def _view_names(place: Place) -> list[str]:
    label = place.request.label_name or ""
    return [
        file.name
        for file in place.files
        if not (is_label_file(file.name) or _lists_ids(file) or find_name(label, [file.name]))
    ]


def _lists_ids(file: File) -> bool:
    return is_called(file.name, hints.ID_NAME) and file.name[-1] in "sS"


def stated_parts(place: Place, contents: Contents) -> list[Part]:
    """Of files that are known to be views."""
    views, labels, asked = {}, given_labels(place.request, contents), place.request.label_name or ""
    for file in place.files:
        held = items_of(file, place.request, contents)
        if (notes := held.pop(OBSERVATIONS, None) if len(held) > 1 else None) and notes.has(asked):
            labels = notes
        views[file.name] = held[
            match_name("sheet", file.sheet or file.name, held) if len(held) > 1 else next(iter(held))
        ]
    return _parts(views, labels, place, place.request, set())


def found_parts(place: Place, source: Source, contents: Contents, marks: list[Entry]) -> list[Part]:
    """Of a folder, a file or objects: a view from each item but the one that is called labels."""
    request, files, others, id_files = place.request, place.files, [], []
    if place.kind == "folder":
        files, others, id_files = _sort_folder(place)
    items = _all_items(files, place, contents)
    labels, asked = given_labels(request, contents), request.label_name
    named = [name for name, item in items.items() if len(items) > 1 and _holds_labels(name, item)]
    if asked and len(items) > 1 and (found := find_name(asked, items)):
        named, labels, request = [*named, found], items[found], replace(request, labels="none")
    elif asked and not any(item.has(asked) for item in items.values()):
        unused = (item for file in others for item in items_of(file, request, contents).values())
        labels = next((item for item in unused if item.has(asked)), None)
    if labels is None and named and not request.unlabelled:
        if len(named) > 1:
            raise InputError(
                f"{place.where}: {' and '.join(named)} could each be the labels; choose with --labels"
            )
        labels = items[named[0]]
    views = {name: item for name, item in items.items() if name not in named}
    ids = [_ids_part(next(iter(items_of(file, request, contents).values()))) for file in id_files[:1]]
    parts = _parts(views, labels, place, request, _annotations(views, request, labels is not None))
    featured = [part for part in parts if part.view is not None]
    if (
        len({len(part) for part in parts if part.view is not None or part.labels is not None}) > 1
        and featured
        and all(layouts.are_triplets(part.features.stored) for part in featured)
    ):
        raise InputError(f"{place.where}: {layouts.about_triplets(', '.join(views))}")
    if marks:
        _check_mask_rows(marks[0], featured)
        names = [name for name in _view_names(place) if name in views or name not in items]
        masks.apply_mask(
            featured, names if others else [part.features.name for part in featured], marks, [], source
        )
    kept = featured if request.views else masks.unnamed_mask(featured, source)
    return [part for part in parts if part.view is None or part in kept] + ids


def _all_items(files: Sequence[File], place: Place, contents: Contents) -> dict[str, Item]:
    items: dict[str, Item] = {}
    for file in files:
        held = items_of(file, place.request, contents)
        arrays = [name for name, item in held.items() if item.ids]
        for name, item in held.items():
            if len(place.files) == 1:
                key = name
            elif arrays[:1] == [name] == ["X"]:
                key = file.name
            else:
                key = (
                    name if (len(held) == 1 and not arrays) or is_label_file(name) else f"{file.name}.{name}"
                )
            if items.setdefault(key, item) is not item:
                raise InputError(f"{items[key].where} and {item.where} share the name {key!r}; keep one")
    # A modality that is not asked for must not add its rows.
    unasked = [
        name
        for name, item in items.items()
        if item.ids and not find_name(name, place.request.views or [name])
    ]
    is_chosen = any(item.ids and name not in unasked for name, item in items.items())
    return {name: item for name, item in items.items() if not (is_chosen and name in unasked)}


def _check_mask_rows(mask: Entry, views: list[Part]) -> None:
    ids = mask.ids or next((part.ids for part in views if part.ids and not part.counted), None)
    for part in views:
        if len(part) != len(views[0]) or (part.ids and not part.counted and part.ids != ids):
            raise InputError(
                f"{part.where} and {mask.name} differ in their rows; give the mask's file with --mask"
            )


def _sort_folder(place: Place) -> tuple[list[File], list[File], list[File]]:
    """The files to open, those that `--views` leaves out, and lists of ids."""
    request = place.request
    ids = [file for file in place.files if _lists_ids(file)]
    files = [file for file in place.files if file not in ids]
    if request.labels is not None and not request.label_name:
        files = [file for file in files if file.name[:1] in "yY" or not is_label_file(file.name)]
    if not files:
        raise InputError(f"{place.where} holds no images, and no file of features ({', '.join(FORMATS)})")
    names = [file.name for file in files]
    wanted = [name for name in names if is_label_file(name) or find_name(request.label_name or "", [name])]
    for view in request.views or names:
        if (found := find_name(view, names) or find_name(view.partition(".")[0], names)) is None:
            raise InputError(f"{place.where}: {unknown('view', view, names)}")
        wanted.append(found)
    limits.check_view_count(len({name for name in wanted if not is_label_file(name)}), place.where)
    return (
        [file for file in files if file.name in wanted],
        [file for file in files if file.name not in wanted],
        ids,
    )


def _holds_labels(name: str, item: Item) -> bool:
    """Y beside X may be a second view."""
    if not is_label_file(name) or not name.casefold().startswith("y"):
        return is_label_file(name)
    if item.table is None:
        return may_be_labels(Entry(name, item.array))
    return len(item.table.columns) <= 2 and not np.any(item.table.numbers(-1) % 1 > 0)


def _annotations(views: Mapping[str, Item], request: Request, labelled: bool) -> set[str]:
    """Tables about the rows, beside the views: those that are called so, and those without a number."""
    found = set()
    for name, item in views.items():
        if item.table is None or find_name(name, request.views or ()):
            continue
        words, numbers = columns.kinds(item.table)
        if hints.ANNOTATION_NAME.search(name) and (words or name.endswith(OBSERVATIONS)):
            found.add(name)
        elif words and not numbers and len(views) > 1 and not request.encode:
            if not labelled and request.labels is None:
                first = name if len(item.table.columns) == 1 else item.table.column_name(words[0])
                raise InputError(
                    f"{item.where} holds no numbers, and looks like labels: give --labels {first} if it is; "
                    "else --labels none or --views leaves it out, and --encode auto makes it a view"
                )
            found.add(name)
    return found if len(found) < len(views) else set()


def _parts(
    views: Mapping[str, Item], labels: Item | None, place: Place, request: Request, notes: set[str]
) -> list[Part]:
    """`notes` names the items that may give ids and labels, but no view."""
    where = place.where
    limits.check_view_count(len(views), where)
    tables = [item.table for item in views.values() if item.table is not None]
    beside = [labels.table] if labels and labels.table is not None else []
    keyed = columns.first_columns_match(tables + beside if len(tables) == 1 else tables)
    doubt = layouts.check_way(
        [item.table for name, item in views.items() if item.table and name not in notes],
        request,
        bool(labels),
    )
    parts = [
        columns.annotation_part(item.table, request, keyed)
        if item.table and name in notes
        else _view_part(item, name, request, keyed)
        for name, item in views.items()
    ]
    parts[0].warnings += doubt
    items = list(views.values())
    if request.label_name and any(part.labels is not None for part in parts):
        labels = None
    elif request.label_name:
        header = [name for table in tables + beside for name in table.header or ()]
        if find_name(request.label_name, header) is None:
            raise InputError(
                f"{where}: {unknown('file or column of labels', request.label_name, header[:50])}"
            )
    if labels:
        items, parts = [*items, labels], [*parts, labels_part(labels, request)]
    kept = [
        (part, item) for part, item in zip(parts, items) if part.view is not None or part.labels is not None
    ]
    rest = [part for part in parts if part.view is None and part.labels is None]
    return _with_empty_rows([part for part, _ in kept], [item for _, item in kept]) + rest


def _with_empty_rows(parts: list[Part], items: list[Item]) -> list[Part]:
    """pandas writes a row of NaN as separators alone. Such rows count if just then the files line up."""
    if not any(item.table and item.table.empty_rows for item in items) or any(part.ids for part in parts):
        return parts
    filled = [np.ones(len(part), bool) for part in parts]
    for at, table in enumerate(item.table for item in items):
        if table and table.empty_rows:
            filled[at] = np.argsort([*table.row_numbers, *table.empty_rows]) < len(table)
    views = [has for has, part in zip(filled, parts) if part.view is not None]
    if len(parts) < 2 or len(set(map(len, filled))) > 1 or not np.any(views, axis=0).all():
        return parts
    return [part.taken(np.where(has, np.cumsum(has) - 1, -1)) for part, has in zip(parts, filled)]


def _view_part(item: Item, name: str, request: Request, keyed: bool) -> Part:
    if item.table is not None:
        return (
            layouts.turned_part(item.table, name)
            if request.samples_in == "columns"
            else columns.view_part(item.table, name, request, keyed)
        )
    array = item.array
    if item.ids:
        ids = None if (request.id_column or "").lower() == "none" else item.ids
        if ids and (second := columns.first_repeat(ids)) is not None:
            raise InputError(
                f"{item.where}: duplicate id {ids[second]!r}; --id-column none matches rows by position"
            )
        view = as_view(array, name, item.where)
        return Part(item.where, view, ids=ids, columns=item.columns, scaling=LIKELY_COUNTS)
    if request.samples_in == "columns" and array.ndim:
        array = array.T if sparse.issparse(array) else np.moveaxis(array, -1, 0)
    return Part(item.where, as_view(array, name, item.where))


def _ids_part(item: Item) -> Part:
    ids = np.ravel(item.array).astype(str).tolist() if item.table is None else columns.id_list(item.table, -1)
    return Part(item.where, ids=ids, findings=["ids"])
