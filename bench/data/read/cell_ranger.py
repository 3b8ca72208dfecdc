"""Cell Ranger's counts: an .h5 file, or matrix.mtx with its barcodes and features beside it."""

from collections import Counter
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from scipy import io, sparse

from bench.data import limits
from bench.data.read import Entry
from bench.data.read.cell_roles import by_feature_type
from bench.errors import InputError


def read_h5(groups: dict[str, h5py.Group]) -> list[Entry]:
    entries = []
    for name, group in groups.items():
        keys = ("features/id", "features/name", "features/feature_type", "genes", "gene_names")
        features = pd.DataFrame([group[key].asstr()[()] for key in keys if key in group]).T
        barcodes = group["barcodes"].asstr()[()].tolist()
        parts = group["data"].astype(np.float32)[()], group["indices"][()], group["indptr"][()]
        # Genes x cells by column is cells x genes by row.
        counts = sparse.csr_array(parts, shape=(len(barcodes), len(features)))
        counts.check_format(full_check=True)
        counts.indices, counts.indptr = sparse.safely_cast_index_arrays(counts)
        entries += _entries(name if len(groups) > 1 else "X", counts, barcodes, features)
    return entries


def read_matrix(path: Path) -> list[Entry]:
    barcodes, features = (
        _beside(path, "barcodes.tsv"),
        _beside(path, "features.tsv", "genes.tsv", "peaks.bed"),
    )
    rows, columns, count, *_ = io.mminfo(path)
    if (rows, columns) != (len(features), len(barcodes)):
        raise InputError(
            f"{path} has {rows:,} features x {columns:,} cells, but the lists beside it have "
            f"{len(features):,} features and {len(barcodes):,} barcodes"
        )
    limits.check_unpacked(16 * count, path)
    counts = sparse.csr_array(io.mmread(path, spmatrix=False).T, dtype=np.float32)
    return _entries("X", counts, barcodes[0].tolist(), features)


def _beside(matrix: Path, *names: str) -> pd.DataFrame:
    """GEO puts the sample's name before each of the three."""
    prefix = matrix.name.rpartition("matrix.mtx")[0]
    paths = (matrix.with_name(prefix + name + packed) for name in names for packed in ("", ".gz"))
    if (path := next((path for path in paths if path.is_file()), None)) is None:
        raise InputError(f"{matrix} needs {prefix}{names[0]} or {prefix}{names[0]}.gz beside it")
    table = pd.read_csv(path, sep="\t", header=None, dtype=str, keep_default_na=False)
    return (table[0] + ":" + table[1] + "-" + table[2]).to_frame(0) if ".bed" in path.suffixes else table


def _entries(name: str, counts: sparse.csr_array, barcodes: list[str], features: pd.DataFrame) -> list[Entry]:
    """`features` has ids, and perhaps names and types. A name that repeats takes its id along."""
    names = features.get(1, features[0])
    uses = Counter(names)
    columns = [own if uses[own] == 1 else f"{own} ({key})" for own, key in zip(names, features[0])]
    entries = by_feature_type(Entry(name, counts, ids=barcodes, columns=columns), features.get(2))
    if np.mean(np.diff(counts.indptr) <= 1) > 0.25:
        advice = "many barcodes have next to no counts, as in a raw matrix; the filtered one holds the cells"
        entries.append(Entry(name, None, warning=advice))
    return entries
