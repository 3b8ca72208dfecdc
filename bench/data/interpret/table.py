"""A table's body and header, whatever it was read from."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bench.data.interpret import cells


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

    def numbers(self, position: int, rows: int | None = None) -> np.ndarray:
        """Of all rows or the first few, with NaN wherever a cell holds no number."""
        column = self.columns[position]
        if column.dtype.kind in "biuf":
            return column.to_numpy(np.float64, na_value=np.nan)[:rows]
        texts = self.text(position)[:rows]
        values = {text: cells.number(text, self.mark, self.mark_stated) for text in set(texts)}
        return np.array([values[text] for text in texts], float)

    def fault(self, position: int, row: int) -> str:
        """Why this cell is no feature value."""
        text = self.text(position)[row]
        place = f"in row {self.row_numbers[row]}, column {self.column_name(position)}"
        if text.lower() in cells.INFINITIES or cells.number(text, self.mark) in (np.inf, -np.inf):
            return f"{self.where}: infinity {place}; replace such values"
        if not cells.is_word(text) and not cells.is_number(text):
            return f"{self.where}: no value ({text or 'empty or NaN'}) {place}; fill in or remove such rows"
        if cells.is_number(text):
            return (
                f"{self.where}: {text!r} {place} has another decimal mark than the other numbers, or a "
                "thousands separator; --decimal point or --decimal comma says which mark to read"
            )
        message = f"{self.where}: text {text[:40]!r} {place}, where a number is expected"
        if np.isnan(self.numbers(position)).all():
            name = self.column_name(position)
            message += f"; give --labels {name} if the column holds classes, --id-column {name} if ids"
            message += "; else remove it, or leave the file out with --views"
        return message
