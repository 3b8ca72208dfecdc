"""What a file of one view holds: a table or an array, or several if it is a workbook or of omics."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bench.data.formats import format_of
from bench.data.interpret import columns, hints, layouts
from bench.data.interpret.ids import first_repeat, id_list
from bench.data.interpret.labels import LABEL_NAME, is_label_file, label_vector
from bench.data.interpret.table import Table
from bench.data.locate.source import File, Place
from bench.data.names import find_name
from bench.data.part import LIKELY_COUNTS, Part, as_view
from bench.data.read import Contents
from bench.data.read.entry import Entry, describe
from bench.data.request import Request
from bench.errors import InputError


class Item(NamedTuple):
    """A table or an array, and how to speak of it."""

    where: str
    table: Table | None = None
    array: Any = None
    ids: list[str] | None = None
    columns: list[str] | None = None
    describes_rows: bool = False
    """Whether the file itself says that this table is no view."""

    scaling: str | None = None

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
        if entry.values is None:
            continue
        if not entry.is_array:
            items[entry.name] = Item(own, tables_of([entry], own, request)[entry.name], describes_rows=True)
        elif find_name(entry.name, request.views or ()) or not (
            entry.role != "view" or entry.is_text or hints.PLOT_NAME.search(entry.name)
        ):
            items[entry.name] = Item(own, None, entry.values, entry.ids, entry.columns, scaling=entry.scaling)
    return items


def all_items(files: Sequence[File], place: Place, contents: Contents) -> dict[str, Item]:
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


def given_labels(request: Request, contents: Contents) -> Item | None:
    if not request.gives_labels:
        return None
    file = File("the labels", request.label_file or request.labels)
    items = items_of(file, request, contents, "array of labels")
    return next(
        (item for name, item in items.items() if is_label_file(name) or item.describes_rows),
        next(iter(items.values())),
    )


def mask_entries(file: File, request: Request, contents: Contents) -> list[Entry]:
    """The arrays of a file of masks."""
    entries = contents(file)
    if is_annotated(entries) or (isinstance(file.origin, Path) and format_of(file.origin).is_archive):
        return entries
    if (item := next(iter(items_of(file, request, contents).values()))).table is None:
        return [Entry(file.name, item.array)]
    part = columns.view_part(item.table, file.name, replace(request, labels="none", encode=None))
    part = part.with_columns(np.flatnonzero(np.isfinite(part.features[:]).any(axis=0)).tolist())
    return [
        Entry(file.name, part.features.stored, ids=None if part.counted else part.ids, columns=part.columns)
    ]


def view_part(item: Item, name: str, request: Request, keyed: bool) -> Part:
    if item.table is not None:
        return (
            layouts.turned_part(item.table, name)
            if request.samples_in == "columns"
            else columns.view_part(item.table, name, request, keyed)
        )
    array = item.array
    if item.ids:
        ids = None if (request.id_column or "").lower() == "none" else item.ids
        if ids and (second := first_repeat(ids)) is not None:
            raise InputError(
                f"{item.where}: duplicate id {ids[second]!r}; --id-column none matches rows by position"
            )
        view = as_view(array, name, item.where)
        return Part(item.where, view, ids=ids, columns=item.columns, scaling=item.scaling or LIKELY_COUNTS)
    if request.samples_in == "columns" and array.ndim:
        array = array.T if sparse.issparse(array) else np.moveaxis(array, -1, 0)
    return Part(item.where, as_view(array, name, item.where))


def labels_part(item: Item, request: Request) -> Part:
    if item.table is None:
        return Part(item.where, labels=label_vector(item.array, item.where))
    return columns.labels_part(item.table, request)


def ids_part(item: Item) -> Part:
    ids = np.ravel(item.array).astype(str).tolist() if item.table is None else id_list(item.table, -1)
    return Part(item.where, ids=ids, findings=["ids"])
