"""Tables from records: `bench.table`, and the text that `run` and `table` print."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import pandas as pd

from bench.applied.csv_files import csv_text
from bench.corruptions import Asked
from bench.errors import InputError, unknown
from bench.grouping import Names
from bench.locations import DEFAULT_RESULTS
from bench.report.metrics import metrics_named
from bench.report.selection import Audience, Query, Selection
from bench.report.snapshots import Select
from bench.report.suite_filter import placings_in
from bench.report.tables.audit import audit_tables
from bench.report.tables.grid import grid_tables
from bench.report.tables.latex import latex
from bench.report.tables.leaderboard import leaderboard_tables
from bench.report.tables.paper import paper_tables
from bench.report.tables.published import fidelity_tables, published_tables
from bench.report.tables.table import Table
from bench.report.tables.text import markdown, terminal
from bench.store.record import Record
from bench.store.selection import Folders, Results
from bench.suites import load_suite

Layout = Literal["grid", "paper", "leaderboard"]
LAYOUTS = ("grid", "paper", "leaderboard")
KINDS = {
    "grid": (grid_tables, "holds no runs to show"),
    "paper": (paper_tables, "holds no runs to show"),
    "leaderboard": (leaderboard_tables, "holds no label-blind runs with this metric to rank"),
    "published": (published_tables, "holds no run of a method and data set with a published ACC, NMI or ARI"),
    "audit": (audit_tables, "holds no runs in file order; make them with `run --audit-order`"),
    "fidelity": (fidelity_tables, ""),
}
WRITERS = {"terminal": terminal, "markdown": markdown, "latex": latex}
EMPTY_TRACK = "These results hold no current runs of this track yet."
log = logging.getLogger(__name__)


def table(
    results: Folders = DEFAULT_RESULTS,
    metric: Names = None,
    *,
    methods: Names = None,
    datasets: Names = None,
    suite: Path | str | None = None,
    stale: bool = False,
    published: bool = False,
    audit_order: bool = False,
    layout: Layout = "grid",
    corrupt: Asked = (),
    select: Select = "final",
) -> pd.DataFrame:
    """Summarise stored runs, as `multiview-bench table --format csv` does. Nothing is run.

    Args:
        results: A results folder, `"reference"` for the shipped records, or a list of such.
        metric: Scores or costs, such as `"acc,nmi"`. By default ACC, or the label-free scores.
        methods: Names or globs of the methods to keep.
        datasets: Names or globs of the data sets to keep.
        suite: The name or file of a suite, whose runs alone are kept.
        stale: Also keep the runs of a method's earlier revisions and of a file's earlier contents.
        published: Put the papers' figures beside ours.
        audit_order: Compare runs in file order with shuffled ones.
        layout: `"grid"`, `"paper"` or `"leaderboard"`.
        corrupt: The corruptions to keep, such as `"missing=0,0.5"`.
        select: Which snapshot of a run counts: `"final"`, `"label_free"` or `"oracle"`.

    Returns:
        A line for each method, data set and metric; in the leaderboard, for each track and method.
        Scores are fractions.

    Raises:
        InputError: If a name is unknown, or there is nothing to show.

    Examples:
        >>> import bench
        >>> cells = bench.table("reference", "acc,nmi", methods="gmc", datasets="orl")
        >>> cells[["method", "dataset", "metric"]].to_numpy().tolist()
        [['gmc', 'orl', 'acc'], ['gmc', 'orl', 'nmi']]
    """
    if layout not in LAYOUTS:
        raise unknown("layout", layout, LAYOUTS)
    if published + audit_order + (layout != "grid") > 1:
        raise InputError("ask for one of a layout, the published figures and the row-order audit, not both")
    kind = "published" if published else "audit" if audit_order else layout
    selection = Selection.of(Results(results), Query(methods, datasets, suite, stale, corrupt, select))
    return _frame(tables_of(selection, kind, metric))


def table_text(selection: Selection, kind: str, metric: Names = None, format: str = "terminal") -> str:
    """Only a terminal gets what failed runs said, since the other formats are made to be passed on."""
    if format not in (*WRITERS, "csv"):
        raise unknown("format", format, [*WRITERS, "csv"])
    for_readers = format == "latex" or (kind == "paper" and format != "csv")
    audience: Audience = "readers" if for_readers else "owner" if format == "terminal" else "others"
    tables = tables_of(replace(selection, audience=audience), kind, metric)
    return csv_text(_frame(tables)) if format == "csv" else WRITERS[format](tables)


def tables_of(selection: Selection, kind: str, metric: Names = None) -> list[Table]:
    """Refuses to make none, and says why there would be none."""
    make, nothing = KINDS[kind]
    if kind == "leaderboard" and metric is not None and len(metrics_named(metric)) > 1:
        raise InputError("a leaderboard ranks by one metric; name one")
    tracks = selection.tracks() if kind in ("leaderboard", "paper") else [selection]
    tables = []
    for track in tracks:
        metrics = track.metrics(metric) if kind in LAYOUTS or metric else None
        made = make(track, metrics) if track.records or kind == "fidelity" else []
        if not made and (len(tracks) > 1 or (track.is_track and kind in LAYOUTS)):
            made = [Table("No results", EMPTY_TRACK, [], [], label="none" if kind == "paper" else None)]
        tables += [track.titled(one, len(tracks) > 1) for one in made]
    if not tables:
        folders = " + ".join(selection.results.folders if selection.results else ())
        raise InputError(" ".join([f"{folders} {nothing}.", *selection.notes]))
    return tables


def _frame(tables: Sequence[Table]) -> pd.DataFrame:
    for note in dict.fromkeys(
        note for one in tables for note in one.caveats
    ):  # A frame has no room for them.
        log.warning("%s", note)
    return pd.concat([one.frame for one in tables if one.rows] or [pd.DataFrame()], ignore_index=True)


def render(
    records: Sequence[Record], metrics: Names = None, format: str = "terminal", suite: str | None = None
) -> str:
    """These records' table, then their row-order audit if they hold one. A suite names and orders rows."""
    selection = Selection(records, placings=placings_in(load_suite(suite), records) if suite else {})
    kinds = (
        ["grid", "audit"] if format != "csv" and any(run.row_order == "file" for run in records) else ["grid"]
    )
    return "\n".join(table_text(selection, kind, metrics, format) for kind in kinds) if records else "\n"
