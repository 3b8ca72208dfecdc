"""From cells as people and spreadsheets save them to tables: separator, titles, header and decimal mark."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from bench.data import limits
from bench.data.interpret import cells, head
from bench.data.interpret.labels import is_label_column
from bench.data.interpret.table import Table
from bench.data.names import find_name
from bench.data.read.entry import Entry
from bench.data.read.tables import Cells, Row, Sheet, Text
from bench.data.request import Request
from bench.errors import InputError

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
MARKS = {"point": ".", "comma": ","}
HEAD_ROWS = 60
FEW_NOTES = 5
COMMA_NUMBER = re.compile(r"[+-]?[0-9]+(,[0-9]+)?")


def tables_of(entries: list[Entry], where: str, request: Request) -> dict[str, Table]:
    """By name. Only a workbook has several, and its sheets of notes are left out."""
    name, values = entries[0].name, entries[0].values
    if isinstance(values, Text):
        text = replace(values, separator=_separator(values, request))
        table = _parse(text, where, request)
        table.findings[:0] = [f"separated by {SEPARATORS[text.separator]}"] * (len(table.columns) > 1)
        return {name: table}
    if not isinstance(values, Sheet):
        return {name: _from_frame(values, where)}
    longest = max(len(entry.values.values) for entry in entries)
    kept = [entry for entry in entries if _holds_data(entry.name, entry.values, longest, request)] or entries
    tables = {entry.name: _parse(entry.values, f"{where}, sheet {entry.name!r}", request) for entry in kept}
    for table in tables.values():
        table.findings += [
            f"sheet {each.name!r} holds no table of numbers" for each in entries if each not in kept
        ]
    return tables


def _holds_data(name: str, sheet: Sheet, longest: int, request: Request) -> bool:
    filled = [row for _, row in islice(_filled_rows(sheet), HEAD_ROWS)]
    if is_label_column(name) or find_name(request.label_name or "\0", [name, *chain(*filled)]):
        return True
    numeric = sum(any(map(cells.is_number, row)) for row in filled)
    return 2 * numeric >= len(filled) and (len(filled) > FEW_NOTES or 2 * len(sheet.values) > longest)


def _separator(text: Text, request: Request) -> str:
    """The first that splits most lines. A column of words or of numbers has none."""
    with text.opened() as stream:
        lines = list(islice((line.strip("\n") for line in stream if line.strip()), HEAD_ROWS))
    unquoted = [re.sub('"[^"]*"', "", line) for line in lines]
    for separator in "\t;|,":
        widths = [line.count(separator) + 1 for line in unquoted]
        limits.check_shape((1, max(widths, default=0)), text.path)
        if 2 * sum(width > 1 for width in widths) < len(widths) or not widths:
            continue
        if separator == "," and _is_one_column_of_decimals(lines, request, text.path):
            return ";"
        if separator != "," or not _splits_at_spaces(lines):
            return separator
    return " " if _splits_at_spaces(lines) else ","


def _splits_at_spaces(lines: list[str]) -> bool:
    rows = [line.split() for line in lines[len(lines) // 2 :]]
    return bool(rows) and all(
        len(row) > 1
        and all(not cells.is_word(cell) for cell in row[1:-1])
        and not row[0].endswith(",")
        and 2 * sum(not cells.is_word(cell) for cell in row) > len(row)
        for row in rows
    )


def _is_one_column_of_decimals(lines: list[str], request: Request, path: Path) -> bool:
    """The line 1,05 is one number or two."""
    if not all(map(COMMA_NUMBER.fullmatch, lines[1:])) or request.decimal:
        return request.decimal == "comma" and all(map(COMMA_NUMBER.fullmatch, lines[1:]))
    if any("," not in line or re.search(r"^-0,|,0[0-9]", line) for line in lines):
        raise InputError(
            f"{path}: lines such as {lines[-1]!r} hold one number or two; "
            "say which with --decimal comma (one) or --decimal point (two)"
        )
    return False


def _filled_rows(grid: Cells) -> Iterator[tuple[int, Row]]:
    """Each with its number from 1."""
    return ((number, row) for number, row in enumerate(grid.rows(), 1) if "".join(row).strip())


def _check_last_row(grid: Cells, frame: pd.DataFrame, last_column: int, where: str) -> None:
    """A note below the table, or a row that was cut off, must not pass for one with empty cells."""
    number, row = deque(_filled_rows(grid), 1)[0]
    filled = [(at, cell) for at, cell in enumerate(row) if cell.strip()]
    at, text = filled[0]
    is_note = (
        len(filled) == 1 and " " in text.strip() and not any(" " in str(cell) for cell in frame[at].iloc[:-1])
    )
    if is_note or len(row) <= last_column:
        raise InputError(f"{where}: row {number} ({text[:40]!r}) is cut off, or is a note below the table")


def _empty_rows(grid: Cells, skipped: int, width: int) -> list[int]:
    rows = islice(enumerate(grid.rows(), 1), skipped, None)
    return [number for number, row in rows if len(row) >= width and not "".join(row).strip()]


def _parse(grid: Cells, where: str, request: Request) -> Table:
    top = dict(islice(_filled_rows(grid), HEAD_ROWS))
    if not top:
        raise InputError(f"{where} is empty")
    numbers, rows = list(top), [[cell.strip() for cell in row] for row in top.values()]
    width = head.usual_width(rows)
    rows = [_uncommented(row, width) for row in rows]
    start = head.count_titles(rows)
    findings = [f"title in row {number} left out" for number in numbers[:start]]

    first, body = rows[start], rows[start + 1 :]
    if len(first) == width - 1 and body and body[-1][-1] and all(map(cells.is_word, first)):
        first = ["", *first]
    stated = request.header and request.header == "yes"
    if stated is None and not cells.is_number(request.label_name or "0") and request.label_name in first:
        stated = not any(request.label_name in row for row in body) or None
    named = head.has_header(first, body, where, numbers[start]) if stated is None else stated
    if named and not body:
        raise InputError(f"{where} has no rows of data, only {' '.join(first)[:60]!r}")
    if named and body and len(first) > width:
        width = len(first)
    header = (first + [""] * width)[:width] if named else None
    findings.append(f"header in row {numbers[start]}" if named else "no header")
    skipped = numbers[start] if named else numbers[start] - 1

    # Ids and labels stay as they were typed: 007 is not 7.
    keys = {at for at, name in enumerate(header or ()) if cells.is_key_name(name, at)}
    keys |= {
        at for at, name in enumerate(header or ()) if name.casefold() == str(request.id_column).casefold()
    }
    stated_mark = MARKS.get(request.decimal or "")
    mark = stated_mark or _decimal_mark(grid, skipped, keys, where)
    whole = grid.frame(skipped, width, keys | {0}, mark)
    frame = _without_empty_rows(whole)
    # A separator at the end of each line, or a margin, makes a column of nothing.
    kept = [at for at in range(width) if (header and header[at]) or frame[at].notna().any()]
    if not kept:
        raise InputError(f"{where} is empty")
    if len(frame) and len(kept) > 1 and frame.iloc[-1][kept].notna().sum() <= max(1, len(kept) - 2):
        _check_last_row(grid, frame, kept[-1], where)
    kept = kept if header else list(range(kept[0], kept[-1] + 1))
    return Table(
        where,
        [frame[at] for at in kept],
        frame.index.to_numpy() + skipped + 1,
        header and [header[at] for at in kept],
        mark,
        mark == stated_mark,
        findings + ["decimal commas"] * (mark == ","),
        _empty_rows(grid, skipped if named else 0, width)
        if len(frame) < len(whole) or (skipped and not named)
        else (),
    )


def _uncommented(row: Row, width: int) -> Row:
    """`numpy.savetxt` puts # before the header."""
    if row[0] == "#" and len(row) == width + 1 and len(row) > 2:
        return row[1:]
    return [row[0].removeprefix("# "), *row[1:]] if len(row) == width and all(row) else row


