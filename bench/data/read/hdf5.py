"""Decode an HDF5 file into named arrays, following MATLAB's conventions where its attributes are present."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy import sparse

from bench.data import limits
from bench.data.read import Entry, cell_entries, member_name
from bench.errors import InputError


@contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    """If it is within the limits."""
    sizes: list[int] = []
    with h5py.File(path, "r", locking=False) as file:
        file.visititems(lambda name, node: sizes.append(_checked_size(node, f"{path}: {name}")))
        limits.check_unpacked(sum(sizes), path)
        yield file


def read_hdf5(path: Path) -> list[Entry]:
    with opened(path) as file:
        return [entry for name, node in _children(file).items() for entry in _flatten(name, node)]


def holds_cells(path: Path) -> bool:
    """Whether it is Cell Ranger's, or AnnData or MuData, which did not always state their type."""
    with h5py.File(path, "r", locking=False) as file:
        groups = {name: node for name, node in _children(file).items() if isinstance(node, h5py.Group)}
        return (
            str(file.attrs.get("encoding-type")).lower() in ("anndata", "mudata")
            or all(name in groups and "_index" in groups[name].attrs for name in ("obs", "var"))
            or bool(cell_ranger_groups(file))
        )


def cell_ranger_groups(file: h5py.File) -> dict[str, h5py.Group]:
    """Version 2 has a group for each genome, and later ones the group `matrix`."""
    groups = ((name, node) for name, node in _children(file).items() if isinstance(node, h5py.Group))
    return {name: group for name, group in groups if "barcodes" in group and "indptr" in group}


def _checked_size(node: Any, where: str) -> int:
    if not isinstance(node, h5py.Dataset):
        limits.check_shape((int(node.attrs.get("MATLAB_sparse", 0)),), where)
        return 0
    if node.external or node.is_virtual:
        raise InputError(f"{where} keeps its values in another file, which is not followed")
    # The vectors of a sparse matrix are longer than its sides.
    if not {"MATLAB_sparse", "shape"} & set(node.parent.attrs) and "indptr" not in node.parent:
        limits.check_sides(node.shape or (), where)
    return node.nbytes


def _children(group: h5py.Group) -> dict[str, Any]:
    """Without MATLAB's own bookkeeping, or links, which may lead out of the file."""
    return {
        name: group[name]
        for name in group
        if not name.startswith("#") and isinstance(group.get(name, getlink=True), h5py.HardLink)
    }


def _flatten(name: str, node: Any) -> list[Entry]:
    if "MATLAB_object_decode" in node.attrs:
        return [Entry(name, None)]
    if "MATLAB_sparse" in node.attrs:
        return [Entry(name, _sparse(node))]
    if isinstance(node, h5py.Group):
        return [entry for key, child in _children(node).items() for entry in _flatten(f"{name}.{key}", child)]
    if node.attrs.get("MATLAB_empty") or node.shape is None:
        return [Entry(name, np.empty(0))]
    if h5py.check_ref_dtype(node.dtype):
        members = enumerate(np.ravel(node[()]))
        return cell_entries(
            name, [_flatten(member_name(name, at, node.size), node.file[member]) for at, member in members]
        )
    return [Entry(name, _dense(node))]


def _dense(node: h5py.Dataset) -> np.ndarray | None:
    if h5py.check_string_dtype(node.dtype):
        return np.array(node.asstr("utf-8")[()], dtype=str)
    values = np.asarray(node[()])
    if values.dtype.names == ("real", "imag"):
        values = values["real"] + 1j * values["imag"]
    if values.dtype.kind not in "biufc":
        return None
    if "MATLAB_class" not in node.attrs:
        return values
    # MATLAB writes column by column, so HDF5 sees the axes reversed.
    if node.attrs["MATLAB_class"] in (b"char", "char"):
        return np.array(["".join(map(chr, row)) for row in np.atleast_2d(values.T)])
    return values.T


def _sparse(group: h5py.Group) -> sparse.csc_array:
    starts = group["jc"][()].astype(np.int64).ravel()
    values, rows = (group[part][()].ravel() if part in group else np.empty(0) for part in ("data", "ir"))
    shape = int(group.attrs["MATLAB_sparse"]), len(starts) - 1
    matrix = sparse.csc_array((values, rows.astype(np.int64), starts), shape=shape)
    matrix.check_format(full_check=True)
    return matrix
