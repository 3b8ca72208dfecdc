"""Which of a table's columns holds the ids."""

from collections.abc import Sequence

import numpy as np

from bench.data.interpret import cells
from bench.data.interpret.labels import is_label_column
from bench.data.interpret.table import GLANCE, Table
from bench.data.part import Part
from bench.data.request import Request
from bench.errors import InputError, unknown

SUMMARY_ROWS = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})
# Fewer whole numbers than this may count up by chance.
SURE_ROWS = 10


def first_columns_match(tables: Sequence[Table]) -> bool:
    """Whether the tables all start with nearly the same distinct whole numbers: ids under any name."""
    if len(tables) < 2 or any(len(table.columns) < 2 or len(table) < SURE_ROWS for table in tables):
        return False
    if not all(np.all(first == np.round(first)) for first in (table.numbers(0, GLANCE) for table in tables)):
        return False
    firsts = [table.numbers(0) for table in tables]
    distinct = [set(first.tolist()) for first in firsts]
    # Tables of different lengths can be joined by nothing but ids, so the shortest sets the bar.
    bar = min if list(map(len, distinct)) == list(map(len, firsts)) else max
    return len(set.intersection(*distinct)) >= 0.8 * bar(map(len, firsts))


def take_ids(table: Table, part: Part, request: Request, keyed: bool) -> list[int]:
    """Returns the positions of the columns that are left."""
    header = table.header or []
    indexes = []
    for position, name in enumerate(header):
        if not cells.INDEX_NAME.fullmatch(name) or (position and not name):
            break
        indexes.append(position)
    rest = [at for at in range(len(table.columns)) if at not in indexes]
    if request.id_column is None:
        found = _id_columns(table, rest, request, keyed and not indexes, part) or indexes[-1:]
    elif request.id_column.lower() == "none":
        return _without_spare_ids(table, part, rest, request)
    elif (asked := table.position(request.id_column)) is None:
        raise InputError(f"{table.where}: {unknown('id column', request.id_column, header)}")
    else:
        found = [asked]
    if found:
        part.ids = id_list(table, found[0])
        part.counted = counts_rows(part.ids) and (found[0] in indexes if header else not keyed)
        part.findings.append(
            f"{'row numbers' if part.counted else 'ids'} in column {table.column_name(found[0])}"
        )
        part.warnings += [
            f"column {table.column_name(at)} looks like ids and is not used" for at in found[1:]
        ]
    rest = [at for at in rest if at not in found]
    return rest if request.id_column is None else _without_spare_ids(table, part, rest, request)


def _without_spare_ids(table: Table, part: Part, rest: list[int], request: Request) -> list[int]:
    """Ids that could not serve as such, being text or repeated, are no features either."""
    found = _id_columns(table, rest, request, False, Part(""))
    spare = [at for at in found if table.holds_words(at) or len(set(table.text(at))) < len(table)]
    if spare and rest[0] not in spare and counts_rows(table.keys(rest[0])):
        spare.insert(0, rest[0])
    part.findings += [f"column {table.column_name(at)} is no feature" for at in spare]
    return [at for at in rest if at not in spare]


def _id_columns(table: Table, rest: list[int], request: Request, keyed: bool, part: Part) -> list[int]:
    """The likeliest first."""
    header = table.header or [""] * len(table.columns)
    asked = table.position(request.label_name)
    rest = [at for at in rest if at != asked and not is_label_column(header[at])]
    named = [at for at in rest if cells.ID_NAME.fullmatch(header[at]) and not is_measured(table, at)]
    distinct = [at for at in named if len(set(table.text(at))) > 0.8 * len(table)]
    if plain := [at for at in named if header[at].casefold() == "id"]:
        return plain[:1] + [at for at in distinct if at != plain[0]]
    if distinct or not rest or len(table.columns) == 1:
        return distinct
    first = rest[0]
    if first in named or (keyed and first == 0):
        return [first]
    if (
        first > 1
        or is_measured(table, first)
        or first in {table.position(name) for name in request.encode or ()}
    ):
        return []
    if cells.FIRST_ID_NAME.fullmatch(header[first]) and len(set(table.text(first))) > 0.8 * len(table):
        return [first]
    if np.isnan(table.numbers(first, GLANCE)).mean() > 0.5:
        # Among a few rows, a column of categories has many distinct values too.
        distinct_rows = len(set(table.text(first)))
        return (
            [first] if distinct_rows == len(table) or distinct_rows > max(SURE_ROWS, len(table) / 2) else []
        )
    if len(table) >= SURE_ROWS and np.all(np.diff(np.sort(table.numbers(first))) == 1):
        if header[first]:
            part.warnings.append(
                f"column {header[first]!r} repeats the row number or an id; it is no feature"
            )
        return [first]
    return []


def id_list(table: Table, position: int) -> list[str]:
    ids = table.keys(position)
    if "" in ids:
        row = table.row_numbers[ids.index("")]
        raise InputError(f"{table.where}: row {row} has no id in column {table.column_name(position)}")
    if (second := first_repeat(ids)) is not None:
        rows = table.row_numbers[[ids.index(ids[second]), second]]
        name = table.column_name(position)
        raise InputError(
            f"{table.where}: duplicate id {ids[second]!r} in rows {rows[0]} and {rows[1]} of column {name}; "
            f"--id-column none keeps all rows and leaves the column out; "
            f"if it holds classes, give --labels {name}"
        )
    if ids[-1].casefold().rstrip(":") in SUMMARY_ROWS:
        raise InputError(f"{table.where}: row {table.row_numbers[-1]} ({ids[-1]}) is a summary; remove it")
    return ids


def first_repeat(ids: list[str]) -> int | None:
    first: dict[str, int] = {}
    return next((row for row, name in enumerate(ids) if first.setdefault(name, row) != row), None)


def counts_rows(ids: list[str]) -> bool:
    return ids[0] in ("0", "1") and ids == [str(number + int(ids[0])) for number in range(len(ids))]


def is_measured(table: Table, position: int) -> bool:
    values = table.numbers(position, GLANCE)
    return bool(np.mean(np.abs(values - np.round(values)) > 0) > 0.5)
