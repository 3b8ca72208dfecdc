"""What the report holds, section by section."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bench.report import audit, frames, sweep_tables
from bench.report.beside_published import published_frame, published_sheets
from bench.report.board import Board
from bench.report.grid_tables import grid_sheets, summary_first
from bench.report.leaderboard import leaderboard_frame, leaderboard_sheet
from bench.report.metrics import METRICS
from bench.report.page import provenance
from bench.report.page.data_sets import DataSetFigures
from bench.report.page.files import Files, SavedPlot, SavedTable
from bench.report.plots import comparison, ranks, settings, trends
from bench.report.selection import Selection
from bench.report.standings import Standings
from bench.report.sweeps import Search

TABLED = ("acc", "nmi", "ari", "fscore", "balanced_acc", "neighbour_agreement", "silhouette")
COSTS = ("fit_seconds", "peak_memory_mb")
log = logging.getLogger(__name__)


@dataclass
class Section:
    title: str
    items: Sequence[SavedTable | SavedPlot] = ()
    text: str = ""
    parts: list["Section"] = field(default_factory=list)


class Sections:
    def __init__(self, selection: Selection, standings: Standings, files: Files) -> None:
        self.selection, self.standings, self.files = selection, standings, files
        self.again = selection.command("report")
        self.grid = selection.grid
        labelled = [column for column in self.grid.columns if column.labelled]
        self.boards = {
            name: Board(self.grid, METRICS[name], labelled if METRICS[name].kind == "labels" else None)
            for name in (*TABLED, *COSTS, "fit_cpu_seconds", "peak_gpu_memory_mb")
        }
        self.main = self.boards["acc" if labelled else "neighbour_agreement"]
        self.costs = [self.boards[name] for name in COSTS]

    def all(self, sweeps: Sequence[Sequence[Search]]) -> list[Section]:
        if not self.grid.rows:
            return [self.sweeps(sweeps)]
        clean = {column.clean_label for column in self.grid.columns if not column.sample.corruption}
        # A corrupted column repeats the pictures of its clean one, so it gets them only for want of that.
        pictured = [
            DataSetFigures(self.selection, self.boards["acc" if c.labelled else "neighbour_agreement"], c)
            for c in self.grid.columns
            if not (c.sample.corruption and c.clean_label in clean)
        ]
        sections = [
            self.clusters([figures for figures in pictured if not figures.column.labelled]),
            self.leaderboard(),
            self.scores(),
            Section("Ranks", self.files.plots(ranks.critical_difference(self.main))),
            self.robustness(),
            self.cost(),
            self.published(),
            self.audit(),
            self.sweeps(sweeps),
            Section("Data sets", parts=[self.data_set(figures) for figures in pictured]),
            self.trouble(),
            self.protocol(),
        ]
        return [section for section in sections if section.items or section.parts]

    def _command(self, boards: Sequence[Board], *more: str) -> str:
        return self.selection.command("table", *more, "--metric", ",".join(b.metric.name for b in boards))

    def clusters(self, unlabelled: Sequence[DataSetFigures]) -> Section:
        plots = [plot for own in unlabelled for plot in self.files.plots(own.markers(), own.column.label)]
        text = (
            "Shown is the method with the highest neighbour agreement, which is only a weak guide to the "
            "best; --methods chooses another. The explain command adds each cluster's views and typical rows."
        )
        return Section("Clusters", plots, text)

    def leaderboard(self) -> Section:
        """On one data set, its table of scores is the ranking."""
        standings = self.standings
        if min(len(standings.data_sets), len(standings.rows)) < 2:
            return Section("Leaderboard")
        command = self._command([standings.board], "--layout", "leaderboard")
        return Section(
            "Leaderboard",
            [self.files.table(leaderboard_sheet(standings), command, leaderboard_frame(standings))],
        )

    def scores(self) -> Section:
        boards = [board for board in self.boards.values() if any(c.counted for c in board.cells.values())]
        if len(self.grid.columns) == 1:
            groups = [[b for b in boards if (b.metric.kind == "cost") == cost] for cost in (False, True)]
        else:
            groups = [[board] for board in boards]
        tables = []
        for number, group in enumerate([group for group in groups if group] or [[self.main]]):
            (sheet,) = grid_sheets(group)
            if len(group) > 1:
                sheet = replace(sheet, title=f"{'Costs' if number else 'Scores'} on {sheet.title}")
            saved = self.files.table(sheet, self._command(group), frames.cell_frame(group), folded=number > 0)
            tables.append(replace(saved, sheet=summary_first(sheet)))
        plots = [*comparison.bars(self.main), *trends.against_views(self.main)]
        return Section("Scores", [*tables, *self.files.plots(plots)])

    def robustness(self) -> Section:
        boards = [self.main, *[self.boards["nmi"]] * (self.main.metric.name == "acc")]
        return Section(
            "Robustness", self.files.plots([plot for b in boards for plot in trends.against_rate(b)])
        )

    def cost(self) -> Section:
        costs = [*self.costs, self.boards["fit_cpu_seconds"]]
        plots = [plot for cost in costs for plot in comparison.score_against_cost(self.main, cost)]
        return Section("Time and memory", self.files.plots([*plots, *comparison.bars(self.costs[0])]))

    def published(self) -> Section:
        tables = [
            self.files.table(
                sheet,
                self._command([board], "--published"),
                published_frame([board]),
                folded=board is not self.main or len(sheet.rows) > 40,
            )
            for board in self.boards.values()
            for sheet in published_sheets([board])
        ]
        return Section("Published figures", tables)

    def audit(self) -> Section:
        found = list(audit.twins(self.selection.records, None))
        tables = [
            self.files.table(sheet, self.selection.command("table", "--audit-order"), audit.audit_frame(own))
            for metric in METRICS.values()
            for own in [[pair for pair in found if pair.metric == metric]]
            for sheet in audit.audit_sheets(own)
        ]
        return Section("Row order", tables)

    def sweeps(self, sweeps: Sequence[Sequence[Search]]) -> Section:
        shown = (
            [self.boards[name] for name in ("acc", "nmi", "ari")]
            if self.boards["acc"].columns
            else [self.main]
        )
        items: list[SavedTable | SavedPlot] = [*self.files.plots(settings.sensitivity(shown))]
        for searches in sweeps:
            frame = sweep_tables.trials_frame(searches)
            items.append(
                self.files.table(sweep_tables.choices_sheet(searches), self.again, frame[frame["chosen"]])
            )
            items.append(
                self.files.table(sweep_tables.trials_sheet(searches), self.again, frame, folded=True)
            )
            items += self.files.plots(settings.trials(searches))
        return Section("Sweeps", items)

    def data_set(self, figures: DataSetFigures) -> Section:
        column = figures.column
        log.info("Drawing %s", column.label)
        plots = [*comparison.spread_over_seeds(figures.score, self.costs, column), *figures.plots()]
        plots += figures.markers() if column.labelled else []
        return Section(
            column.label, self.files.plots(plots, column.label), f"{column.sample.data_note} {figures.text}"
        )

    def trouble(self) -> Section:
        sheet = provenance.trouble_sheet(self.grid)
        return Section(sheet.title, [self.files.table(sheet, self.again, folded=len(sheet.rows) > 25)])

    def protocol(self) -> Section:
        text = (
            "Labels never reach a method, and pick no epoch, restart or seed. Rows are shuffled by each "
            "run's seed. Every method gets the same arrays and seeds, and runs in a process of its own, "
            "where its fit is timed apart from loading and scoring. ACC matches clusters to classes "
            "one to one."
        )
        data, methods = provenance.data_sheet(self.grid), provenance.method_sheet(self.grid)
        tables = [
            self.files.table(sheet, self.again, folded=sheet is methods)
            for sheet in (data, methods, provenance.machine_sheet(self.grid))
        ]
        return Section("Protocol", tables, text)
