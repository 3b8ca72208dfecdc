"""Tables from records: `bench.table`, and the text that `run` and `table` print."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import pandas as pd

from bench.corruptions import Asked
from bench.errors import InputError, unknown
from bench.locations import DEFAULT_RESULTS
from bench.report import audit, fidelity, frames
from bench.report.beside_published import published_frame, published_sheets
from bench.report.board import Board
from bench.report.grid_tables import boards_of, grid_sheets
from bench.report.latex import latex
from bench.report.leaderboard import leaderboard_frame, leaderboard_sheet, machine_notes, unplaced_notes
from bench.report.metrics import Metric, metrics_named
from bench.report.paper import PaperTable, paper_boards
from bench.report.paper_latex import paper_latex
from bench.report.plain import markdown, terminal
from bench.report.selection import Folders, Names, Selection
from bench.report.sheet import Sheet
from bench.report.standings import Standings
from bench.report.suite_filter import placings_in
from bench.report.sweep_tables import sweep_text
from bench.report.sweeps import SCORE, searches, trials_folder
from bench.store.record import Record
from bench.suites import load_suite

WRITERS = {"terminal": terminal, "markdown": markdown, "latex": latex}
LAYOUTS = ("grid", "paper", "leaderboard")
Kind = Literal["grid", "paper", "leaderboard", "published", "audit", "fidelity"]
NOTHING: dict[Kind, str] = {
    "grid": "holds no runs to show",
    "paper": "holds no runs to show",
    "leaderboard": "holds no label-blind runs with this metric to rank",
    "published": "holds no run of a method and data set with a published ACC, NMI or ARI",
    "audit": "holds no runs in file order; make them with `run --audit-order`",
}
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
    layout: Literal["grid", "paper", "leaderboard"] = "grid",
    corrupt: Asked = (),
) -> pd.DataFrame:
    """One line for each method, data set and metric; in the leaderboard, for each method.

    `results` is a folder, `"reference"`, or a list of such. Scores are fractions.
    """
    if layout not in LAYOUTS:
        raise unknown("layout", layout, LAYOUTS)
    if published + audit_order + (layout != "grid") > 1:
        raise InputError("ask for one of a layout, the published figures and the row-order audit, not both")
    kind: Kind = "published" if published else "audit" if audit_order else layout
    selection = Selection.read(results, methods, datasets, suite, stale, corrupt=corrupt)
    return Table.checked(selection, metric, kind).frame()


def render(
    records: Sequence[Record], metrics: Names = None, format: str = "terminal", suite: str | None = None
) -> str:
    """These records' table, then their row-order audit if they hold one. It ends in a newline.

    A suite gives rows their names and order.
    """
    selection = Selection(list(records), placings=placings_in(load_suite(suite), records) if suite else {})
    ordinary = Table(selection, None if metrics is None else metrics_named(metrics))
    audited = replace(ordinary, kind="audit")
    if format == "csv" or not audited.twins:
        return ordinary.text(format)
    return f"{ordinary.text(format)}\n{audited.text(format)}"


def sweep_summary(records: Sequence[Record]) -> tuple[str, set[str]]:
    """The table of a sweep's trials, and the ids of the runs that it chose."""
    found = searches(records, SCORE)
    return sweep_text(found), {run.id for own in found if own.chosen for run in own.chosen.score.runs}


@dataclass(frozen=True)
class Table:
    selection: Selection
    metrics: list[Metric] | None = None
    kind: Kind = "grid"

    @classmethod
    def checked(cls, selection: Selection, metric: Names, kind: Kind) -> "Table":
        """Refuses a table that would be empty, and says why it would be."""
        metrics = None if metric is None else metrics_named(metric)
        if kind == "leaderboard" and metrics and len(metrics) > 1:
            raise InputError("a leaderboard ranks by one metric; name one")
        made = cls(selection, metrics or (selection.suite_metrics if kind in LAYOUTS else None), kind)
        if not made.sheets:
            swept = any(trials_folder(folder).is_dir() for folder in selection.folders)
            hints = [*selection.notes, *["A sweep's trials are shown by `report`."] * swept]
            raise InputError(" ".join([f"{' + '.join(selection.folders)} {NOTHING[kind]}.", *hints]))
        return made

    @cached_property
    def boards(self) -> list[Board]:
        return (paper_boards if self.kind == "paper" else boards_of)(self.selection.grid, self.metrics)

    @cached_property
    def standings(self) -> Standings:
        metric = self.metrics[0] if self.metrics else None
        return Standings.of(self.selection.grid, metric, self.selection.corruptions_asked)

    @cached_property
    def twins(self) -> list[audit.Twins]:
        return list(audit.twins(self.selection.records, self.metrics))

    @cached_property
    def sheets(self) -> list[Sheet]:
        if self.kind == "audit":
            sheets = audit.audit_sheets(self.twins)
        elif self.kind == "fidelity":
            sheets = [fidelity.fidelity_sheet(self.selection.grid)]
        elif self.kind == "leaderboard":
            sheets = [leaderboard_sheet(self.standings)] if self.standings.rows else []
        elif self.kind == "paper":
            sheets = [PaperTable.of(self.boards).sheet()] if self.boards else []
        else:
            sheets = (published_sheets if self.kind == "published" else grid_sheets)(self.boards)
        return [replace(sheet, notes=[*sheet.notes, *self.selection.notes]) for sheet in sheets]

    def frame(self) -> pd.DataFrame:
        self._warn()
        if self.kind == "leaderboard":
            return leaderboard_frame(self.standings)
        if self.kind == "audit":
            return audit.audit_frame(self.twins)
        if self.kind == "fidelity":
            return fidelity.fidelity_frame(self.selection.grid)
        return (published_frame if self.kind == "published" else frames.cell_frame)(self.boards)

    def text(self, format: str) -> str:
        if format == "csv":
            return frames.csv(self.frame())
        if format not in WRITERS:
            raise unknown("format", format, [*WRITERS, "csv"])
        if (self.kind, format) == ("paper", "latex"):
            self._warn()
            return paper_latex(PaperTable.of(self.boards))
        return WRITERS[format](self.sheets)

    def _warn(self) -> None:
        """For the outputs that have no room for notes."""
        notes = list(self.selection.notes)
        if self.kind == "leaderboard":
            notes += unplaced_notes(self.standings) + machine_notes(self.standings)
        for note in notes:
            log.warning("%s", note)
