"""From cells as people and spreadsheets save them to tables: separator, titles, header and decimal mark."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.data import limits
from bench.data.interpret import table as cells
from bench.data.interpret.table import Table
from bench.data.names import describes_rows, find_name, is_label_column
from bench.data.part import Notes
from bench.data.read import Entry
from bench.data.read.tables import Cells, Row, Sheet, Text
from bench.data.request import Request
from bench.errors import InputError

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
MARKS = {"point": ".", "comma": ","}
HEAD_ROWS = 60
HEAD_COLUMNS = 200
FRACTION = re.compile(r"[+-]?[0-9]*[.,]0*[1-9][0-9]*([eE][+-]?[0-9]+)?")
FEW_NOTES = 5
COMMA_NUMBER = re.compile(r"[+-]?[0-9]+(,[0-9]+)?")
ENCLOSED = re.compile(r'"[^"]*"|\[[^\[\]"\n]*\]')
INDEXED = "its index holds ids"
# A row that counts 0, 1, 2, 3 is a header even above whole numbers.
SURE_COUNT = 4


def tables_of(entries: list[Entry], where: str, request: Request, notes: Notes) -> dict[str, Table]:
    """By name. Only a workbook has several, and its sheets of notes are left out."""
    name, values = entries[0].name, entries[0].values
    if isinstance(values, Text):
        return {name: _parse(replace(values, separator=_separator(values, request)), where, request, notes)}
    if not isinstance(values, Sheet):
        return {name: from_frame(values, where)}
    longest = max(len(entry.values.values) for entry in entries)
    kept = [entry for entry in entries if _holds_data(entry.name, entry.values, longest, request)] or entries
    if others := [entry.name for entry in entries if entry not in kept]:
        notes.role("left out", where, others, "sheets of notes")
    return {
        entry.name: _parse(entry.values, f"{where}, sheet {entry.name!r}", request, notes) for entry in kept
    }


def _holds_data(name: str, sheet: Sheet, longest: int, request: Request) -> bool:
    filled = [row for _, row in islice(_filled_rows(sheet), HEAD_ROWS)]
    asked = (request.label_name or "\0", *request.annotation_names, *(request.views or ()))
    if is_label_column(name) or any(find_name(each, [name, *chain(*filled)]) for each in asked):
        return True
    is_long = 2 * len(sheet.values) > longest
    if len(sheet.values) == longest > FEW_NOTES or (is_long and describes_rows(name)):
        return True
    numeric = sum(any(map(cells.is_value, row)) for row in filled)
    return 2 * numeric >= len(filled) and (len(filled) > FEW_NOTES or is_long)


def _separator(text: Text, request: Request) -> str:
    """The first that splits most lines. A column of words or of numbers has none."""
    with text.opened() as stream:
        top = "".join(islice((line for line in stream if line.strip()), HEAD_ROWS))
    # What is in quotes or brackets is one cell, even over several lines.
    top = ENCLOSED.sub(lambda found: "x" if re.search(r"[\s,;|]", found[0]) else found[0], top)
    lines = re.sub(r'(?m)(?<=[,;\t|])"[^"]*\n[^"]*\Z', "x", top).strip("\n").split("\n") if top else []
    # Under a header of commas alone, other marks belong to cells, as in a list of tags.
    is_plain = len({line.count(",") for line in lines}) == 1 and re.fullmatch(r"[^\t;|]*,[^\t;|]*", lines[0])
    for separator in "," if is_plain else "\t;|,":
        widths = [line.count(separator) + 1 for line in lines]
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
        # A comma that is no decimal mark separates, and the spaces lie within a cell.
        and not any("," in cell and cells.is_word(cell) for cell in (row[0], row[-1]))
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


def _blank_rows(grid: Cells, skipped: int) -> dict[int, int]:
    """The number of cells in each, by its number from 1."""
    rows = islice(enumerate(grid.rows(), 1), skipped, None)
    return {number: len(row) for number, row in rows if not any(map(str.strip, row))}


def _parse(grid: Cells, where: str, request: Request, notes: Notes) -> Table:
    top = dict(islice(_filled_rows(grid), HEAD_ROWS))
    if not top:
        raise InputError(f"{where} is empty")
    numbers, rows = list(top), [[cell.strip() for cell in row] for row in top.values()]
    width = _usual_width(rows)
    rows = [_uncommented(row, width) for row in rows]
    start = _count_titles(rows)
    findings = [f"separated by {SEPARATORS[grid.separator]}"] if isinstance(grid, Text) and width > 1 else []
    findings += [f"title in row {number} left out" for number in numbers[:start]]

    first, body = rows[start], rows[start + 1 :]
    if len(first) == width - 1 and body and body[-1][-1] and all(map(cells.is_word, first)):
        first = ["", *first]
    stated = request.header and request.header == "yes"
    asked = [request.label_name, request.id_column, *request.annotation_names, *(request.encode or ())]
    asked_names = {name.casefold() for name in asked if name and cells.is_word(name)} - {"auto", "last"}
    if stated is None and (found := asked_names.intersection(map(str.casefold, first))):
        stated = found.isdisjoint(map(str.casefold, chain(*body))) or None
    named = _has_header(first[:HEAD_COLUMNS], body, where, numbers[start]) if stated is None else stated
    if named and not body:
        raise InputError(f"{where} has no rows of data, only {' '.join(first)[:60]!r}")
    if named and body and len(first) > width:
        width = len(first)
    header = (first + [""] * width)[:width] if named else None
    findings.append(f"header in row {numbers[start]}" if named else "no header")
    skipped = numbers[start] if named else numbers[start] - 1

    # Ids and labels stay as they were typed: 007 is not 7.
    keys = {at for at, name in enumerate(header or ()) if cells.is_key_name(name, at)}
    stated_keys = (str(request.id_column).casefold(), str(request.label_name).casefold())
    keys |= {at for at, name in enumerate(header or ()) if name.casefold() in stated_keys}
    stated_mark = MARKS.get(request.decimal or "")
    mark = stated_mark or _decimal_mark(grid, skipped, keys, where)
    is_measured = (
        0 not in keys
        and not request.id_column
        and not request.encode
        and isinstance(grid, Text)
        and _are_fractions([row[0] for row in body])
    )
    whole = grid.frame(skipped, width, keys if is_measured else keys | {0}, mark)
    # Ids say where a row belongs, so only without them must empty rows be told from rows of gaps.
    has_ids = bool(header and cells.ID_NAME.fullmatch(header[0]))
    empty = _empty_rows(whole)
    blank = (
        _blank_rows(grid, skipped if named else 0)
        if not has_ids and (empty.any() or (skipped and not named))
        else {}
    )
    if is_measured:
        empty &= (whole.index + skipped + 1).isin(blank)
    frame = whole[~empty] if empty.any() else whole
    # A separator at the end of each line, or a margin, makes a column of nothing.
    columns = [column for _, column in frame.items()]
    kept = [at for at in range(width) if (header and header[at]) or columns[at].notna().any()]
    if not kept:
        raise InputError(f"{where} is empty")
    if len(frame) and len(kept) > 1 and all(pd.isna(columns[at].iloc[-1]) for at in kept[1:][-2:]):
        _check_last_row(grid, frame, kept[-1], where)
    kept = kept if header else list(range(kept[0], kept[-1] + 1))
    notes.find(where, ", ".join([*findings, "decimal commas"] if mark == "," else findings))
    return Table(
        where,
        [columns[at] for at in kept],
        frame.index.to_numpy() + skipped + 1,
        header and [header[at] for at in kept],
        mark,
        mark == stated_mark,
        [number for number, count in blank.items() if count >= width],
    )


def _are_fractions(column: list[str]) -> bool:
    """Such a first column holds no ids, so its text need not be kept."""
    return 2 * sum(bool(FRACTION.fullmatch(cell)) for cell in column) > len(column)


def _uncommented(row: Row, width: int) -> Row:
    """`numpy.savetxt` puts # before the header."""
    if row[0] == "#" and len(row) == width + 1 and len(row) > 2:
        return row[1:]
    return [row[0].removeprefix("# "), *row[1:]] if len(row) == width and all(row) else row


