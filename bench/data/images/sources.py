"""Rows as images that are opened on access, each known by a hash of its content."""

import hashlib
import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from PIL import Image
from tqdm import tqdm

from bench.data.formats import decoding
from bench.data.images.decoding import check_image, from_array, levels, open_image, to_bytes
from bench.data.part import CHANNEL_COUNTS
from bench.errors import InputError
from bench.files import atomic, checksum, fingerprint
from bench.locations import cache_dir
from methods.view import View

KEY = np.dtype("S32")
REMEMBER_KEYS_FROM = 5000
FILES_AT_ONCE = 256
Result = TypeVar("Result")


class Images(Sequence[Image.Image]):
    @property
    @abstractmethod
    def keys(self) -> np.ndarray:
        """Each row's hash, as 32 hexadecimal digits."""

    def check(self, rows: Iterable[int]) -> None:
        """Refuse unreadable rows before any slow work."""


class ImageFiles(Images):
    def __init__(self, paths: Iterable[Path | str]) -> None:
        self._paths = [str(Path(path).absolute()) for path in paths]

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, row: Any) -> Any:
        return open_image(self._paths[row])

    @cached_property
    def keys(self) -> np.ndarray:
        """Those of a large set are remembered for as long as no file's size or times change."""
        if len(self) < REMEMBER_KEYS_FROM:
            return np.array(_each(_file_key, self._paths, "Hashing"), KEY)
        memo = cache_dir() / "image-hashes" / f"{fingerprint([_state(path) for path in self._paths])}.npy"
        with suppress(OSError, ValueError, EOFError):
            return np.load(memo)
        keys = np.array(_each(_file_key, self._paths, "Hashing"), KEY)
        with atomic(memo) as stream:
            np.save(stream, keys)
        return keys

    def check(self, rows: Iterable[int]) -> None:
        paths = [self._paths[row] for row in rows]
        faults = [(path, fault) for path, fault in zip(paths, _each(_fault, paths, "Checking")) if fault]
        if faults:
            others = ", ".join(path for path, _ in faults[1:6]) + (", ..." if len(faults) > 6 else "")
            raise InputError(faults[0][1] + (f"; nor {len(faults) - 1} more: {others}" if others else ""))


class ImageArray(Images):
    """The rows of an image view. One range of brightness serves them all."""

    def __init__(self, view: View, where: object) -> None:
        assert view.image_shape is not None and isinstance(view.stored, np.ndarray)
        if view.image_shape[0] not in CHANNEL_COUNTS:
            raise InputError(f"{where} has {view.image_shape[0]} channels; a backbone takes 1, 3 or 4")
        self._stored, self._shape = view.stored, view.image_shape
        self._order = np.arange(len(view)) if view.order is None else view.order
        if not np.isfinite([view.stored.min(), view.stored.max()]).all():
            row = np.asarray(np.isfinite(view.stored).all(axis=1))[self._order].argmin()
            raise InputError(f"{where} has NaN or infinity in row {row + 1} (counting from 1)")
        self._levels = levels(view.stored)

    def __len__(self) -> int:
        return len(self._order)

    def __getitem__(self, row: Any) -> Any:
        return from_array(self._pixels(row))

    def _pixels(self, row: int) -> np.ndarray:
        values = self._stored[self._order[row]].reshape(self._shape).transpose(1, 2, 0)
        return np.ascontiguousarray(to_bytes(values, self._levels))

    @cached_property
    def keys(self) -> np.ndarray:
        shape = str(self._shape).encode()
        hashes = (hashlib.sha256(shape + self._pixels(row).tobytes()) for row in range(len(self)))
        return np.array([each.hexdigest() for each in hashes], KEY)


def _each(function: Callable[[str], Result], paths: list[str], doing: str) -> list[Result]:
    with ThreadPoolExecutor() as pool:
        # In parts, so that an interruption does not wait for a million queued files.
        parts = (paths[start : start + FILES_AT_ONCE] for start in range(0, len(paths), FILES_AT_ONCE))
        results = chain.from_iterable(pool.map(function, part) for part in parts)
        return list(tqdm(results, doing, len(paths), unit=" images", delay=2, disable=None, leave=False))


def _file_key(path: str) -> str:
    with decoding(path, "an image"):
        return checksum(path)


def _state(path: str) -> tuple[str, int, int, int]:
    with decoding(path, "an image"):
        status = os.stat(path)  # noqa: PTH116
    return path, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _fault(path: str) -> str | None:
    try:
        check_image(path)
    except InputError as error:
        return str(error)
    return None
