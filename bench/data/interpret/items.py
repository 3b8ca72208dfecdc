"""The arrays and tables that files hold, and the parts that each gives once its role is known."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bench.data import limits, names
from bench.data.formats import format_of
from bench.data.interpret import columns, layouts
from bench.data.interpret.labels import label_vector
from bench.data.interpret.table import Table
from bench.data.locate.source import File, Place
from bench.data.part import LIKELY_COUNTS, Annotations, Features, Labels, Notes, Part, annotations_of, as_view
from bench.data.read import Entry, describe
from bench.data.request import Request
from bench.errors import InputError

Contents = Callable[[File], list[Entry]]
OUTPUT_COLUMNS = (
    {"method", "dataset", "seed"},
    {"id", "cluster", "confidence"},
    {"cluster", "view", "feature", "effect"},
    {"annotation", "test", "effect", "p"},
)
"""By these our own outputs are known when they were copied or saved again."""
ID_CANDIDATES = 20


class Item(NamedTuple):
    where: str
    entry: Entry
    """The array, or what its file says of the table."""
    table: Table | None = None
    arrays: Sequence[Entry] = ()
    """All that an archive holds."""

    def has(self, column: str | None) -> bool:
        return bool(column and self.table and names.find_name(column, self.table.header or ()))

    def size(self, turned: bool) -> int:
        """How many samples it has, if it is one array or table."""
        if self.table:
            return len(self.table.columns) - 1 if turned else len(self.table)
        shape = (self.arrays[0] if len(self.arrays) == 1 else self.entry).shape or (0,)
        return shape[-1 if turned else 0]

    def alone(self, what: str, pattern: re.Pattern[str] | None = None) -> "Item":
        """An archive as the one array that it holds, or that is called so."""
        if not self.arrays:
            return self
        found = [entry for entry in self.arrays if entry.long_axes]
        if len(found := [entry for entry in found if pattern and entry.is_called(pattern)] or found) != 1:
            raise InputError(
                f"{self.where} should hold one {what}, but holds {describe(found)}; give it by itself"
            )
        return Item(self.where, found[0])

    @property
    def is_output(self) -> bool:
        header = {name.casefold() for name in (self.table and self.table.header) or () if name}
        if self.entry.ids:
            return "cluster_confidence" in header
        is_model = any(entry.name == "multiview_bench_model" for entry in self.arrays)
        return is_model or header == {"id", "cluster"} or any(own <= header for own in OUTPUT_COLUMNS)


def items_of(file: File, entries: list[Entry], request: Request, notes: Notes) -> dict[str, Item]:
    """The one item that a file holds, under the file's name, or its several under theirs."""
    path = file.origin if isinstance(file.origin, Path) else None
    where = str(path or file.name)
    if names_rows(entries):
        return {entry.name: _of_cells(entry, f"{where}: {entry.name}") for entry in entries}
    if path and format_of(path).is_archive:
        return {file.name: Item(where, Entry(file.name, None), arrays=entries or [Entry("nothing", None)])}
    if entries[0].is_array:
        return {file.name: Item(where, entries[0])}
    from bench.data.interpret.text import tables_of

    tables = tables_of(entries, where, request, notes)
    named = {name if len(tables) > 1 else file.name: table for name, table in tables.items()}
    folder = path.parent if path else Path()
    return {
        name: Item(table.where, Entry(name, None), replace(table, stem=name, folder=folder))
        for name, table in named.items()
    }


def names_rows(entries: Sequence[Entry]) -> bool:
    """Whether the file itself names its arrays' rows, as single-cell files do."""
    return any(entry.ids for entry in entries)


def _of_cells(entry: Entry, where: str) -> Item:
    if not hasattr(entry.values, "iloc"):
        return Item(where, entry)
    if entry.values.empty:
        return Item(where, replace(entry, values=None, role="left out", reason="it is empty"))
    from bench.data.interpret.text import from_frame

    return Item(where, replace(entry, values=None), from_frame(entry.values.reset_index(drop=True), where))


