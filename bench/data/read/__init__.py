"""Stage 2: from a file to its named arrays and tables. `formats.FORMATS` names each suffix's reader."""

import pkgutil
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from bench.data.formats import decoding, format_of
from bench.data.locate.source import File, Source
from bench.data.read.entry import Entry
from bench.errors import InputError

Contents = Callable[[File], list[Entry]]


def read(source: Source) -> Contents:
    """Each file is read once, when it is first asked for, so one that `--views` leaves out never is."""

    @cache
    def of_path(path: Path) -> list[Entry]:
        form = format_of(path)
        reader = pkgutil.resolve_name(f"{__name__}.{form.reader}")
        with decoding(path, form.kind):
            entries = reader(path)
        source.warnings += [entry.warning for entry in entries if entry.warning]
        return [entry for entry in entries if not entry.warning]

    return lambda file: of_path(file.origin) if isinstance(file.origin, Path) else [_of_object(*file[:2])]


def _of_object(name: str, data: Any) -> Entry:
    """A frame, a sparse matrix, or whatever NumPy makes an array of."""
    if hasattr(data, "iloc") or sparse.issparse(data) or isinstance(data, np.memmap):
        return Entry(name, data)
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(float), np.nan)
    try:
        return Entry(name, np.asarray(data))
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{name} is no array of numbers: {error}") from None
