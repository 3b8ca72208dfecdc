"""Where a table starts under its title, and whether its first row names the columns."""

import re
from collections import Counter
from itertools import pairwise

from bench.data.interpret import cells
from bench.errors import InputError

Row = list[str]
# A row that counts 0, 1, 2, 3 is a header even above whole numbers.
SURE_COUNT = 4


def usual_width(rows: list[Row]) -> int:
    return Counter(len(row) for row in reversed(rows)).most_common(1)[0][0]


def filled(row: Row) -> int:
    return sum(map(bool, row))


def count_titles(rows: list[Row]) -> int:
    """Leading rows of text that do not span the table."""
    width = usual_width(rows)
    span = max(filled(row) for row in rows[len(rows) // 2 :])
    if span == 1:
        return _titles_of_one_column([max(row) for row in rows])
    for count, (row, following) in enumerate(pairwise(rows)):
        wordy = any(map(cells.is_word, row))
        numbers = sum(map(cells.is_number, row))
        # pandas and R leave the first name out.
        lacks_first_name = filled(row) == span - 1 and (not row[0] or len(row) == width - 1 > 1)
        is_short = filled(row) < span and (filled(row) <= 2 or not numbers)
        is_comment = row[0].startswith("#") and filled(row) != span
        is_long = filled(row) > width and 2 * numbers <= filled(row)
        above_header = (
            filled(following) >= span - 1
            and all(cells.is_word(cell) for cell in following if cell)
            and any(map(cells.is_number, rows[-1]))
            and not _is_like(following, rows[-1])
        )
        if above_header and filled(row) < span:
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


def has_header(first: Row, body: list[Row], where: str, row_number: int) -> bool:
    if not body:
        return not any(map(cells.is_number, first))
    columns = [[row[at] for row in body if at < len(row) and row[at]] for at in range(len(first))]
    for position, (name, column) in enumerate(zip(first, columns)):
        if name and cells.is_key_name(name, position) and name not in column and not _are_keys(column):
            return True
    numeric = [
        at
        for at, column in enumerate(columns)
        if 2 * sum(map(cells.is_number, column[:20])) > len(column[:20])
    ]
    names = [first[at] for at in numeric if first[at]]
    words = [name for name in names if cells.is_word(name)]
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
    # pandas reads a second column called 0 as 0.1.
    names = [
        stem if (stem := re.sub(r"\.[1-9]$", "", name)) in names[:at] else name
        for at, name in enumerate(names)
    ]
    if not names or not all(map(cells.WHOLE.fullmatch, names)):
        return False
    return _numbers_are_names(names, [cell for at in numeric for cell in columns[at]], where, row_number)


def _are_keys(column: list[str]) -> bool:
    """Ids such as id_17 sound like the name of their column."""
    return any(cells.ID_NAME.fullmatch(cell) for cell in column[:3])


def _rise(names: list[str]) -> bool:
    return all(map(cells.WHOLE.fullmatch, names)) and all(int(a) < int(b) for a, b in pairwise(names))


def _numbers_are_names(names: list[str], below: list[str], where: str, row_number: int) -> bool:
    """pandas calls unnamed columns 0, 1, 2; years and wavelengths name columns too."""
    whole = sum(bool(cells.WHOLE.fullmatch(cell)) for cell in below) / len(below)
    if _counts(names, SURE_COUNT) or _counts(names[1:], SURE_COUNT):
        return True
    # Frames that were laid side by side each count their own columns.
    starts = [at for at, name in enumerate(names) if name == "0"]
    runs = [names[start:end] for start, end in pairwise([*starts, len(names)])]
    counts_again = starts[:1] == [0] and all(_counts(run, 1) for run in runs)
    longest = max(map(len, runs)) if counts_again else 0
    if (_counts(names, 1) and not whole) or (longest >= SURE_COUNT and whole < 0.5):
        return True
    rising = len(names) > 2 and _rise(names)
    stands_out = (
        whole < 0.05 and len(below) >= 20 and (longest > 1 or len(set(names)) > max(3, len(names) / 2))
    )
    if (
        (_counts(names, 2) and names[0] == "0")
        or (rising and (whole < 0.5 or len(names) > 9))
        or stands_out
        or longest >= SURE_COUNT
    ):
        raise InputError(
            f"{where}: row {row_number} ({', '.join(names[:3])}) could be column names or a sample; "
            "say which with --header yes or --header no"
        )
    return False


def _counts(names: list[str], at_least: int) -> bool:
    counted = [str(number) for number in range(len(names) + 1)]
    return len(names) >= at_least and names in (counted[:-1], counted[1:])
