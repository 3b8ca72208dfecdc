"""Which of a table's columns hold ids, which labels, and which features."""

import re
from collections.abc import Container, Sequence

import numpy as np

from bench.data.interpret import cells
from bench.data.interpret.labels import is_label_column, label_vector
from bench.data.interpret.table import GLANCE, Table
from bench.data.join.classes import plain_labels
from bench.data.names import find_name
from bench.data.part import Part, as_view
from bench.data.request import Request
from bench.errors import InputError, unknown

SUMMARY_ROWS = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})
# Fewer whole numbers than this may count up by chance.
SURE_ROWS = 10
WHOLE_FLOAT = re.compile(r"[0-9]+[.,]0+")


def first_columns_match(tables: Sequence[Table]) -> bool:
    """Whether the tables all start with nearly the same distinct whole numbers: ids under any name."""
    if len(tables) < 2 or any(len(table.columns) < 2 or len(table) < SURE_ROWS for table in tables):
        return False
    if not all(np.all(first == np.round(first)) for first in (table.numbers(0, GLANCE) for table in tables)):
        return False
    firsts = [table.numbers(0) for table in tables]
    return len(set.intersection(*(set(first.tolist()) for first in firsts))) >= 0.8 * max(map(len, firsts))


def view_part(table: Table, name: str, request: Request, keyed: bool = False) -> Part:
    """`keyed` says that the first column holds ids, whatever it is called."""
    if request.encode and not table.header:
        table = _with_header_of_words(table)
    part = Part(table.where, findings=list(table.findings))
    rest = _take_label_column(table, part, _take_ids(table, part, request, keyed), request)
    if rest:
        part.view = as_view(matrix_of(table, rest, part, _encoded(table, rest, request)), name, table.where)
        part.cell = lambda row, column: table.place_of(row, rest[column])
        if table.header or part.levels:
            part.columns = [table.header[at] if table.header else str(at + 1) for at in rest]
    elif part.labels is None:
        raise InputError(f"{table.where} has no column of features")
    return part


def annotation_part(table: Table, request: Request, keyed: bool) -> Part:
    """Of a table about the rows: their labels, if it has them, and their ids."""
    part = Part(table.where)
    rest = _take_label_column(table, part, _take_ids(table, part, request, keyed), request)
    if part.labels is None:
        names = f" ({', '.join(map(table.column_name, rest[:8]))})" if table.header and rest else ""
        advice = "; --labels takes a column of it" if request.labels is None else ""
        part.warnings.append(f"no view, as it describes the rows{names}{advice}")
    return part


def kinds(table: Table) -> tuple[list[int], list[int]]:
    """The columns of words and those of numbers, without those of ids or labels."""
    rest = [
        at
        for at in range(len(table.columns))
        if not (table.header and cells.is_key_name(table.header[at], at))
    ]
    words = [at for at in rest if table.holds_words(at)]
    if words[:1] == [0] and len(table.columns) > 1 and len(set(table.text(0))) == len(table):
        rest, words = rest[1:], words[1:]
    return words, sorted(set(rest) - set(words))


def _with_header_of_words(table: Table) -> Table:
    """Above categories alone, a header shows only in that its words never come again."""
    texts = [table.text(at) for at in range(len(table.columns))]
    if not all(table.holds_words(at) and text[0] not in text[1:] for at, text in enumerate(texts)):
        return table
    if not any(len(set(text)) <= len(text) / 2 for text in texts):
        return table
    columns = [column.iloc[1:] for column in table.columns]
    return Table(
        table.where,
        columns,
        table.row_numbers[1:],
        [text[0] for text in texts],
        findings=["a header of words"],
    )


def _take_label_column(table: Table, part: Part, rest: list[int], request: Request) -> list[int]:
    """Returns the positions of the columns that are left."""
    asked = _position(table, request.label_name)
    label_columns = [at for at in rest if at == asked or _holds_labels(table, at)]
    if asked is not None or (label_columns and request.labels is None):
        if asked is None and len(label_columns) > 1:
            names = " and ".join(map(table.column_name, label_columns))
            raise InputError(f"{table.where}: {names} could each be the labels; choose with --labels")
        _take_labels(table, part, label_columns[0] if asked is None else asked)
    part.findings += [
        f"column {table.column_name(at)} is no feature" for at in label_columns if part.labels is None
    ]
    return [at for at in rest if at not in label_columns]


def labels_part(table: Table, request: Request) -> Part:
    part = Part(table.where, findings=list(table.findings))
    if len(table) == 1 and len(table.columns) > 1:
        part.labels = np.array([table.text(at)[0] for at in range(len(table.columns))])
        return part
    pair = len(table.columns) == 2 and len(set(table.text(0))) > 0.8 * len(table)
    rest = _take_ids(table, part, request, pair) if len(table.columns) > 1 else [0]
    part.counted |= bool(part.ids and not table.header and counts_rows(part.ids))
    asked = _position(table, request.label_name)
    named = [at for at in rest if table.header and is_label_column(table.header[at])]
    chosen = [asked] if asked is not None else named or rest
    if len(chosen) == 1:
        _take_labels(table, part, chosen[0])
        assert part.labels is not None
        first, is_text = part.labels[0], part.labels.dtype.kind == "U"
        may_be_name = first not in part.labels[1:] if is_text else first == 0 and not part.ids
        part.may_have_header = not table.header and bool(may_be_name)
        return part
    values = np.column_stack([table.numbers(at) for at in chosen])
    if not (np.isin(values, (-1, 0, 1)).all() or np.all(values == values[:, :1])):
        names = ", ".join(map(table.column_name, chosen[:8]))
        raise InputError(
            f"{table.where}: columns {names} could each be the labels; call the right one 'label'"
        )
    part.labels = label_vector(values, table.where)
    return part


