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
    {"obs", "cluster_confidence"},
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
        header = {name.casefold() for name in (self.table and self.table.header) or ()}
        header |= {"obs"} if self.entry.ids else set()
        return (
            header - {""} == {"id", "cluster"}
            or any(own <= header for own in OUTPUT_COLUMNS)
            or any(entry.name == "multiview_bench_model" for entry in self.arrays)
        )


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
    """Without our own outputs. `alone` says that no other file is beside these."""
    opened = [(file, items_of(file, contents(file), request, notes)) for file in files]
    asked = [*(request.views or ()), *request.annotation_names, request.label_name or ""]
    ours = [
        (file, held)
        for file, held in opened
        if isinstance(file.origin, Path)
        and any(item.is_output for item in held.values())
        and not (
            names.find_name(file.name, asked)
            or names.is_label_file(file.name)
            or names.describes_rows(file.name)
        )
    ]
    if len(ours) < len(opened):
        for file, held in ours:
            notes.role("left out", file.origin, remark="an output of multiview-bench")
            opened.remove((file, held))
    elif ours and not names_rows(contents(ours[0][0])):
        raise InputError(f"{ours[0][0].origin} is an output of multiview-bench, not data to cluster")
    cells = {
        file: contents(file)
        for file, _ in opened
        if isinstance(file.origin, Path) and names_rows(contents(file))
    }
    if len(cells) > 1 and not all(names.find_name(file.name, request.views or ()) for file in cells):
        from bench.data.interpret.samples import stacked

        if entries := stacked(cells, notes):
            every = File("", next(iter(cells)).origin.parent)
            others = [(file, held) for file, held in opened if file not in cells]
            opened = [(every, items_of(every, entries, request, notes)), *others]

    items: dict[str, Item] = {}
    for file, held in opened:
        arrays = [name for name, item in held.items() if item.entry.ids and not item.table]
        for name, item in held.items():
            if (
                (alone and len(opened) == 1)
                or not file.name
                or names.is_label_file(name)
                or not (arrays or len(held) > 1)
            ):
                key = name
            else:
                key = file.name if arrays[:1] == [name] == ["X"] else f"{file.name}.{name}"
            if items.setdefault(key, item) is not item:
                raise InputError(f"{items[key].where} and {item.where} share the name {key!r}; keep one")
    return items
