"""What a file holds: an array or a table, or several, under the names that they will have as views."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from bench.data import names
from bench.data.formats import format_of
from bench.data.interpret.table import Table
from bench.data.locate.source import File
from bench.data.part import Notes
from bench.data.read.entry import Entry, describe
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
