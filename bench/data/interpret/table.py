"""A table's body and header, whatever it was read from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bench.data.interpret import cells
from bench.data.names import find_name

GLANCE = 500
WHOLE_FLOAT = re.compile(r"[0-9]+[.,]0+")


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
    findings: list[str] = field(default_factory=list)
    empty_rows: Sequence[int] = ()
    """The numbers of the rows that were left out though they have all their separators."""
    _texts: dict[int, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.row_numbers)

    def column_name(self, position: int) -> str:
        return repr(self.header[position]) if self.header and self.header[position] else str(position + 1)

    def text(self, position: int) -> np.ndarray:
        if position not in self._texts:
            column = self.columns[position]
            filled = np.where(column.isna(), "", column.to_numpy(object))
            self._texts[position] = np.array([str(cell).strip() for cell in filled], object)
        return self._texts[position]

    def keys(self, position: int) -> list[str]:
        """As ids or categories: a spreadsheet or a float column turns 17 into 17.0."""
        return [
            text.rstrip("0")[:-1] if WHOLE_FLOAT.fullmatch(text) else text for text in self.text(position)
        ]

    def position(self, name: str | None) -> int | None:
        """Of the column with this name, with this number from 1, or the "last"."""
        if name is None:
            return None
        if self.header and (found := find_name(name, self.header)):
            return self.header.index(found)
        if name.lower() == "last":
            return len(self.columns) - 1
        return int(name) - 1 if name.isdecimal() and 1 <= int(name) <= len(self.columns) else None

    def numbers(self, position: int, rows: int | None = None) -> np.ndarray:
        """Of all rows or the first few, with NaN wherever a cell holds no number."""
        column = self.columns[position]
        if column.dtype.kind in "biuf":
            return column.to_numpy(np.float64, na_value=np.nan)[:rows]
        texts = self.text(position)[:rows]
        values = {text: cells.number(text, self.mark, self.mark_stated) for text in set(texts)}
        return np.array([values[text] for text in texts], float)

    def holds_words(self, position: int) -> bool:
        if self.columns[position].dtype.kind in "biuf":
            return False
        filled = [text for text in self.text(position) if text.lower() not in cells.NO_TEXT][:GLANCE]
        return 2 * sum(map(cells.is_number, filled)) < len(filled)

    def place_of(self, row: int, position: int) -> str:
        return f"row {self.row_numbers[row]}, column {self.column_name(position)}"

    def fault(self, position: int, row: int) -> str:
        """Why this cell is no feature value."""
        text = self.text(position)[row]
        place = f"in {self.place_of(row, position)}"
        if text.lower() in cells.INFINITIES or cells.number(text, self.mark) in (np.inf, -np.inf):
            return f"{self.where}: infinity {place}; replace such values"
        if cells.is_number(text):
            return (
                f"{self.where}: {text!r} {place} has another decimal mark than the other numbers, or a "
                "thousands separator; --decimal point or --decimal comma says which mark to read"
            )
        message = f"{self.where}: text {text[:40]!r} {place}, where a number is expected"
        if self.holds_words(position):
            name = self.column_name(position)
            message += f"; give --labels {name} if the column holds classes, --id-column {name} if ids"
            message += ", --encode auto to make features of text; or leave the file out with --views"
        return message
