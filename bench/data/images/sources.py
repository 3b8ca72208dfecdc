"""Rows as texts, or as images that are opened on access, each known by a hash of its content."""

import hashlib
import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from tqdm import tqdm

from bench.data.images.decoding import (
    Levels,
    check_image,
    from_array,
    levels,
    open_image,
    to_bytes,
    value_range,
)
from bench.data.part import CHANNEL_COUNTS
from bench.errors import InputError
from bench.files import atomic, checksum, fingerprint
from bench.locations import cache_dir
from methods.view import View

KEY = np.dtype("S32")
REMEMBER_KEYS_FROM = 5000
FILES_AT_ONCE = 256
SKIP_ADVICE = "; --skip-unreadable goes on without such files"
Result = TypeVar("Result")


class Inputs(Sequence[Any]):
    """What a backbone takes."""

    @property
    @abstractmethod
    def keys(self) -> np.ndarray:
        """Each row's hash, as 32 hexadecimal digits."""

    def check(self, rows: Iterable[int]) -> None:
        """Refuse unreadable rows before any slow work."""

    @property
    def deep_values(self) -> np.ndarray:
        """The extremes of images that are deeper than 8 bits; empty if there are none."""
        return np.empty(0)

    @cached_property
    def levels(self) -> Levels | None:
        """One black and one white serve all the deep images, so that their brightness can be compared."""
        return levels(self.deep_values) if self.deep_values.size else None

    def under(self, black_and_white: Levels | None) -> Self:
        """These rows with the levels of a larger set, or of a stored model."""
        if black_and_white is None or self.levels in (None, black_and_white):
            return self
        shown = copy(self)
        shown.levels = black_and_white
        vars(shown).pop("keys", None)
        return shown


class Texts(Inputs):
    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = [" ".join(text.split()) for text in texts]

    def __len__(self) -> int:
        return len(self._texts)

    def __getitem__(self, row: Any) -> Any:
        return self._texts[row]

    @cached_property
    def keys(self) -> np.ndarray:
        return np.array([hashlib.sha256(text.encode()).hexdigest() for text in self._texts], KEY)


class ImageFiles(Inputs):
    def __init__(self, paths: Iterable[Path | str]) -> None:
        self._paths = [str(Path(path).absolute()) for path in paths]

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, row: Any) -> Any:
        try:
            return open_image(self._paths[row], self.levels)
        except InputError as error:
            raise InputError(f"{error}{SKIP_ADVICE}") from None

    @property
    def deep_values(self) -> np.ndarray:
        inner = self._ranges[:, 2:]
        return inner[~np.isnan(inner)]

    @cached_property
    def keys(self) -> np.ndarray:
        """A file's hash stands for the picture under its own levels; any others enter the key."""
        keys = self._remembered(_file_key, KEY, "", "Hashing")
        for row in np.flatnonzero(~np.isnan(self._ranges[:, 0])):
            if levels(self._ranges[row]) != self.levels:
                keys[row] = hashlib.sha256(keys[row] + np.array(self.levels, "<f8").tobytes()).hexdigest()
        return keys

    @cached_property
    def _ranges(self) -> np.ndarray:
        return self._remembered(value_range, np.float64, "-ranges", "Measuring").reshape(-1, 4)

    @cached_property
    def _memo(self) -> str:
        return fingerprint([_state(path) for path in self._paths])

    def _remembered(self, function: Callable[[str], Any], dtype: Any, suffix: str, doing: str) -> np.ndarray:
        """What is found of a large set is kept for as long as no file's size or times change."""
        if len(self) < REMEMBER_KEYS_FROM:
            return np.array(_each(function, self._paths, doing), dtype)
        memo = cache_dir() / "image-hashes" / f"{self._memo}{suffix}.npy"
        with suppress(OSError, ValueError, EOFError):
            return np.load(memo)
        found = np.array(_each(function, self._paths, doing), dtype)
        with atomic(memo) as stream:
            np.save(stream, found)
        return found

    def faults(self) -> dict[int, str]:
        """Why a file cannot be read, by row. Each is decoded in full, as the damage may lie within."""
        found = _each(partial(_fault, _decode), self._paths, "Checking")
        return {row: fault for row, fault in enumerate(found) if fault}

    def check(self, rows: Iterable[int]) -> None:
        paths = [self._paths[row] for row in rows]
        found = _each(partial(_fault, check_image), paths, "Checking")
        if faults := [(path, fault) for path, fault in zip(paths, found) if fault]:
            others = ", ".join(path for path, _ in faults[1:6]) + (", ..." if len(faults) > 6 else "")
            more = f"; nor {len(faults) - 1} more: {others}" if others else ""
            raise InputError(f"{faults[0][1]}{more}{SKIP_ADVICE}")


class ImageArray(Inputs):
    """The rows of an image view."""

    def __init__(self, view: View, where: object) -> None:
        assert view.image_shape is not None and isinstance(view.stored, np.ndarray)
        if view.image_shape[0] not in CHANNEL_COUNTS:
            raise InputError(f"{where} has {view.image_shape[0]} channels; a backbone takes 1, 3 or 4")
        self._stored, self._shape = view.stored, view.image_shape
        self._order = np.arange(len(view)) if view.order is None else view.order
        self._range = np.array([view.stored.min(), view.stored.max()])
        if not np.isfinite(self._range).all():
            row = np.asarray(np.isfinite(view.stored).all(axis=1))[self._order].argmin()
            raise InputError(f"{where} has NaN or infinity in row {row + 1} (counting from 1)")

    def __len__(self) -> int:
        return len(self._order)

    def __getitem__(self, row: Any) -> Any:
        return from_array(self._pixels(row))

    @property
    def deep_values(self) -> np.ndarray:
        return np.empty(0) if self._stored.dtype == np.uint8 else self._range

    def _pixels(self, row: int) -> np.ndarray:
        values = self._stored[self._order[row]].reshape(self._shape).transpose(1, 2, 0)
        return np.ascontiguousarray(to_bytes(values, self.levels or levels(self._range)))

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
    try:
        return checksum(path)
    except OSError as error:
        raise _absent(path, error) from None


def _state(path: str) -> tuple[str, int, int, int]:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError as error:
        raise _absent(path, error) from None
    return path, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _absent(path: str, error: OSError) -> InputError:
    return InputError(f"cannot read the image {path}: {error.strerror}{SKIP_ADVICE}")


def _decode(path: str) -> None:
    check_image(path)
    open_image(path)


def _fault(read: Callable[[str], object], path: str) -> str:
    try:
        read(path)
    except InputError as error:
        return str(error)
    return ""
