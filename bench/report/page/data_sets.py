"""The figures of one data set: spread over seeds, what its clusters are, maps and training curves."""

from functools import cached_property

from bench.applied.explanation import explain
from bench.report.board import Board
from bench.report.grid import Column
from bench.report.plots import clusters, curves
from bench.report.plots.canvas import Plot
from bench.report.plots.markers import marker_map
from bench.report.selection import Selection
from bench.report.suite_filter import is_own

# A map takes seconds, so a large comparison shows few methods unless they were chosen by name.
FEW, MOST, MOST_CHOSEN = 2, 6, 14


class DataSetFigures:
    def __init__(self, selection: Selection, score: Board, column: Column) -> None:
        self.selection, self.score, self.column = selection, score, column

    @cached_property
    def runs(self) -> list[clusters.Shown]:
        """Each row's first seed, never its best; the best label-blind row first."""
        found = {row: self.score.cells.get((row, self.column)) for row in self.score.rows}
        cells = {row: cell for row, cell in found.items() if cell and cell.counted}
        rows = sorted(cells, key=lambda row: (not (row.competes and cells[row].complete), -cells[row].mean))
        return [
            clusters.Shown(row.label, run, self.selection.store_of(run).arrays(run.id), others)
            for row in rows
            for run, *others in [cells[row].counted]
        ]

    @cached_property
    def assigned(self) -> list[clusters.Shown]:
        return [run for run in self.runs if "assignments" in run.arrays]

    def _featured(self, runs: list[clusters.Shown]) -> list[clusters.Shown]:
        if len(runs) <= MOST or "--methods" in self.selection.options:
            return runs[:MOST_CHOSEN]
        return [run for place, run in enumerate(runs) if place < FEW or is_own(run.record)][:MOST]

    @property
    def text(self) -> str:
        if not self.assigned:
            lack = "This folder holds records only, so there are no maps, samples or curves."
            return lack if self.runs else "No run on this data set has a score."
        leader, metric = self.assigned[0].label, self.score.metric.title
        text = f"Clusters are those of {leader}, first by {metric}, at its first seed."
        if len(self._featured(self.assigned)) < len(self.assigned):
            text += " Maps and curves show the leaders and your own methods; --methods chooses others."
        return text

    def markers(self) -> list[Plot]:
        """Nothing for a run stored without a profile: making one would mean reading the data again."""
        if not self.assigned or "profile/effects" not in (leader := self.assigned[0]).arrays:
            return []
        store = self.selection.store_of(leader.record)
        if store.data_facts(leader.record.data_key) is None:
            return []
        run = f"{leader.label} on {self.column.label}, seed {leader.record.seed}"
        return marker_map(explain(store, leader.record, leader.other_seeds), run)

    def plots(self) -> list[Plot]:
        if not self.assigned:
            return clusters.sizes(self.runs[0]) if self.runs else []
        leader = self.assigned[0]
        store, key = self.selection.store_of(leader.record), leader.record.data_key
        data, facts = store.data_arrays(key), store.data_facts(key)
        trained = self._featured([run for run in self.runs if curves.has_curves(run.arrays)])
        return [
            *clusters.maps(self._featured(self.assigned), data),
            *(clusters.confusion(leader, data, facts.class_names if facts else []) or clusters.sizes(leader)),
            *clusters.samples(leader, data),
            *(plot for run in self.assigned[:MOST] for plot in clusters.pictures(run)),
            *curves.training_curves({run.label: run.arrays for run in trained}),
        ]
