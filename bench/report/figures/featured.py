"""The few runs on one data set whose stored arrays a figure draws."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from bench.report.cells import cells_of
from bench.report.figures.canvas import left_out
from bench.report.metrics import Metric
from bench.report.selection import Selection
from bench.report.tables.table import naming
from bench.store.folder import Arrays, Store
from bench.store.record import Record

FEW, MOST = 3, 12


@dataclass(frozen=True)
class Featured:
    """A row's first seed, never its best. The records are as stored, since they find their arrays by id."""

    row: int
    method: str
    dataset: str
    description: str
    record: Record
    other_seeds: list[Record]
    store: Store
    arrays: Arrays


def featured(selection: Selection, metric: Metric, suits: Callable[[Arrays], bool]) -> list[Featured]:
    """On the first data set: the best run that suits, and the user's own. All, if they are few or named."""
    runs, results = _first_column(selection), selection.results
    assert results
    stored, cells = {run.id: run for run in selection.records}, cells_of(runs, metric)
    wants_all = bool(selection.query.methods) or len(cells) <= FEW
    found: list[Featured] = []
    for cell in (
        cells[cells["seeds"] > 0].sort_values(["place", "merit"], ascending=[True, False]).itertuples()
    ):
        store = results.stores[cell.id]
        wanted = wants_all or not found or (cell.own and all(run.record.method != cell.name for run in found))
        if wanted and suits(arrays := store.arrays(cell.id)):
            place = "" if pd.isna(cell.place) else f" (place {cell.place:.0f} by {metric.short})"
            description = f"{cell.method}{place} on {cell.dataset}, seed {cell.seed}"
            first, *others = (stored[run] for run in cell.ids.split())
            found.append(
                Featured(cell.row, cell.method, cell.dataset, description, first, others, store, arrays)
            )
    return found[:MOST]


def _first_column(selection: Selection) -> pd.DataFrame:
    runs = selection.asked_runs
    return runs[runs["column"] == runs["column"].min()]


def others_note(selection: Selection, shown: Sequence[Featured]) -> str:
    runs = selection.asked_runs
    methods = left_out(_first_column(selection), [run.row for run in shown], "unless --methods names them")
    others = naming("Other data, for --datasets:", runs.loc[runs["dataset"] != shown[0].dataset, "dataset"])
    return " ".join([methods, *others]).strip()
