"""AnnData and MuData files, through their own libraries: the extra `omics`."""

import warnings
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from bench.data import limits
from bench.data.read.entry import Entry
from bench.data.read.hdf5 import check_sizes
from bench.errors import InputError


def read_omics(path: Path) -> list[Entry]:
    """Each modality, or X and the arrays of obsm, and what obs says of the rows."""
    with h5py.File(path, "r", locking=False) as file:
        check_sizes(file, path)
        has_modalities = "mod" in file
    try:
        import anndata
        import mudata
    except ImportError:
        raise InputError(
            f"{path} is an AnnData or MuData file, which needs the extra omics: "
            "pip install 'multiview-bench[omics]'"
        ) from None
    with warnings.catch_warnings():
        # They concern older layouts and coming defaults. Repeated ids are reported later.
        warnings.simplefilter("ignore")
        data = mudata.read_h5mu(path) if has_modalities else anndata.read_h5ad(path)
    if has_modalities:
        entries = [_entry(name, own.X, own.obs_names, own.var_names) for name, own in data.mod.items()]
        notes = _all_observations(data)
    else:
        entries = [_entry("X", data.X, data.obs_names, data.var_names)]
        entries += [
            _entry(name, own, data.obs_names, getattr(own, "columns", None))
            for name, own in data.obsm.items()
        ]
        notes = data.obs
    for entry in entries:
        limits.check_shape(entry.shape or (1,), f"{path}: {entry.name}")
    notes = notes.rename_axis("id").rename(columns={"id": "obs:id"})
    return [entry for entry in entries if entry.values is not None] + [Entry("obs", notes)] * (
        not notes.empty
    )


def _entry(name: str, values: Any, ids: Any, columns: Any) -> Entry:
    values = np.array(values.to_numpy().tolist()) if isinstance(values, pd.DataFrame) else values
    return Entry(
        name, values, ids=list(map(str, ids)), columns=None if columns is None else list(map(str, columns))
    )


def _all_observations(data: Any) -> pd.DataFrame:
    """A modality's column goes by its own name, unless that is taken, and as rna:name."""
    columns = dict(data.obs.items())
    for modality, own in data.mod.items():
        for name, values in own.obs.items():
            values = values.astype(object)
            columns[f"{modality}:{name}"] = values
            columns[name] = columns[name].astype(object).combine_first(values) if name in columns else values
    return pd.DataFrame(columns, index=data.obs_names)
