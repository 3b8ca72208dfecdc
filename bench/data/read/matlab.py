"""Decode a MATLAB file into named arrays. Format 7.3 is HDF5, which `hdf5` reads."""

import math
import mmap
import struct
import warnings
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np
from scipy import sparse
from scipy.io import matlab

from bench.data import limits
from bench.data.read import Entry, cell_entries, member_name
from bench.errors import InputError

HEADER_BYTES = 128
PLAIN, COMPRESSED = 14, 15


def read_matlab(path: Path) -> list[Entry]:
    with path.open("rb") as stream:
        version = matlab.matfile_version(stream)[0]
        if version == 2:
            from bench.data.read.hdf5 import read_hdf5

            return read_hdf5(path)
        size = path.stat().st_size
        end = _end_of_variables(stream, path, size) if version == 1 else size
        if end == size:
            return _variables(stream, path)
        with mmap.mmap(stream.fileno(), end, access=mmap.ACCESS_READ) as sound_part:
            stray = f"the last {size - end:,} bytes of {path.name} are no MATLAB variable and were left out"
            return [*_variables(sound_part, path), Entry("", None, warning=stray)]


def _end_of_variables(stream: IO[bytes], path: Path, size: int) -> int:
    """Walk the variables' tags, which state their packed and unpacked sizes."""
    stream.seek(HEADER_BYTES - 2)
    tag = struct.Struct("<II" if stream.read(2) == b"IM" else ">II")
    position, unpacked = HEADER_BYTES, 0
    while len(start := stream.read(1024)) >= tag.size:
        kind, length = tag.unpack_from(start)
        if kind not in (PLAIN, COMPRESSED):
            break
        position += tag.size + length
        if position > size:
            raise InputError(f"{path} is truncated: a variable ends at byte {position:,} of {size:,}")
        if kind == COMPRESSED:
            length = tag.unpack(zlib.decompressobj().decompress(start[tag.size :], tag.size))[1]
        unpacked += length
        stream.seek(position)
    if position == HEADER_BYTES or (0 < len(start) < tag.size and start[0] in (PLAIN, COMPRESSED)):
        raise InputError(f"{path} is truncated or damaged: no variable can be read at byte {position:,}")
    limits.check_unpacked(unpacked, path)
    return position


def _variables(stream: Any, path: Path) -> list[Entry]:
    for name, shape, kind in matlab.whosmat(stream):
        limits.check_sides(shape, f"{path}: {name}")
        if kind in ("cell", "struct"):
            limits.check_unpacked(8 * math.prod(shape), f"{path}: {name}")
    with warnings.catch_warnings():
        # SciPy only warns of a variable that it cannot read.
        warnings.filterwarnings("error", "Unreadable variable")
        content = matlab.loadmat(stream, spmatrix=False)
    entries = [
        entry for name, value in content.items() if name[:2] != "__" for entry in _flatten(name, value)
    ]
    for entry in entries:
        limits.check_sides(entry.shape, f"{path}: {entry.name}")
    return entries


def _flatten(name: str, value: Any) -> list[Entry]:
    if sparse.issparse(value):
        if value.format == "csc":
            value.check_format(full_check=True)
        return [Entry(name, value)]
    if isinstance(value, matlab.MatlabOpaque | matlab.MatlabFunction) or not isinstance(value, np.ndarray):
        return [Entry(name, None)]
    if value.dtype.names and value.size == 1:
        fields = value.ravel()[0]
        return [entry for field in value.dtype.names for entry in _flatten(f"{name}.{field}", fields[field])]
    if value.dtype.names:
        return [entry for field in value.dtype.names for entry in _flatten(f"{name}.{field}", value[field])]
    if value.dtype.kind != "O":
        return [Entry(name, value)]
    members = enumerate(value.ravel(order="F"))
    return cell_entries(name, [_flatten(member_name(name, at, value.size), member) for at, member in members])
