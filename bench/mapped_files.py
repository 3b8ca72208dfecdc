"""Notices when the file behind a memory-mapped view is no longer the one that was read."""

import mmap
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from methods.view import View

Stamp = tuple[int, ...] | None
_first_seen: WeakKeyDictionary[mmap.mmap, Stamp] = WeakKeyDictionary()


def changed_file(views: Iterable[View]) -> str | None:
    """A file that was written, replaced or deleted since the first call that saw its mapping."""
    changed = None
    for view in views:
        array: Any = view.stored
        while isinstance(getattr(array, "base", None), np.ndarray):
            array = array.base
        if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap) and array.filename:
            now = stamp(array.filename)
            if _first_seen.setdefault(array.base, now) != now:
                changed = str(array.filename)
    return changed


def stamp(path: Path | str) -> Stamp:
    try:
        status = Path(path).stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
