"""Stage 2: from a file to its named arrays and tables. `formats.FORMATS` names each suffix's reader."""

import pkgutil
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from bench.data.formats import FORMATS, SINGLE_CELL, decoding, format_of
from bench.data.locate.source import File
from bench.data.read.entry import Entry
from bench.errors import InputError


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