def id_list(table: Table, position: int) -> list[str]:
    ids = _whole(table.text(position))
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


def _position(table: Table, name: str | None) -> int | None:
    """Of the column with this name, or with this number from 1."""
    if name is None:
        return None
    if table.header and (found := find_name(name, table.header)):
        return table.header.index(found)
    if name.lower() == "last":
        return len(table.columns) - 1
    return int(name) - 1 if name.isdecimal() and 1 <= int(name) <= len(table.columns) else None


def _take_ids(table: Table, part: Part, request: Request, keyed: bool) -> list[int]:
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
    elif (asked := _position(table, request.id_column)) is None:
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
    if spare and rest[0] not in spare and counts_rows(_whole(table.text(rest[0]))):
        spare.insert(0, rest[0])
    part.findings += [f"column {table.column_name(at)} is no feature" for at in spare]
    return [at for at in rest if at not in spare]


def _id_columns(table: Table, rest: list[int], request: Request, keyed: bool, part: Part) -> list[int]:
    """The likeliest first."""
    header = table.header or [""] * len(table.columns)
    asked = _position(table, request.label_name)
    rest = [at for at in rest if at != asked and not is_label_column(header[at])]
    named = [at for at in rest if cells.ID_NAME.fullmatch(header[at]) and not _is_measured(table, at)]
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
        or _is_measured(table, first)
        or first in {_position(table, name) for name in request.encode or ()}
    ):
        return []
    if cells.FIRST_ID_NAME.fullmatch(header[first]) and len(set(table.text(first))) > 0.8 * len(table):
        return [first]
    if np.isnan(table.numbers(first, GLANCE)).mean() > 0.5:
        return [first] if len(set(table.text(first))) > 0.5 * len(table) else []
    if len(table) >= SURE_ROWS and np.all(np.diff(np.sort(table.numbers(first))) == 1):
        if header[first]:
            part.warnings.append(
                f"column {header[first]!r} repeats the row number or an id; it is no feature"
            )
        return [first]
    return []


def _is_measured(table: Table, position: int) -> bool:
    values = table.numbers(position, GLANCE)
    return bool(np.mean(np.abs(values - np.round(values)) > 0) > 0.5)


def counts_rows(ids: list[str]) -> bool:
    return ids[0] in ("0", "1") and ids == [str(number + int(ids[0])) for number in range(len(ids))]


def _holds_labels(table: Table, position: int) -> bool:
    header = table.header or []
    if not header or not is_label_column(header[position]) or _is_measured(table, position):
        return False
    if header[position].casefold() != "y":
        return True
    # Beside x it is a coordinate.
    return find_name("x", header) is None and len(set(table.text(position))) <= len(table) / 2


def _take_labels(table: Table, part: Part, position: int) -> None:
    texts, values = table.text(position), table.numbers(position)
    others = set(texts[np.isnan(values)])
    numeric = len(others) < len(set(texts)) and all(text.lower() in cells.GAPS for text in others)
    if numeric and not any(text.lower() in cells.TRUTHS for text in texts[:GLANCE]):
        part.labels = plain_labels(values, table.where)
    else:
        part.labels = plain_labels(texts.astype(str), table.where)
    part.findings.append(f"labels in column {table.column_name(position)}")


def matrix_of(table: Table, positions: list[int], part: Part, encoded: Container[int] = ()) -> np.ndarray:
    """With NaN for empty cells."""
    single = all(table.columns[at].dtype == np.float32 for at in positions)
    matrix = np.empty((len(positions), len(table)), np.float32 if single else np.float64)
    for column, position in enumerate(positions):
        if position in encoded:
            part.levels[column], codes = np.unique(_whole(table.text(position)), return_inverse=True)
            matrix[column] = np.where(
                [text.lower() in cells.NO_TEXT for text in table.text(position)], np.nan, codes
            )
            continue
        matrix[column] = table.numbers(position)
        for row in np.flatnonzero(~np.isfinite(matrix[column])):
            if table.text(position)[row].lower() not in cells.GAPS:
                part.faults[column] = table.fault(position, row)
                break
    return matrix.T


def _encoded(table: Table, positions: list[int], request: Request) -> set[int]:
    """A column of numbers with a few words in it is faulty, not text."""
    asked = {_position(table, name) for name in request.encode or ()}
    automatic = find_name("auto", request.encode or ())
    return {at for at in positions if at in asked or (automatic and table.holds_words(at))}


def _whole(texts: np.ndarray) -> list[str]:
    """A spreadsheet or a float column turns 17 into 17.0."""
    return [text.rstrip("0")[:-1] if WHOLE_FLOAT.fullmatch(text) else text for text in texts]
