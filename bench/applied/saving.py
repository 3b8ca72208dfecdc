"""Where `cluster` writes: a folder, or one file of the clusters, the model or annotated cells."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from bench.applied.csv_files import csv_text
from bench.applied.explanation import stability
from bench.applied.fitting import refits
from bench.applied.maps import plane
from bench.applied.model import MODEL, not_inductive
from bench.applied.page import page
from bench.data.annotated import check_annotated, write_annotated
from bench.data.formats import FORMATS
from bench.errors import InputError
from bench.heartbeat import working
from bench.outputs import check_outputs, write_output

if TYPE_CHECKING:
    from bench.applied.clustering import Clusters

TABLES = ("clusters.csv", "markers.csv", "alternative_markers.csv", "associations.csv")
PAGE = "index.html"
CELL_FILES = (".h5ad", ".h5mu")
log = logging.getLogger(__name__)


def check_destination(path: Path, source: Any) -> None:
    """Quick enough to call before the fit. `source` is what was given to `cluster`."""
    if path.suffix.lower() in CELL_FILES:
        check_annotated(source, path)
    elif path.suffix.lower() in (".csv", ".npz"):
        check_outputs([path])
    elif path.is_file():
        raise InputError(f"{path} is a file, but the output is a folder; choose another --output")
    elif path.suffix.lower() in (*FORMATS, ".html") and not path.is_dir():
        raise InputError(f"{path} cannot be written; name a folder, or a .csv, .npz, .h5ad or .h5mu file")
    else:
        check_outputs([path / name for name in (*TABLES, MODEL, PAGE)])


def save(found: "Clusters", path: Path, refit_count: int) -> None:
    check_destination(path, found.source)
    if path.suffix.lower() in CELL_FILES:
        write_annotated(found.data, found.source, path, found.labels, found.confidence, found.embedding)
    elif path.suffix.lower() == ".csv":
        write_output(path, csv_text(found.table))
    elif path.suffix.lower() == ".npz":
        found.model.save(path)
    else:
        _save_folder(found, path, refit_count)


def _save_folder(found: "Clusters", folder: Path, refit_count: int) -> None:
    """The page comes last, so that nothing else is lost if its refits are stopped."""
    method, markers, table = found.fit.method.info, found.markers, found.table
    # An earlier fit's files would pass for this one's.
    for name in (*TABLES, MODEL, PAGE):
        (folder / name).unlink(missing_ok=True)
    if method.inductive:
        found.model.save(folder / MODEL)
    else:
        log.info("There is no model: %s.", not_inductive(method.name))
    with working("Drawing the map"):
        points = plane(found.embedding, found.labels).astype(float).round(2)
    table.insert(3, "x", points[:, 0])
    table.insert(4, "y", points[:, 1])
    about = {"method": method.name, "dataset": found.data.name, "seed": found.model.seed}
    others = [each.findings().assign(alternative=n) for n, each in enumerate(found.other_explanations, 1)]
    other_markers = pd.concat(others or [pd.DataFrame()]).reindex(columns=["alternative", *markers])
    tables = table, markers.assign(**about)[[*about, *markers]], other_markers, found.associations
    for name, each in zip(TABLES, tables):
        write_output(folder / name, csv_text(each))
    explanation = replace(found.explanation, stability=stability(list(refits(found.fit, refit_count))))
    write_output(folder / PAGE, page(found, explanation, points))