def _usual_width(rows: list[Row]) -> int:
    return Counter(len(row) for row in reversed(rows)).most_common(1)[0][0]


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _count_titles(rows: list[Row]) -> int:
    """Leading rows of text that do not span the table."""
    width = _usual_width(rows)
    span = max(_filled(row) for row in rows[len(rows) // 2 :])
    if span == 1:
        return _titles_of_one_column([max(row) for row in rows])
    # cBioPortal describes the columns in several rows above their names.
    comments = next((at for at, row in enumerate(rows) if not row[0].startswith("#")), 0)
    if comments > 1 and all(map(cells.is_word, rows[comments])) and len(rows[comments]) == width:
        return comments
    for count, (row, following) in enumerate(pairwise(rows)):
        wordy = any(map(cells.is_word, row))
        numbers = sum(map(cells.is_number, row))
        # pandas and R leave the first name out.
        lacks_first_name = _filled(row) == span - 1 and (not row[0] or len(row) == width - 1 > 1)
        is_short = _filled(row) < span and (_filled(row) <= 2 or not numbers)
        is_comment = row[0].startswith("#") and (_filled(row) != span)
        is_long = _filled(row) > width and 2 * numbers <= _filled(row)
        above_header = (
            _filled(following) >= span - 1
            and all(cells.is_word(cell) for cell in following if cell)
            and any(map(cells.is_number, rows[-1]))
            and not _is_like(following, rows[-1])
        )
        if above_header and _filled(row) < span:
            continue
        if not (wordy and (is_comment or is_long or (is_short and not lacks_first_name))):
            return count
    return len(rows) - 1


def _titles_of_one_column(column: list[str]) -> int:
    if not cells.is_word(column[-1]):
        return max(next(at for at, cell in enumerate(column) if not cells.is_word(cell)) - 1, 0)
    names = (
        at for at, cell in enumerate(column[:10]) if cells.is_key_name(cell, 0) and column.count(cell) == 1
    )
    return next(names, 0)


def _is_like(row: Row, other: Row) -> bool:
    return list(map(cells.is_word, row)) == list(map(cells.is_word, other))


def _has_header(first: Row, body: list[Row], where: str, row_number: int) -> bool:
    if not body:
        return not any(map(cells.is_number, first))
    columns = [[row[at] for row in body if at < len(row) and row[at]] for at in range(len(first))]
    for position, (name, column) in enumerate(zip(first, columns)):
        if name and cells.is_key_name(name, position) and name not in column and not _are_keys(column):
            return True
    numeric = [
        at
        for at, column in enumerate(columns)
        if 2 * sum(map(cells.is_value, column[:20])) > len(column[:20])
    ]
    names = [first[at] for at in numeric if first[at]]
    words = [name for name in names if cells.is_word(name) and not cells.is_value(name)]
    corner = next(at for at, column in enumerate(columns) if column or at == len(columns) - 1)
    if not first[corner] and len(set(columns[corner])) == len(body) and (words or _rise(names)):
        return True
    if words and (2 * len(words) > len(names) or _counts([name for name in names if name not in words], 2)):
        return True
    if words:
        position = first.index(words[0])
        raise InputError(
            f"{where}: text {words[0][:40]!r} in row {row_number}, column {position + 1}, among numbers; "
            "mend it or, if the row names the columns, give --header yes"
        )
    return _numbers_are_names(names, [cell for at in numeric for cell in columns[at]], where, row_number)


def _are_keys(column: list[str]) -> bool:
    """Ids such as id_17 sound like the name of their column."""
    return any(cells.ID_NAME.fullmatch(cell) for cell in column[:3])


def _rise(names: list[str]) -> bool:
    return all(map(cells.WHOLE.fullmatch, names)) and all(int(a) < int(b) for a, b in pairwise(names))


def _numbers_are_names(names: list[str], below: list[str], where: str, row_number: int) -> bool:
    """pandas calls unnamed columns 0, 1, 2. Others that may be names, such as years, get a question."""
    if not names:
        return False
    whole = sum(bool(cells.WHOLE.fullmatch(cell)) for cell in below) / len(below)
    # Frames that were laid side by side each count their own columns.
    opening = names[:SURE_COUNT] if whole < 0.5 else names
    if _counts(opening, SURE_COUNT if whole else 1) or _counts(names[1:], SURE_COUNT):
        return True
    are_whole, from_zero = all(map(cells.WHOLE.fullmatch, names)), names[0] == "0"
    rise = len(names) > 2 and _rise(names) and (whole < 0.5 or len(names) > 9)
    varied = len(set(names)) > max(3, len(names) / 2) or (from_zero and ("0", "1") in pairwise(names))
    stand_out = are_whole and varied and whole < 0.05 and len(below) >= 20
    if (
        rise
        or stand_out
        or (from_zero and _counts(names[:SURE_COUNT], 2) and (whole < 0.5 or _counts(names, 2)))
    ):
        raise InputError(
            f"{where}: row {row_number} ({', '.join(names[:3])}) could be column names or a sample; "
            "say which with --header yes or --header no"
        )
    return False


def _counts(names: list[str], at_least: int) -> bool:
    counted = [str(number) for number in range(len(names) + 1)]
    return len(names) >= at_least and names in (counted[:-1], counted[1:])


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


def _empty_rows(frame: pd.DataFrame) -> np.ndarray:
    rows = np.arange(len(frame))
    # Columns of numbers rule out most rows the soonest.
    for at in np.argsort([kind.kind not in "biuf" for kind in frame.dtypes], kind="stable"):
        column = frame[at].iloc[rows]
        is_blank = column.dtype.kind not in "biuf" and column.astype(str).str.strip() == ""
        if not len(rows := rows[column.isna() | is_blank]):
            break
    return np.isin(np.arange(len(frame)), rows)


def from_frame(frame: pd.DataFrame | pd.Series, where: str) -> Table:
    """The index becomes the first column, unless it is the one that pandas gives by default."""
    frame = frame.to_frame() if isinstance(frame, pd.Series) else frame
    if frame.empty:
        raise InputError(f"{where} is empty")
    header, columns = [str(name).strip() for name in frame.columns], [column for _, column in frame.items()]
    index = frame.index
    if index.nlevels > 1:
        index = pd.Index(["/".join(map(str, levels)) for levels in index], name="id")
    indexed = index.name is not None or not index.equals(pd.RangeIndex(len(frame))) or INDEXED in frame.attrs
    if indexed:
        header, columns = ["" if index.name is None else "id", *header], [index.to_series(), *columns]
    return Table(where, columns, np.arange(1, len(frame) + 1), header, indexed=indexed)


def with_shared_index(objects: list[Any], verbatim: bool) -> list[Any]:
    """Equal indexes with repeats match by position, and a default index is matched with shuffled ones."""
    frames = {at: each for at, each in enumerate(objects) if hasattr(each, "iloc")}
    indexes = [frame.index for frame in frames.values()]
    are_default = all(index.equals(pd.RangeIndex(len(index))) for index in indexes)
    if all(index.equals(indexes[0]) for index in indexes):
        changed = (
            {}
            if indexes[0].is_unique or not (verbatim or indexes[0].dtype.kind in "iu")
            else {at: frame.reset_index(drop=True) for at, frame in frames.items()}
        )
    elif all(index.dtype.kind in "iu" for index in indexes) and (verbatim or not are_default):
        changed = {at: frame.copy(deep=False) for at, frame in frames.items()}
        for frame in changed.values():
            frame.attrs = {INDEXED: True}
    else:
        changed = {}
    return [changed.get(at, each) for at, each in enumerate(objects)]
