"""Where `cluster` writes: a folder, or one file of the clusters, the model or annotated cells."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from bench.applied.csv_files import csv_text
from bench.applied.explanation import stability
from bench.applied.fitting import refits
from bench.applied.maps import plane
from bench.applied.model import HOLDS_DATA
from bench.applied.page import page
from bench.errors import InputError
from bench.heartbeat import working
from bench.outputs import check_outputs, write_output

if TYPE_CHECKING:
    from bench.applied.clustering import Clusters

FILES = (
    "clusters.csv",
    "markers.csv",
    "alternative_markers.csv",
    "associations.csv",
    "model.npz",
    "index.html",
)
SINGLE_FILES = (".csv", ".npz")
CELL_FILES = (".h5ad", ".h5mu")
log = logging.getLogger(__name__)


def check_destination(path: Path) -> None:
    if path.suffix.lower() in CELL_FILES:
        raise InputError(f"to write {path}, call `annotate` on the cells, and then their own `write`")
    if path.suffix.lower() not in SINGLE_FILES and path.is_file():
        raise InputError(f"{path} is a file, but the output is a folder; choose another --output")
    check_outputs([path] if path.suffix.lower() in SINGLE_FILES else [path / name for name in FILES])


def save(found: "Clusters", path: Path, refits: int) -> None:
    check_destination(path)
    if path.suffix.lower() == ".csv":
        write_output(path, csv_text(found.table))
        return
    model_file = path if path.suffix.lower() == ".npz" else path / "model.npz"
    if found.fit.method.info.inductive or model_file == path:
        found.model.save(model_file)
        log.info("%s %s.", model_file, HOLDS_DATA)
    else:
        # An earlier fit's model would pass for this one's.
        model_file.unlink(missing_ok=True)
        log.info("There is no model, since %s cannot assign new rows.", found.fit.method.info.name)
    if model_file != path:
        _save_tables_and_page(found, path, refits)


def _save_tables_and_page(found: "Clusters", folder: Path, count: int) -> None:
    about = {"method": found.fit.method.info.name, "dataset": found.data.name, "seed": found.model.seed}
    with working("Drawing the map"):
        markers, table = found.markers, found.table
        others = [
            each.findings().assign(alternative=n) for n, each in enumerate(found.alternative_explanations, 1)
        ]
        points = plane(found.embedding, found.labels).astype(float).round(2)
    table.insert(3, "x", points[:, 0])
    table.insert(4, "y", points[:, 1])
    tables = [
        table,
        markers.assign(**about)[[*about, *markers]],
        (pd.concat(others) if others else pd.DataFrame()).reindex(columns=["alternative", *markers]),
        found.associations,
    ]
    for name, each in zip(FILES, tables):
        write_output(folder / name, csv_text(each))
    with working("Measuring stability"):
        pairs = list(refits(found.fit, count if len(found.explanation.sizes) > 1 else 0))
        explanation = replace(found.explanation, stability=stability(pairs))
        write_output(folder / "index.html", page(found, explanation, points))
