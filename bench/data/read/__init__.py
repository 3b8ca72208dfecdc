"""Stage 2: from a file to its named arrays and tables. `formats.FORMATS` names each suffix's reader."""

import pkgutil
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from scipy import sparse

from bench.data import names
from bench.data.formats import FORMATS, SINGLE_CELL, decoding, format_of
from bench.data.locate.source import File
from bench.errors import InputError


@dataclass(frozen=True, eq=False)
class Entry:
    name: str
    values: Any
    """An array, dense or sparse, a data frame, or the `Cells` of a text or sheet. None if unreadable."""
    cell: str | None = None
    """The name of the cell array or list that holds it."""
    ids: list[str] | None = None
    columns: list[str] | None = None
    """With `ids`, the names that the file itself gives to the array's rows and columns."""
    scaling: str | None = None
    """The rule that suits it, where the file tells what was measured."""
    role: Literal["view", "annotation", "left out"] = "view"
    """Of an entry with `ids`, unless `--views` names it."""
    reason: str = ""
    """Why it is left out."""
    warning: str = ""
    """What an entry without values has to say of the file."""

    @property
    def is_array(self) -> bool:
        return isinstance(self.values, np.ndarray) or sparse.issparse(self.values)

    @property
    def shape(self) -> tuple[int, ...]:
        return () if self.values is None else self.values.shape

    @property
    def long_axes(self) -> int:
        return 0 if 0 in self.shape else sum(size > 1 for size in self.shape)

    @property
    def is_text(self) -> bool:
        return self.values is not None and self.values.dtype.kind in "US"

    @property
    def is_vector(self) -> bool:
        return self.long_axes == 1

    @property
    def is_matrix(self) -> bool:
        return self.long_axes > 1 and not self.is_text

    @property
    def family(self) -> str:
        """What X{1} shares with X{2}, and X1 with X2."""
        return self.cell or re.sub(r"_?[0-9]+$", "", self.name) or "view"

    def is_called(self, pattern: re.Pattern[str]) -> bool:
        return names.is_called(self.family.rpartition(".")[2], pattern)

    def flat(self) -> np.ndarray:
        return np.ravel(self.values.toarray() if sparse.issparse(self.values) else self.values)

    def describe(self) -> str:
        return f"{self.name} ({' x '.join(map(str, self.shape))})" if self.long_axes else self.name


def cell_entries(name: str, members: list[list[Entry]]) -> list[Entry]:
    """A cell of single words or numbers is one vector; the members of any other stay apart."""
    entries = [entry for member in members for entry in member]
    singles = all(entry.values is not None and np.prod(entry.shape) <= 1 for entry in entries)
    if len(entries) == len(members) > 1 and singles:
        return [Entry(name, np.array([next(iter(entry.flat().tolist()), "") for entry in entries]))]
    return [
        Entry(entry.name, entry.values, entry.cell or (name if len(member) == 1 else None))
        for member in members
        for entry in member
    ]


def member_name(cell: str, position: int, count: int) -> str:
    """X1 for X{1}, and X1_2 for X1{2}."""
    return cell if count == 1 else f"{cell}{'_' if cell[-1:].isdigit() else ''}{position + 1}"


def describe(entries: list[Entry]) -> str:
    shown = ", ".join(entry.describe() for entry in entries[:12])
    return (shown or "nothing") + (f" and {len(entries) - 12} more" if len(entries) > 12 else "")


def read(file: File, layer: str | None = None) -> list[Entry]:
    if not isinstance(file.origin, Path):
        return _of_object(file.name, file.origin, layer)
    path, form = file.origin, format_of(file.origin)
    with decoding(path, form.kind):
        if form is SINGLE_CELL or (form is FORMATS[".h5"] and _reader("hdf5:holds_cells")(path)):
            return _reader(SINGLE_CELL.reader)(path, layer)
        return _reader(form.reader)(path)


def _reader(name: str) -> Any:
    """Imported when a file needs it."""
    return pkgutil.resolve_name(f"{__name__}.{name}")


def _of_object(name: str, data: Any, layer: str | None) -> list[Entry]:
    """NumPy would take any other object apart as a nested sequence, which may never end."""
    if {kind.__name__ for kind in type(data).__mro__} & {"AnnData", "MuData"}:
        return _reader("omics:entries_of")(data, layer)
    if hasattr(data, "iloc") or sparse.issparse(data) or isinstance(data, np.memmap):
        return [Entry(name, data)]
    if hasattr(data, "to_pandas") and hasattr(data, "schema"):
        return [Entry(name, data.to_pandas())]
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(float), np.nan)
    if not _is_plain(data):
        raise InputError(
            f"{name} is a {type(data).__name__}, which cannot be read; give a path, an array, "
            "a sparse matrix, a data frame, an AnnData or a MuData, or a list or dict of them"
        )
    try:
        return [Entry(name, np.asarray(data))]
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{name} is no array of numbers: {error}") from None


def _is_plain(data: Any) -> bool:
    if isinstance(data, list | tuple | range):
        return all(each is None or np.isscalar(each) or _is_plain(each) for each in data[:1])
    return hasattr(data, "__array__") and not hasattr(data, "obs")
