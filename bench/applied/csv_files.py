"""Tables as CSV that a spreadsheet will not run."""

from collections.abc import Iterable
from typing import BinaryIO

import pandas as pd


def csv_text(frame: pd.DataFrame, header: bool = True) -> str:
    """Without the index."""
    safe = frame.apply(_as_text).set_axis(_as_text(pd.Series(frame.columns, dtype=object)), axis=1)
    return safe.to_csv(header=header, index=False, lineterminator="\n")


def write_csv(frames: Iterable[pd.DataFrame], stream: BinaryIO) -> int:
    """One table from frames of the same columns. Returns the number of rows."""
    count = 0
    for number, frame in enumerate(frames):
        stream.write(csv_text(frame, header=not number).encode())
        count += len(frame)
    return count


def _as_text(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind in "biuf":
        return cells
    text = cells.astype(str)
    formulas = text.str.match(r"\s*[=+@-]", na=False) & ~text.str.fullmatch(
        r"-?[0-9.]+(e[+-]?[0-9]+)?|\+[0-9.]+"
    )
    return cells.astype(object).mask(formulas, "'" + text) if formulas.any() else cells
