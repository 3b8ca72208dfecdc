"""Text tables, workbooks and Parquet files. Where a header or a separator is in doubt, the caller says."""

import csv
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from packaging.version import Version

from bench.data import limits
from bench.data.formats import PACKERS, decoding
from bench.data.read import Entry
from bench.errors import InputError

Row = list[str]
NOT_TEXT = '{} is not UTF-8 text; if it is a table, save it as "CSV UTF-8"'
CODE = re.compile("[A-Za-z].*[0-9]")
USUAL_GAPS = ["", "NA", "NaN", "nan"]
"""pandas reads these itself, which keeps a column with gaps quick."""
# Before 3.1, pandas by default loses a number's last digits, so that one file would have two identities.
EXACT: dict[str, Any] = {} if Version(pd.__version__) >= Version("3.1") else {"float_precision": "round_trip"}


@dataclass(frozen=True)
class Text:
    path: Path
    separator: str = ","

    @contextmanager
    def opened(self) -> Iterator[IO[str]]:
        with decoding(self.path, "a table"), _open(self.path, "rt", encoding="utf-8-sig") as stream:
            try:
                yield stream
            except UnicodeDecodeError:
                raise InputError(NOT_TEXT.format(self.path)) from None

    def _split(self, stream: IO[str]) -> Iterator[Row]:
        return csv.reader(stream, delimiter=self.separator, skipinitialspace=True)

    def rows(self) -> Iterator[Row]:
        with self.opened() as stream:
            for row in self._split(stream):
                yield row[:-1] if self.separator == " " and row and not row[-1] else row

    def frame(self, skipped: int, width: int, as_text: set[int], mark: str) -> pd.DataFrame:
        """A row for each below the skipped ones, empty or not, and a last column that must be empty."""
        # pandas is quicker where it finds for itself that a column holds text.
        first = next(islice(self.rows(), skipped, None), [])
        forced = {at for at in as_text if at >= len(first) or not CODE.match(first[at])}
        frame = self._parsed(skipped, width, as_text, forced, mark)
        if frame[width].notna().any():
            self._refuse_long_row(skipped, width)
        # pandas types a long column piece by piece, and the text of a piece of numbers is lost.
        others = [at for at, kind in enumerate(frame.dtypes) if kind == "object" and at not in forced]
        if mixed := {at for at in others if pd.api.types.infer_dtype(frame[at]).startswith("mixed")}:
            return self._parsed(skipped, width, as_text | mixed, forced | mixed, mark)
        return frame

    def _parsed(
        self, skipped: int, width: int, as_text: set[int], forced: set[int], mark: str
    ) -> pd.DataFrame:
        with self.opened() as stream, warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            warnings.simplefilter("error", pd.errors.ParserWarning)
            list(islice(self._split(stream), skipped))
            try:
                return pd.read_csv(
                    stream,
                    sep=r"\s+" if self.separator == " " else self.separator,
                    names=range(width + 1),
                    index_col=False,
                    dtype=dict.fromkeys(forced, object) or None,
                    decimal=mark,
                    na_values={at: [""] if at in as_text else USUAL_GAPS for at in range(width + 1)},
                    keep_default_na=False,
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    **EXACT,
                )
            except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
                self._refuse_long_row(skipped, width)
                raise InputError(
                    f"{self.path} is truncated, or a quotation mark is left open ({error})"
                ) from None

    def _refuse_long_row(self, skipped: int, width: int) -> None:
        for number, row in islice(enumerate(self.rows(), 1), skipped, None):
            if "".join(row).strip() and (len(row) > width + 1 or "".join(row[width:]).strip()):
                raise InputError(
                    f"{self.path}: row {number} has {len(row)} cells, but the other rows have {width}"
                )


@dataclass(frozen=True)
class Sheet:
    values: list[list[Any]]
    """Rows of one length."""

    def rows(self) -> Iterator[Row]:
        return (["" if cell is None else str(cell) for cell in row] for row in self.values)

    def frame(self, skipped: int, width: int, as_text: set[int], mark: str) -> pd.DataFrame:
        typed, cells = pd.DataFrame(self.values[skipped:]), pd.DataFrame(self.values[skipped:], dtype=object)
        for at in range(width):
            if at in as_text or typed[at].dtype.kind not in "biuf":
                shown = [
                    str(cell).replace(".", mark) if isinstance(cell, float) else cell for cell in cells[at]
                ]
                typed[at] = pd.Series(shown, dtype=object)
        return typed


Cells = Text | Sheet


def _open(path: Path, mode: str, **options: Any) -> IO[Any]:
    return import_module(PACKERS.get(path.suffix.lower(), "io")).open(path, mode, **options)


def read_text(path: Path) -> list[Entry]:
    """Bytes and lines are counted against the limits before any is parsed."""
    limits.check_unpacked(path.stat().st_size, path)
    size = lines = 0
    with _open(path, "rb") as stream:
        while block := stream.read(2**20):
            if b"\0" in block:
                raise InputError(NOT_TEXT.format(path))
            size, lines = (
                size + len(block),
                lines + int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))),
            )
            limits.check_unpacked(size, path)
            limits.check_shape((lines - 1,), path)
    return [Entry(path.stem, Text(path))]


def read_excel(path: Path) -> list[Entry]:
    """The sheets that are neither hidden nor empty."""
    import openpyxl

    with path.open("rb") as stream, warnings.catch_warnings():
        # They concern styles and extensions, not values.
        warnings.filterwarnings("ignore", module="openpyxl")
        limits.check_unpacked(sum(member.file_size for member in zipfile.ZipFile(stream).infolist()), path)
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        sheets = {
            sheet.title: _values(sheet, path) for sheet in book.worksheets if sheet.sheet_state == "visible"
        }
    if not (entries := [Entry(name, Sheet(values)) for name, values in sheets.items() if any(values)]):
        raise InputError(f"{path} is empty")
    return entries


def _values(sheet: Any, path: Path) -> list[list[Any]]:
    # Some writers state wrong dimensions, which would cut the sheet short.
    sheet.reset_dimensions()
    rows = [[None if cell == "" else cell for cell in row] for row in sheet.iter_rows(values_only=True)]
    for row in rows:
        while row and row[-1] is None:
            row.pop()
    width = max(map(len, rows), default=0)
    limits.check_unpacked(8 * width * len(rows), path)
    return [row + [None] * (width - len(row)) for row in rows]


def read_parquet(path: Path) -> list[Entry]:
    from pyarrow import parquet

    with path.open("rb") as stream:
        file = parquet.ParquetFile(stream)
        facts = file.metadata
        limits.check_shape((facts.num_rows, facts.num_columns), path)
        groups = map(facts.row_group, range(facts.num_row_groups))
        values = sum(group.column(at).num_values for group in groups for at in range(facts.num_columns))
        limits.check_unpacked(8 * values, path)
        return [Entry(path.stem, file.read().to_pandas())]