def _decimal_mark(grid: Cells, skipped: int, keys: set[int], where: str) -> str:
    """From the first number that can be read one way only."""
    # In a sheet, only numbers that are stored as text leave the mark open.
    if isinstance(grid, Sheet) and any(isinstance(cell, float) for row in grid.values for cell in row):
        return "."
    separator, doubtful = grid.separator if isinstance(grid, Text) else "\t", None
    for number, row in islice(_filled_rows(grid), HEAD_ROWS if separator in ", " else None):
        line = "".join(row)
        if number <= skipped or ("." not in line and "," not in line):
            continue
        for position, cell in enumerate(map(str.strip, row)):
            if position in keys or ("." not in cell and "," not in cell):
                continue
            if cells.EITHER_WAY.fullmatch(cell) and ("," in cell or separator == ";"):
                doubtful = doubtful or f"{cell!r} in row {number}, column {position + 1}"
            elif cells.number(cell, ".") is not None:
                return "."
            elif cells.number(cell, ",") is not None:
                return ","
    if doubtful:
        raise InputError(
            f"{where}: {doubtful} has a decimal mark or a thousands separator; "
            "name the decimal mark with --decimal point or --decimal comma"
        )
    return "."


def _without_empty_rows(frame: pd.DataFrame) -> pd.DataFrame:
    empty = np.ones(len(frame), bool)
    for position in frame:
        column = frame[position][empty]
        empty[empty] = column.isna() | (
            column.dtype.kind not in "biuf" and column.astype(str).str.strip() == ""
        )
        if not empty.any():
            return frame
    return frame[~empty]


def _from_frame(frame: pd.DataFrame | pd.Series, where: str) -> Table:
    """The index becomes the first column, unless it only counts the rows."""
    frame = frame.to_frame() if isinstance(frame, pd.Series) else frame
    if frame.empty:
        raise InputError(f"{where} is empty")
    header, columns = [], []
    if frame.index.nlevels > 1:
        header, columns = ["id"], [pd.Series(["/".join(map(str, levels)) for levels in frame.index])]
    elif frame.index.name is not None:
        header, columns = ["id"], [frame.index.to_series()]
    elif not frame.index.equals(pd.RangeIndex(len(frame))):
        header, columns = [""], [frame.index.to_series()]
    for name, column in frame.items():
        if isinstance(column.iloc[0], np.ndarray | list):
            spread = _spread(column, f"{where}: column {name!r}")
            header += [f"{name}_{position}" for position in range(len(spread))]
            columns += spread
        else:
            header.append(str(name).strip())
            columns.append(column)
    return Table(where, columns, np.arange(1, len(frame) + 1), header)


def _spread(column: pd.Series, where: str) -> list[pd.Series]:
    """A column of vectors, as embeddings are often stored."""
    shapes = [np.shape(cell) for cell in column]
    for row, shape in enumerate(shapes, 1):
        if len(shape) != 1 or shape != shapes[0]:
            raise InputError(f"{where} needs vectors of one length, but row {row} has shape {shape}")
    return [pd.Series(values) for values in np.stack(column.tolist()).T]
