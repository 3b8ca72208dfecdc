"""A table, whatever it was read from, and what the text of its cells means."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import numpy as np

from bench.data.formats import IMAGES
from bench.data.names import find_name, is_label_column

Kind = Literal["numbers", "quantities", "vectors", "photos", "words"]
GLANCE = 500
WHOLE_FLOAT = re.compile(r"[0-9]+[.,]0+")
GAPS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "?", "-", "."})
NO_TEXT = GAPS - {"none"}
INFINITIES = frozenset({"inf", "+inf", "-inf", "infinity", "-infinity"})
TRUTHS = {"true": 1.0, "false": 0.0}
SPACES = " '\u2019\u00a0\u202f"

FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~"))}
# As accounts write it.
LOSS = re.compile(r"\(([0-9][0-9.,]*[.,][0-9]+)\)|([0-9][0-9.,]*[.,][0-9]+)-")

WHOLE = re.compile(r"[+-]?[0-9]+")
# 1.234 is a little over one, or over a thousand.
EITHER_WAY = re.compile(r"[+\-\u2212]?[1-9][0-9]{0,2}[.,][0-9]{3}")
INDEX_NAME = re.compile(r"|Unnamed: 0(\.[0-9]+)*|__index_level_0__")
ID_NAME = re.compile(
    r"(?i:(.*[\W_])?id|id[\W_].+|uu?id|(sample|row|patient|subject|cell|image|item|user)_?id|file[\W_]?name)"
    r"|.*[a-z]I[dD]"
)
# These are ids only in the first column.
FIRST_ID_NAME = re.compile(
    r"(?i:ids|identifier|index|idx|row|key|name|sample|subject|patient|barcode|file|path|n[or]\.?|#)"
)
SUMMARY = re.compile(r"(?i)((grand|sub) ?)?(totals?|sum|mean|average|gesamt|summe|totale|totaal)\W*(\(.*\))?")

QUANTITY = re.compile(
    r"(?P<sign>[-+\u2212(]?)(?P<before>[A-Z]{0,2}[$€£¥￥₹₩₽₺]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|Rs\.?|kr\.?"
    # Any other currency's code, before an amount with cents.
    r"|[A-Z]{3}(?=.*[.,][0-9]{2}\)?$))?"
    rf"\s*(?P<number>[-+\u2212]?[.,]?[0-9]([0-9.,{SPACES}]*[0-9])?([eE][-+][0-9]+)?)"
    r"(?P<gap>\s*)(?P<after>(/?[^\W\d_]|[%‰°″\"$€£¥₹₩₽₺])[^\s()]{0,11}( [^\W\d]{1,6})?)?(?(sign)\)?)"
)
UNIT = re.compile(
    r"([kcmµμnd]?(m[23²³]?|g|l|L|s)|[kKMGT][Bb]|[kMG]?(Hz|Wh?|V)|mAh|lbs?|oz|in|ft|mi|min|h|hrs?|yrs?|px|k?cal|mph"
    r"|USD|EUR|GBP|CHF|kr|zł|[%‰$€£¥₹₩₽₺元円]|°[CF]?)(/\w+)?\.?"
)
BRACKETED = re.compile(r"(?s)(array\(|tensor\()?(\[.*\](, \w+=.*)?\)?|\(.*\)|\{.*\})")
AROUND_NUMBERS = re.compile(r"np\.float[0-9]+|array|tensor|dtype=[\w.]+|[,;|()\[\]{}]")


@cache
def _number_pattern(mark: str) -> re.Pattern[str]:
    point, group = re.escape(mark), f"[{SPACES}{'.' if mark == ',' else ','}]"
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+)"
    return re.compile(rf"[+\-\u2212]?({whole}({point}[0-9]*)?|{point}[0-9]+)([eE][+\-\u2212]?[0-9]+)?")


@cache
def _to_plain(mark: str) -> dict[int, str | None]:
    return str.maketrans({**dict.fromkeys(SPACES + ".,"), mark: ".", "\u2212": "-"})


def number(text: str, mark: str = ".", stated: bool = False) -> float | None:
    """None for text. Only a `stated` decimal mark lets 1,234 pass for a thousand and more."""
    text = text.strip() if text.isascii() else text.strip().translate(FULL_WIDTH)
    if loss := text.endswith((")", "-")) and LOSS.fullmatch(text):
        text = f"-{loss[1] or loss[2]}"
    if not _number_pattern(mark).fullmatch(text):
        return TRUTHS.get(text.lower())
    if not stated and mark not in text and EITHER_WAY.fullmatch(text):
        return None
    return float(text.translate(_to_plain(mark)))


def is_number(text: str) -> bool:
    """With either decimal mark."""
    return number(text) is not None or number(text, ",") is not None


def quantity(text: str) -> tuple[str, str] | None:
    """The number and the unit of $12.50, 5% or 39.1 mm. 12B is a code, as it has no unit that is known."""
    found = QUANTITY.fullmatch(text)
    if not found or not (found["before"] or found["after"]) or not is_number(found["number"]):
        return None
    before, after = found["before"] or "", found["after"] or ""
    is_code = (
        WHOLE.fullmatch(found["number"]) and after.isascii() and after[:1].isalpha() and not found["gap"]
    )
    if is_code and not (before or UNIT.fullmatch(after)):
        return None
    # Accounts put a loss in brackets.
    sign = found["sign"].replace("(", "-")
    return sign + found["number"], before + (after.removesuffix("s") if len(after) > 2 else after)


def _is_known_unit(unit: str) -> bool:
    return bool(UNIT.fullmatch(unit) or re.search("[$€£¥]", unit))


def is_vector(text: str) -> bool:
    """Such as [0.1, 0.2]. Without brackets it takes more to tell one from a code or a date."""
    items = AROUND_NUMBERS.sub(" ", text[:200]).split()[:5]
    is_long = len(items) > 1 if BRACKETED.fullmatch(text) else len(items) > 3 and "." in text
    return is_long and all(number(item) is not None or item.lower() in ("...", "nan") for item in items)


def is_value(text: str) -> bool:
    return is_number(text) or is_vector(text) or bool((found := quantity(text)) and _is_known_unit(found[1]))


def is_word(text: str) -> bool:
    """Neither a number nor a stand-in for one."""
    return text.lower() not in GAPS and text.lower() not in INFINITIES and not is_number(text)


def is_key_name(name: str, position: int) -> bool:
    """Whether a header cell announces ids or labels."""
    if position == 0 and (INDEX_NAME.fullmatch(name) or FIRST_ID_NAME.fullmatch(name)):
        return True
    return bool(ID_NAME.fullmatch(name)) or is_label_column(name)


def _stripped(column: Any) -> np.ndarray:
    if column.dtype.name in ("str", "string"):
        return column.str.strip().to_numpy(object, na_value="")
    cells = np.asarray(column, object)
    # A column of text alone needs no search for gaps.
    with suppress(TypeError):
        return np.fromiter(map(str.strip, cells), object, len(cells))
    return np.array(
        ["" if is_gap else str(cell).strip() for cell, is_gap in zip(cells, column.isna())], object
    )


@dataclass(eq=False)
class Table:
    where: str
    columns: list[Any]
    """Of pandas, which data without tables never imports."""
    row_numbers: np.ndarray
    """As a spreadsheet or an editor would show them."""
    header: list[str] | None = None
    mark: str = "."
    mark_stated: bool = False
    empty_rows: Sequence[int] = ()
    """The numbers of the rows that were left out though they have all their separators."""
    indexed: bool = False
    """Whether the first column is a data frame's index."""
    stem: str = ""
    """The name of its file or sheet."""
    folder: Path = Path()
    """Where the paths in its cells start."""
    _texts: dict[int, np.ndarray] = field(default_factory=dict, init=False)
    _counts: dict[int, int] = field(default_factory=dict, init=False)
    _kinds: dict[int, Kind] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.row_numbers)

    def name(self, position: int) -> str:
        """A column without a name goes by its number."""
        return self.header[position] if self.header and self.header[position] else str(position + 1)

    def quoted(self, position: int) -> str:
        return repr(self.header[position]) if self.header and self.header[position] else str(position + 1)

    def position(self, name: str | None) -> int | None:
        """Of the column with this name, with this number from 1, or the "last"."""
        if name is None:
            return None
        if self.header and (found := find_name(name, self.header)):
            return self.header.index(found)
        if name.lower() == "last":
            return len(self.columns) - 1
        return int(name) - 1 if name.isdecimal() and 1 <= int(name) <= len(self.columns) else None

    def text(self, position: int) -> np.ndarray:
        if position not in self._texts:
            self._texts[position] = _stripped(self.columns[position])
        return self._texts[position]

    def distinct(self, position: int) -> int:
        if position not in self._counts:
            # Sorting a long column's hashes is several times as quick as filling a set.
            hashes = np.sort(np.fromiter(map(hash, self.text(position)), np.int64, len(self)))
            self._counts[position] = len(self) - int(np.count_nonzero(hashes[1:] == hashes[:-1]))
        return self._counts[position]

    def keys(self, position: int) -> list[str]:
        """As ids or categories: a spreadsheet or a float column turns 17 into 17.0."""
        texts = self.text(position).tolist()
        if ".0" not in (joined := "".join(texts)) and ",0" not in joined:
            return texts
        return [text.rstrip("0")[:-1] if WHOLE_FLOAT.fullmatch(text) else text for text in texts]

    def kind(self, position: int) -> Kind:
        """What most of its first cells hold. Numbers with a few words among them are faulty, not text."""
        if position not in self._kinds:
            self._kinds[position] = (
                "numbers" if self.columns[position].dtype.kind in "biuf" else self._kind(position)
            )
        return self._kinds[position]

    def _kind(self, position: int) -> Kind:
        if any(isinstance(cell, np.ndarray | list | tuple) for cell in self.columns[position].iloc[:GLANCE]):
            return "vectors"
        texts = list(islice((text for text in self.text(position) if text.lower() not in NO_TEXT), GLANCE))
        plain = sum(map(is_number, texts))
        if 2 * plain >= len(texts):
            return "numbers"
        units = Counter(found[1] for found in map(quantity, texts) if found)
        known = sum(count for unit, count in units.items() if _is_known_unit(unit))
        if 2 * (plain + known) > len(texts) or plain + max(units.values(), default=0) > 0.9 * len(texts):
            return "quantities"
        if 2 * sum(map(is_vector, texts)) > len(texts):
            return "vectors"
        return "photos" if 2 * sum(text.lower().endswith(IMAGES) for text in texts) > len(texts) else "words"

    def holds_words(self, position: int) -> bool:
        return self.kind(position) in ("words", "photos")

    def numbers(self, position: int, rows: int | None = None) -> np.ndarray:
        """Of all rows or the first few, with NaN wherever a cell holds no number."""
        column = self.columns[position]
        if column.dtype.kind in "biuf":
            # Only pandas' own types need to be told what a gap is, which costs a copy.
            gaps = {} if isinstance(column.dtype, np.dtype) else {"na_value": np.nan}
            return column.to_numpy(np.float64, **gaps)[:rows]
        if self.kind(position) == "vectors":
            return np.full(len(self), np.nan)[:rows]
        texts = self.text(position)[:rows]
        if self.kind(position) == "quantities":
            values = self._amounts(position)
        else:
            # Python reads plain numbers far sooner than `number` does, but it would take 1_2 for one.
            with suppress(ValueError):
                if self.mark == "." and "_" not in "".join(texts):
                    return np.where(texts == "", "nan", texts).astype(float)
            values = {text: number(text, self.mark, self.mark_stated) for text in set(texts)}
        return np.array([values.get(text) for text in texts], float)

    def unit(self, position: int) -> str:
        """The usual one in a column of quantities."""
        found = map(quantity, islice(filter(None, self.text(position)), 10 * GLANCE))
        return Counter(each[1] for each in found if each).most_common(1)[0][0]

    def _amounts(self, position: int) -> dict[str, float | None]:
        """Of the cells that have the column's unit or none. Its own numbers may show the decimal mark."""
        unit = self.unit(position)
        found = {text: quantity(text) or (text, unit) for text in set(self.text(position))}
        amounts = {text: amount for text, (amount, own) in found.items() if own == unit}
        telling = [text for text in amounts.values() if not EITHER_WAY.fullmatch(text)]
        readable = {mark: {text for text in telling if number(text, mark) is not None} for mark in ".,"}
        marks = [mark for mark, other in (".,", ",.") if readable[mark] - readable[other]]
        is_shown = len(marks) == 1 and not self.mark_stated
        mark = marks[0] if is_shown else self.mark
        return {text: number(amount, mark, is_shown or self.mark_stated) for text, amount in amounts.items()}

    def vectors(self, position: int) -> np.ndarray:
        """A row of numbers for each cell, NaN for an empty one. The `ValueError` says why there are none."""
        rows = {}
        for row, cell in enumerate(self.columns[position]):
            if np.ndim(cell) == 0 and (cell is None or str(cell).strip().lower() in (*GAPS, "[]")):
                continue
            try:
                rows[row] = (
                    np.array(AROUND_NUMBERS.sub(" ", cell).split(), float)
                    if isinstance(cell, str)
                    else np.asarray(cell)
                )
            except ValueError:
                rows[row] = np.array("")
            first = next(iter(rows.values()))
            if rows[row].ndim != 1 or rows[row].shape != first.shape or rows[row].dtype.kind not in "biuf":
                raise ValueError(
                    f"{self.where} needs whole vectors of one length, but {self.place_of(row, position)} has "
                    f"{str(cell)[:40]!r}; --drop {self.quoted(position)} leaves the column out"
                )
        found = np.stack(list(rows.values()))
        matrix = np.full(
            (len(self), found.shape[1]), np.nan, np.float32 if found.dtype == np.float32 else float
        )
        matrix[list(rows)] = found
        return matrix

    def place_of(self, row: int, position: int) -> str:
        return f"row {self.row_numbers[row]}, column {self.quoted(position)}"

    def fault(self, position: int, row: int) -> str:
        """Why this cell is no feature value."""
        text, name = self.text(position)[row], self.quoted(position)
        place = f"in {self.place_of(row, position)}"
        amount, unit = (self.kind(position) == "quantities" and quantity(text)) or (text, None)
        if text.lower() in INFINITIES or number(text, self.mark) in (np.inf, -np.inf):
            return f"{self.where}: infinity {place}; replace such values"
        if unit and unit != self.unit(position):
            return (
                f"{self.where}: {text!r} {place} has another unit than {self.unit(position)!r}; convert the "
                f"column to one unit, or give --drop {name}, or --encode {name} if it holds categories"
            )
        if is_number(amount):
            return (
                f"{self.where}: {text!r} {place} has another decimal mark than the other numbers, or a "
                "thousands separator; --decimal point or --decimal comma says which mark to read"
            )
        message = f"{self.where}: text {text[:40]!r} {place}, where a number is expected"
        if self.holds_words(position):
            message += (
                f"; give --labels {name} if the column holds classes, --id-column {name} if ids, "
                f"--annotations {name} if it describes the rows, --encode auto to make features of text; "
                "or leave it out with --drop, or the file with --views"
            )
        return message
