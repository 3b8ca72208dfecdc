"""What the page holds for one track, section by section, and the files that go with it."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from bench.applied.csv_files import csv_text
from bench.report.figures import draw
from bench.report.figures.canvas import NoFigure
from bench.report.metrics import METRICS, Metric, usual_metric
from bench.report.page.verdict import verdict
from bench.report.runs import firsts
from bench.report.selection import Selection
from bench.report.tables.audit import audit_tables
from bench.report.tables.grid import grid_table
from bench.report.tables.latex import latex
from bench.report.tables.leaderboard import leaderboard, standings_of
from bench.report.tables.published import published_tables
from bench.report.tables.remarks import data_warnings, run_alerts
from bench.report.tables.table import Table
from bench.store.commands import repeat_command
from bench.store.record import settings_text

SCORES = ("acc", "nmi", "ari", "fscore", "balanced_acc", "neighbour_agreement", "silhouette")
COSTS = ("fit_seconds", "peak_memory_mb", "peak_gpu_memory_mb")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SavedTable:
    stem: str
    table: Table
    command: str
    folded: bool


@dataclass(frozen=True)
class SavedPlot:
    stem: str
    caption: str
    left_out: str
    command: str
    dataset: str = ""


class Track:
    """`files` collects the content of its tables and figures, by name."""

    def __init__(self, selection: Selection, files: dict[str, str | bytes], prefix: str) -> None:
        self.selection, self._files, self._prefix = selection, files, prefix
        self.runs = runs = selection.runs
        self.sections: dict[str, list[SavedTable | SavedPlot]] = {}
        self.verdict, self.warnings, self.cells = [], [], {}
        if runs.empty:
            return
        log.info("Writing the tables and figures of %s", selection.title)
        self.metric, self.standings = usual_metric(runs["labelled"].any()), standings_of(selection)
        self.verdict = verdict(self.standings) if self.standings else []
        self.methods = dict(zip(runs["method"], runs["name"]))
        self.datasets = {line.dataset: line.record.dataset for line in firsts(runs, "column").itertuples()}
        self.warnings = [
            f"{name}: {warning}"
            for name, own in runs.groupby("clean_dataset", sort=False)
            for warning in data_warnings(own["record"])
        ]
        self.cells = {
            method: {dataset: _cell_facts(cell) for dataset, cell in own.groupby("dataset")}
            for method, own in runs.groupby("method")
        }
        self.sections = {title: items for title, items in self._sections().items() if items}

    def _sections(self) -> dict[str, list[SavedTable | SavedPlot]]:
        selection, standings = self.selection, self.standings
        # On one data set, its table of scores is the ranking.
        board = (
            [leaderboard(selection, standings)]
            if standings and min(len(standings.columns), len(standings.rows)) > 1
            else []
        )
        costs = [METRICS[name] for name in COSTS]
        return {
            "Clusters": self._by_data_set(["markers"], labelled=False),
            "Leaderboard": [self._table(one, "--layout", "leaderboard") for one in board],
            "Scores": [
                *self._grids([METRICS[name] for name in SCORES]),
                *self._plots("ranks", "views"),
            ],
            "Time and memory": [*self._grids(costs, n_open=2), *self._plots("cost")],
            "By epoch": self._plots("epochs"),
            "Robustness": self._plots("corruption"),
            "Settings": self._plots("sensitivity"),
            "Published figures": [self._table(t, "--published") for t in published_tables(selection, None)],
            "Row order": [self._table(one, "--audit-order") for one in audit_tables(selection, None)],
            "Data sets": self._by_data_set(["map", "curves"]),
        }

    def _grids(self, metrics: Sequence[Metric], n_open: int = 1) -> list[SavedTable]:
        """A table a metric that has figures, but one for them all on a lone data set."""
        runs = self.runs
        held = [
            m for m in metrics if m == self.metric or any(m.of(run) is not None for run in runs["record"])
        ]
        groups = [held] if held and runs["column"].nunique() == 1 else [[metric] for metric in held]
        saved = []
        for number, group in enumerate(groups):
            table = grid_table(
                self.selection, runs[runs["labelled"]] if group[0].kind == "labels" else runs, group
            )
            if len(group) > 1:
                table = replace(
                    table, title=f"{'Costs' if group[0].kind == 'cost' else 'Scores'} on {table.title}"
                )
            names = ",".join(metric.name for metric in group)
            saved.append(self._table(table, "--metric", names, folded=number >= n_open))
        return saved

    def _table(self, table: Table, *options: str, folded: bool = False) -> SavedTable:
        stem = self._stem("tables", table.title, "tex")
        self._files[f"{stem}.tex"] = latex([self.selection.titled(table, bool(self._prefix))])
        self._files[f"{stem}.csv"] = csv_text(table.frame)
        return SavedTable(stem, table, self.selection.command("table", *options), folded)

    def _plots(self, *kinds: str) -> list[Any]:
        return [plot for kind in kinds for plot in self._plot(kind, self.selection, self.metric)]

    def _plot(self, kind: str, selection: Selection, metric: Metric, dataset: str = "") -> list[SavedPlot]:
        with suppress(NoFigure):
            plot = draw(kind, selection, metric)
            stem = self._stem("figures", f"{dataset} {kind}", "svg")
            self._files[f"{stem}.svg"] = plot.file("svg")
            command = selection.command("figure", kind, "--output", f"{kind}.pdf")
            return [SavedPlot(stem, plot.caption, plot.left_out, command, dataset)]
        return []

    def _by_data_set(self, kinds: Sequence[str], labelled: bool | None = None) -> list[Any]:
        """Of the columns with a run of the user's, for the shipped ones have no arrays to draw."""
        results, found = self.selection.results, []
        own = self.runs[~self.runs["id"].isin(results.shipped if results else ())]
        for column in firsts(own, "column").drop_duplicates("clean_dataset").itertuples():
            if labelled in (None, column.labelled):
                log.info("Drawing %s", column.dataset)
                narrowed, metric = self.selection.of_column(column.column), usual_metric(column.labelled)
                found += [
                    plot for kind in kinds for plot in self._plot(kind, narrowed, metric, column.dataset)
                ]
        return found

    def _stem(self, folder: str, name: str, suffix: str) -> str:
        base = f"{folder}/{re.sub('[^a-z0-9]+', '-', f'{self._prefix} {name}'.lower())[-80:].strip('-')}"
        stems = (f"{base}-{number}" if number > 1 else base for number in range(1, len(self._files) + 2))
        return next(stem for stem in stems if f"{stem}.{suffix}" not in self._files)


def _cell_facts(cell: Any) -> dict[str, Any]:
    """What a click on a cell shows."""
    first, *_ = records = list(cell["record"])
    views = ", ".join(f"{view} ({rule})" for view, rule in zip(first.views, first.scaling))
    shown = [METRICS[name] for name in ("acc", "nmi", "neighbour_agreement", *COSTS)]
    shown = [metric for metric in shown if any(metric.of(run) is not None for run in records)]
    seeds = [
        [
            str(run.seed),
            run.status,
            *(m.text(v) if (v := m.of(run)) is not None else "-" for m in shown),
            run_id,
        ]
        for run, run_id in zip(records, cell["id"])
    ]
    return {
        "seeds": [["Seed", "Outcome", *(metric.title for metric in shown), "Run"], *seeds],
        "settings": settings_text(first.settings) or "none",
        "data": f"{first.protocol}, {first.n_samples} rows, k = {first.n_clusters or 'free'}; views {views}",
        "machine": "; ".join(sorted(set(cell.loc[cell["status"] == "ok", "machine"]))) or "none",
        "warnings": [*run_alerts(records), *data_warnings(records)],
        "command": repeat_command(records[-1]),
    }