def all_items(
    files: Sequence[File], alone: bool, request: Request, contents: Contents, notes: Notes
) -> dict[str, Item]:
    """With samples stacked, and without our own outputs. `alone` says that no other file is beside these."""
    opened = [(file, items_of(file, contents(file), request, notes)) for file in files]
    ours = [file.origin for file, held in opened if _is_output(file, held, request)]
    if len(ours) == len(opened) > 0 and not names_rows(contents(files[0])):
        raise InputError(f"{ours[0]} is an output of multiview-bench, not data to cluster")
    for path in ours if len(ours) < len(opened) else ():
        notes.role("left out", path, remark="an output of multiview-bench")
        opened = [(file, held) for file, held in opened if file.origin is not path]
    cells = {file.name: contents(file) for file, _ in opened if names_rows(contents(file))}
    if len(cells) > 1 and not all(names.find_name(name, request.views or ()) for name in cells):
        from bench.data.interpret.samples import stacked

        if entries := stacked(cells, notes):
            held = {entry.name: _of_cells(entry, f"all samples: {entry.name}") for entry in entries}
            opened = [(File("", None), held), *(each for each in opened if each[0].name not in cells)]

    items: dict[str, Item] = {}
    for file, held in opened:
        arrays = [name for name, item in held.items() if item.entry.ids and not item.table]
        needs_prefix = file.name and (arrays or len(held) > 1) and not (alone and len(opened) == 1)
        for name, item in held.items():
            key = name
            if needs_prefix and not names.is_label_file(name):
                key = file.name if arrays[:1] == [name] == ["X"] else f"{file.name}.{name}"
            if items.setdefault(key, item) is not item:
                raise InputError(f"{items[key].where} and {item.where} share the name {key!r}; keep one")
    return items


def _is_output(file: File, held: dict[str, Item], request: Request) -> bool:
    """Unless an option or its name gives it a role."""
    asked = [*(request.views or ()), *request.annotation_names, request.label_name or ""]
    has_role = (
        names.find_name(file.name, asked) or names.is_label_file(file.name) or names.describes_rows(file.name)
    )
    return isinstance(file.origin, Path) and not has_role and any(item.is_output for item in held.values())


def parts_of_items(
    views: Mapping[str, Item], labels: Item | None, about: Collection[Item], place: Place, notes: Notes
) -> list[Part]:
    request = place.request
    if not views:
        raise InputError(f"{place.where} holds labels or annotations, but no features")
    limits.check_view_count(len(views), place.where)
    views = {name: item.alone("view") for name, item in views.items()}
    tables, label_table = [item.table for item in views.values() if item.table], labels and labels.table
    others = [item.table for item in (labels, *about) if item and item.table and not item.entry.ids]
    keyed = columns.first_columns_match(tables + others[:1] if len(tables) == 1 else tables)
    for warning in () if request.verbatim else layouts.check_way(tables, label_table, request, bool(labels)):
        notes.warn("", warning)
    found = [(item, _view_parts(item, name, request, keyed, notes)) for name, item in views.items()]
    if labels:
        found.append((labels, label_parts(labels, request, notes)))
    parts = _with_empty_rows(found)
    return parts + annotation_parts(about, parts, request, notes, in_data=True)


def _view_parts(item: Item, name: str, request: Request, keyed: bool, notes: Notes) -> list[Part]:
    entry, where, is_turned = item.entry, item.where, request.samples_in == "columns"
    if item.table and is_turned:
        return _without_named_columns(layouts.turned_part(item.table, name, notes), request, notes)
    if item.table:
        return columns.view_parts(item.table, name, request, notes, keyed)
    values = entry.values
    if entry.ids:
        view, scaling = as_view(values, name, where), entry.scaling or LIKELY_COUNTS
        part = Features(where, view, entry.columns, scaling=scaling, **_rows(item, request).keys)
        return _without_named_columns(part, request, notes)
    if is_turned and values.ndim:
        values = values.T if sparse.issparse(values) else np.moveaxis(values, -1, 0)
    return [Features(where, as_view(values, name, where))]


def _without_named_columns(part: Features, request: Request, notes: Notes) -> list[Part]:
    """Less those that `--drop` and `--annotations` name."""
    header = part.columns or []
    dropped, about = (names.matching(own or (), header) for own in (request.drop, request.annotation_names))
    if not (dropped or about):
        return [part]
    if dropped:
        notes.role("left out", part.where, [header[at] for at in dropped], "--drop")
    parts: list[Part] = [
        annotations_of(header[at], part.view.stored[:, [at]], None, part, notes) for at in about
    ]
    kept = sorted(set(range(len(header))) - {*dropped, *about})
    return [part.with_columns(kept), *parts] if kept else parts


