"""Single-cell files. AnnData and MuData are read through their own libraries: the extra `omics`."""

import importlib
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bench.data import limits
from bench.data.names import is_called
from bench.data.read import Entry, cell_ranger, hdf5
from bench.data.read.cell_roles import by_feature_type, of_obsm
from bench.errors import InputError, unknown

SAMPLE_NAME = re.compile(r"(?i)sample|library|batch|donor|patient|orig.ident|run|lane|channel")
TYPE_COLUMN = re.compile(r"(feature)?types?|modality|assay")
ASSAYS = re.compile(r"geneexpression|antibodycapture|peaks|gex|m?rna|adt|atac|protein")


def read_omics(path: Path, layer: str | None = None) -> list[Entry]:
    entries = []
    if ".mtx" in path.suffixes:
        entries = cell_ranger.read_matrix(path)
    elif path.is_file():
        with hdf5.opened(path) as file:
            entries = cell_ranger.read_h5(hdf5.cell_ranger_groups(file))
    if entries and layer:
        raise InputError(f"{path} is Cell Ranger's and has no layers; leave out --layer")
    return entries or entries_of(open_cells(path), layer, path)


@contextmanager
def scverse(purpose: object) -> Iterator[tuple[Any, Any]]:
    """The modules anndata and mudata, without their warnings of older layouts and coming defaults."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            modules = importlib.import_module("anndata"), importlib.import_module("mudata")
        except ImportError:
            raise InputError(
                f"{purpose} needs the extra omics: pip install '.[omics]' in multiview-bench's clone"
            ) from None
        yield modules


def open_cells(path: Path) -> Any:
    """An AnnData or a MuData."""
    with scverse(path) as (anndata, mudata):
        if path.is_dir():
            from numcodecs.registry import codec_registry

            # A store names its own codecs, and this one would run its code.
            pickling = {"pickle": codec_registry.pop("pickle")} if "pickle" in codec_registry else {}
            try:
                return mudata.read_zarr(path) if (path / "mod").is_dir() else anndata.read_zarr(path)
            finally:
                codec_registry.update(pickling)
        with hdf5.opened(path) as file:
            has_modalities = "mod" in file
        return mudata.read_h5mu(path) if has_modalities else anndata.read_h5ad(path)


def entries_of(cells: Any, layer: str | None = None, where: object = "the data") -> list[Entry]:
    """Of an AnnData or a MuData, which is not changed."""
    modalities, ids = getattr(cells, "mod", {"X": cells}), cell_ids(cells)
    layers = {name for own in modalities.values() for name in _layers(own)}
    if layer is not None and layer not in layers:
        raise InputError(f"{where}: {unknown('layer', layer, sorted(layers))}")
    entries, about = [], dict(cells.obs.set_axis(ids).items())
    for name, own in modalities.items():
        own_ids = ids if own.obs_names.equals(cells.obs_names) else cell_ids(own)
        prefix = "" if own is cells else f"{name}:"
        entries += _measurements(name, own, own_ids, layer)
        unused = [each for each in _layers(own) if each != layer]
        entries += [
            Entry(prefix + each, None, ids=own_ids, role="left out", reason="a layer; --layer reads it")
            for each in unused
        ]
        if own is not cells:
            entries += [
                of_obsm(_entry(prefix + key, array, own_ids), True, False) for key, array in own.obsm.items()
            ]
            about |= _columns_of(name, own.obs.set_axis(own_ids), about, ids)
    has_source = any(entry.role == "view" for entry in entries)
    for name, array in cells.obsm.items():
        # MuData keeps a mask under each modality's name.
        if name not in modalities:
            entries.append(of_obsm(_entry(name, array, ids), has_source, not hasattr(cells, "mod")))
    for entry in entries:
        limits.check_shape(entry.shape or (1,), f"{where}: {entry.name}")
    obs = pd.DataFrame({str(name): column.array for name, column in about.items()}, pd.Index(ids, name="id"))
    return [*entries, Entry("obs", obs, ids=ids, role="annotation")] if about else entries


def cell_ids(cells: Any) -> list[str]:
    """The barcodes; if they repeat, SAMPLE:BARCODE by the column of obs that tells them apart."""
    barcodes = cells.obs_names.astype(str)
    if barcodes.is_unique:
        return barcodes.tolist()
    tables = [
        own.obs
        for own in (cells, *getattr(cells, "mod", {}).values())
        if own.obs_names.equals(cells.obs_names)
    ]
    columns = [
        column for table in tables for _, column in table.items() if 2 * column.nunique() <= len(column)
    ]
    # Any column may tell a few repeats apart by chance, so it must be named or laid out as samples are.
    named = [column for column in columns if SAMPLE_NAME.search(str(column.name))]
    for column in sorted(named, key=pd.Series.nunique) + [own for own in columns if _is_in_runs(own)]:
        ids = [f"{sample}:{barcode}" for sample, barcode in zip(column, barcodes)]
        if len(set(ids)) == len(ids):
            return ids
    return barcodes.tolist()


def _is_in_runs(column: pd.Series) -> bool:
    """As the rows of samples are that were put one after another."""
    return bool(np.all(np.diff(pd.factorize(column)[0]) >= 0))


def _layers(cells: Any) -> list[str]:
    return [name for name in cells.layers if name] + ([] if cells.raw is None else ["raw"])


def _measurements(name: str, cells: Any, ids: list[str], layer: str | None) -> list[Entry]:
    """A modality that lacks the layer gives its X."""
    if layer is not None and layer in cells.layers:
        values, features = cells.layers[layer], cells.var
    elif layer == "raw" and cells.raw is not None:
        values, features = cells.raw.X, cells.raw.var
    else:
        values, features = cells.X, cells.var
    if values is None or not len(features):
        return []
    # CELLxGENE's feature_type is a gene's biotype, which is no assay.
    columns = [column for key, column in features.items() if is_called(str(key), TYPE_COLUMN)]
    types = next((own for own in columns if any(is_called(str(kind), ASSAYS) for kind in own.unique())), None)
    # A backed file's matrix is still on disk, and a lazy one is not yet computed.
    values = values.to_memory() if hasattr(values, "to_memory") else values
    values = values.compute() if hasattr(values, "compute") else values
    matrix = sparse.csr_array(values) if sparse.issparse(values) else np.asarray(values)
    return by_feature_type(Entry(name, matrix, ids=ids, columns=list(map(str, features.index))), types)


def _entry(name: str, values: Any, ids: list[str]) -> Entry:
    if not isinstance(values, pd.DataFrame):
        return Entry(name, sparse.csr_array(values) if sparse.issparse(values) else values, ids=ids)
    if not all(map(pd.api.types.is_numeric_dtype, values.dtypes)):
        return Entry(name, values.reset_index(drop=True), ids=ids)
    numbers = values.astype(dict.fromkeys(values.columns[values.isna().any()], float)).to_numpy()
    return Entry(name, np.array(numbers.tolist()), ids=ids, columns=list(map(str, values.columns)))


def _columns_of(
    modality: str, obs: pd.DataFrame, known: dict[str, pd.Series], ids: list[str]
) -> dict[str, pd.Series]:
    """A modality's column goes by rna:NAME, and by NAME unless that is taken."""
    if obs.index.tolist() != ids:
        obs = obs[~obs.index.duplicated()].reindex(ids)
    columns = {}
    for name, values in obs.items():
        columns[f"{modality}:{name}"] = values
        columns[name] = known.get(name, values)
        if (gaps := columns[name].isna().to_numpy()).any():
            columns[name] = pd.Series(np.where(gaps, values, columns[name])).infer_objects()
    return columns
