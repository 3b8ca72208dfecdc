"""NumPy's files, opened without unpickling."""

import math
import zipfile
from pathlib import Path
from typing import IO

import numpy as np
from scipy import sparse

from bench.data import limits
from bench.data.formats import decoding
from bench.data.read import Entry
from bench.errors import InputError


def read_header(stream: IO[bytes], where: object) -> tuple[tuple[int, ...], int]:
    """The shape and byte count of the array that a .npy stream holds."""
    version = np.lib.format.read_magic(stream)
    read = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
    shape, _, dtype = read(stream)
    if dtype.hasobject:
        raise InputError(
            f"{where} is a pickled array, which is never opened, as it could run code; "
            "save each view as an array of numbers, and text with array.astype(str)"
        )
    limits.check_shape(shape or (1,), where)
    return shape, math.prod(shape) * dtype.itemsize


def open_npy(path: Path) -> np.ndarray:
    """The array, memory-mapped."""
    if not path.stat().st_size:
        raise InputError(f"{path} is empty")
    with decoding(path, "a NumPy array"):
        with path.open("rb") as stream:
            shape, size = read_header(stream, path)
            if stream.tell() + size > path.stat().st_size:
                raise InputError(f"{path} is truncated: it is too short for its array of shape {shape}")
        return np.load(path, mmap_mode="r" if size else None, allow_pickle=False)


def read_npy(path: Path) -> list[Entry]:
    return [Entry(path.stem, open_npy(path))]


def read_npz(path: Path) -> list[Entry]:
    with zipfile.ZipFile(path) as archive:
        members = {name.removesuffix(".npy"): name for name in archive.namelist() if name.endswith(".npy")}
        size = 0
        for name, member in members.items():
            with archive.open(member) as stream:
                size += read_header(stream, f"{path}: {name}")[1]
        limits.check_unpacked(size, path)
        if {"format", "data", "shape"} <= members.keys():
            return [Entry(path.stem, _sparse(path))]
        with np.load(path, allow_pickle=False) as arrays:
            return [Entry(name, arrays[name]) for name in members]


def _sparse(path: Path) -> sparse.sparray:
    """As `scipy.sparse.save_npz` writes it."""
    matrix = sparse.load_npz(path)
    limits.check_sides(matrix.shape, path)
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return sparse.csr_array(matrix)
