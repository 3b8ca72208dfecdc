"""Write clusters into an AnnData or a MuData, or into a copy of its file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.data.dataset import Dataset
from bench.data.read.cell_roles import OUR_EMBEDDING
from bench.data.read.omics import cell_ids, open_cells, scverse
from bench.errors import InputError
from bench.outputs import check_outputs, output

KINDS = (".h5ad", ".h5mu")


def annotate(
    cells: Any, ids: Sequence[str] | None, labels: np.ndarray, confidence: np.ndarray, embedding: np.ndarray
) -> None:
    """Set obs["cluster"], obs["cluster_confidence"] and obsm["X_multiview"].

    A cell that was left out gets NaN. The user's own columns of those names stay, as `cluster_original`.
    """
    rows = _rows(cell_ids(cells), ids, len(labels))
    found, count = rows >= 0, int(labels.max()) + 1
    columns = {
        "cluster": pd.Categorical.from_codes(np.where(found, labels[rows], -1), list(map(str, range(count)))),
        "cluster_confidence": np.where(found, confidence[rows], np.nan),
    }
    for name, values in columns.items():
        if name in cells.obs and OUR_EMBEDDING not in cells.obsm:
            kept = name
            while kept in cells.obs:
                kept += "_original"
            cells.obs[kept] = cells.obs[name]
        cells.obs[name] = values
    cells.obsm[OUR_EMBEDDING] = np.where(found[:, None], embedding[rows], np.nan).astype(np.float32)


def _rows(own: list[str], ids: Sequence[str] | None, count: int) -> np.ndarray:
    """Each cell's row among the clustered ones, or -1. Without ids in common, the order decides."""
    places = {key: row for row, key in enumerate(() if ids is None else ids)}
    rows = np.array([places.get(key, -1) for key in own])
    if np.any(rows >= 0):
        return rows
    if ids is not None or len(own) != count:
        raise InputError(f"none of the {count:,} rows that were clustered has the id of one of these cells")
    return np.arange(count)


def check_annotated(source: object, path: Path) -> None:
    """Refuse before the fit what `write_annotated` would refuse after it."""
    with scverse(path):
        check_outputs([path])
    if (
        (file := _single_file(source))
        and file.suffix.lower() in KINDS
        and file.suffix.lower() != path.suffix.lower()
    ):
        raise InputError(f"a copy of {file} must end in {file.suffix}, unlike {path}")


def write_annotated(
    data: Dataset,
    source: object,
    path: Path,
    labels: np.ndarray,
    confidence: np.ndarray,
    embedding: np.ndarray,
) -> None:
    """A copy of an AnnData's or a MuData's file; of any other input, a new file of its views."""
    check_annotated(source, path)
    file = _single_file(source)
    with scverse(path) as (anndata, mudata), output(path) as stream:
        cells = _new_cells(data, path, anndata, mudata) if file is None else open_cells(file)
        if hasattr(cells, "mod") != (path.suffix.lower() == ".h5mu"):
            raise InputError(f"a copy of {file} cannot end in {path.suffix}")
        # --id-pattern renames the rows, and keeps their order.
        ids = None if set(data.scored.ids or ()).isdisjoint(cell_ids(cells)) else data.scored.ids
        annotate(cells, ids, labels, confidence, embedding)
        with anndata.settings.override(allow_write_nullable_strings=True):
            cells.write(stream.name)


def _single_file(source: object) -> Path | None:
    """The one AnnData or MuData that a path stands for."""
    if not isinstance(source, str | Path):
        return None
    path = Path(source).expanduser()
    inside = [own for own in path.iterdir() if own.name[0] != "."] if path.is_dir() else []
    files = [path] if path.suffix.lower() == ".zarr" or not inside else inside
    return files[0] if len(files) == 1 and files[0].suffix.lower() in (*KINDS, ".zarr") else None


def _new_cells(data: Dataset, path: Path, anndata: Any, mudata: Any) -> Any:
    """The views as they were read: a modality each, or the first as X and the others in obsm."""
    split = data.scored
    index = pd.Index(list(map(str, range(len(split)) if split.ids is None else split.ids)), object)
    obs = pd.DataFrame(index=index) if split.annotations is None else split.annotations.set_axis(index)
    views = {}
    for view, facts in zip(split.views, data.view_facts):
        own = view.measured
        values = own.stored if own.order is None else own.stored[own.order]
        var = pd.DataFrame(index=pd.Index(facts.columns or map(str, range(facts.width)), object))
        views[view.name.replace("/", "_")] = anndata.AnnData(values, obs[[]], var)
    if path.suffix.lower() == ".h5mu":
        cells = mudata.MuData(views)
    else:
        cells = views.pop(next(iter(views)))
        cells.obsm.update({name: own.X for name, own in views.items()})
    for name, column in obs.items():
        plain = column.dtype.kind in "biuf"
        cells.obs[str(name).replace("/", "_")] = (
            column if plain else column.map(str, "ignore").astype("category")
        )
    return cells