def label_parts(item: Item | None, request: Request, notes: Notes) -> list[Part]:
    if item is None:
        return []
    if item.table:
        parts = columns.labels_parts(item.table, request, notes)
        return [replace(part, ids=item.entry.ids) for part in parts] if item.entry.ids else parts
    notes.role("labels", item.where)
    return [
        Labels(item.where, label_vector(item.alone("array of labels", names.LABELS).entry.values, item.where))
    ]


def annotation_parts(
    items: Collection[Item], views: Sequence[Part], request: Request, notes: Notes, in_data: bool = False
) -> list[Part]:
    """Only a table that is `in_data` gives ids or labels unasked."""
    parts: list[Part] = []
    for item in items:
        item = item.alone("annotation")
        entry, table = item.entry, item.table
        if table is None:
            parts.append(annotations_of(entry.name, entry.values, entry.columns, _rows(item, request), notes))
            continue
        if entry.ids:
            rows, rest = _rows(item, request), list(range(len(table.columns)))
        else:
            if not table.header and len(table) - 1 in map(len, views):
                table = columns.with_header_of_words(table, notes)
            try:
                rows, rest = columns.take_ids(table, _with_id_column(table, views, request), False, notes)
            except InputError as fault:
                if any(map(item.has, [request.label_name, *request.annotation_names])):
                    raise
                notes.warn(item.where, "left out, as some of its ids repeat or are empty", str(fault))
                continue
        found = columns.annotation_parts(table, rows, rest, request, notes, in_data)
        if asked := bool(names.find_name(entry.name, request.annotation_names)):
            notes.role("annotation", item.where, [entry.name], "--annotations")
        asked = asked or any(map(item.has, request.annotation_names))
        parts += [replace(part, asked=asked) if isinstance(part, Annotations) else part for part in found]
    return parts


def _with_id_column(table: Table, views: Sequence[Part], request: Request) -> Request:
    """Of a patient's and a sample's id, the one that the views have, whatever it is called."""
    known = {name for part in views if not part.counted for name in part.ids or ()}
    for at in range(min(len(table.columns), ID_CANDIDATES)) if known else ():
        is_key = not columns.is_measured(table, at) and table.distinct(at) == len(table)
        if is_key and 2 * len(known.intersection(table.keys(at))) > min(len(known), len(table)):
            return replace(request, id_column=table.name(at))
    return request if table.position(request.id_column) is not None else replace(request, id_column=None)


def _rows(item: Item, request: Request) -> Part:
    """As a single-cell file names them."""
    ids = None if (request.id_column or "").lower() == "none" else item.entry.ids
    if ids and (second := columns.first_repeat(ids)) is not None:
        raise InputError(
            f"{item.where}: duplicate id {ids[second]!r}; --id-column none matches rows by position"
        )
    return Part(item.where, ids=ids)


def apart(parts: Sequence[Part]) -> list[Part]:
    """For the rows of all splits, once they are matched."""
    return [
        replace(part, split=None, apart=True) if isinstance(part, Labels) else replace(part, split=None)
        for part in parts
    ]


def _with_empty_rows(found: list[tuple[Item, list[Part]]]) -> list[Part]:
    """pandas writes a row of NaN as separators alone. Such rows count if just then the files line up."""
    parts = [part for _, own in found for part in own]
    if not any(item.table and item.table.empty_rows for item, _ in found) or any(part.ids for part in parts):
        return parts
    filled = [
        np.argsort([*item.table.row_numbers, *item.table.empty_rows]) < len(item.table)
        if item.table and item.table.empty_rows
        else np.ones(len(part), bool)
        for item, own in found
        for part in own
    ]
    views = [has for has, part in zip(filled, parts) if isinstance(part, Features)]
    if len(found) < 2 or len(set(map(len, filled))) > 1 or not np.any(views, axis=0).all():
        return parts
    return [part.taken(np.where(has, np.cumsum(has) - 1, -1)) for part, has in zip(parts, filled)]
