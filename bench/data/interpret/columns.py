"""Which of a table's columns hold labels, and which features."""

from collections.abc import Container

import numpy as np

from bench.data.interpret import cells
from bench.data.interpret.ids import counts_rows, is_measured, take_ids
from bench.data.interpret.labels import is_label_column, label_vector
from bench.data.interpret.table import GLANCE, Table
from bench.data.label_vectors import plain_labels
from bench.data.names import find_name
from bench.data.part import Part, as_view
from bench.data.request import Request
from bench.errors import InputError


def view_part(table: Table, name: str, request: Request, keyed: bool = False) -> Part:
    """`keyed` says that the first column holds ids, whatever it is called."""
    if request.encode and not table.header:
        table = _with_header_of_words(table)
    part = Part(table.where, findings=list(table.findings))
    rest = _take_label_column(table, part, take_ids(table, part, request, keyed), request)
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
    rest = _take_label_column(table, part, take_ids(table, part, request, keyed), request)
    part.annotations = {
        table.header[at] if table.header else str(at + 1): table.columns[at].to_numpy() for at in rest
    }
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
    asked = table.position(request.label_name)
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
    rest = take_ids(table, part, request, pair) if len(table.columns) > 1 else [0]
    part.counted |= bool(part.ids and not table.header and counts_rows(part.ids))
    asked = table.position(request.label_name)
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


def _holds_labels(table: Table, position: int) -> bool:
    header = table.header or []
    if not header or not is_label_column(header[position]) or is_measured(table, position):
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
            part.levels[column], codes = np.unique(table.keys(position), return_inverse=True)
            matrix[column] = np.where(
                [text.lower() in cells.NO_TEXT for text in table.text(position)], np.nan, codes
            )
            continue
        matrix[column] = table.numbers(position)
        for row in np.flatnonzero(~np.isfinite(matrix[column])):
            if table.text(position)[row].lower() not in cells.GAPS:
                part.faults[column] = table.fault(position, int(row))
                break
    return matrix.T


def _encoded(table: Table, positions: list[int], request: Request) -> set[int]:
    """A column of numbers with a few words in it is faulty, not text."""
    asked = {table.position(name) for name in request.encode or ()}
    automatic = find_name("auto", request.encode or ())
    return {at for at in positions if at in asked or (automatic and table.holds_words(at))}
