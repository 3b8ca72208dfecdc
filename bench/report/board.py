"""One metric over a grid: each cell's figure, which cells lead their column, and the mean ranks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np

from bench.report.grid import Column, Grid, Row, grouped
from bench.report.metrics import Metric
from bench.report.statistics import LEVEL, MIN_SEEDS, Ranks, holm, paired_p
from bench.store.record import Record


def machine(record: Record) -> str:
    """All that must be equal for two costs to be compared."""
    return f"{record.hardware}, {record.device}, {record.threads} thread(s), {record.start_method}"


@dataclass(eq=False)
class Cell:
    runs: list[Record]
    counted: list[Record]
    """The runs behind the figure."""
    by_seed: dict[int, float]
    place: int | None = None
    """1 for the best mean of its column, 2 for the next."""
    best: bool = False
    """The best of its column, or not shown to be worse."""
    p_value: float | None = None
    """Against the best, adjusted."""
    untested: bool = False

    @classmethod
    def of(cls, runs: list[Record], metric: Metric) -> "Cell":
        counted = [record for record in runs if metric.of(record) is not None]
        if metric.kind == "cost" and counted:
            counted = max(grouped(counted, machine), key=len)
        return cls(runs, counted, {record.seed: getattr(record, metric.field) for record in counted})

    @property
    def values(self) -> list[float]:
        return list(self.by_seed.values())

    @cached_property
    def mean(self) -> float:
        return fmean(self.values)

    @property
    def spread(self) -> float | None:
        return float(np.std(self.values, ddof=1)) if len(self.counted) > 1 else None

    @property
    def unfinished(self) -> list[Record]:
        return [record for record in self.runs if record.status != "ok"]

    @property
    def lost(self) -> bool:
        """One seed that did not finish stands for the cell. A method that declines the data loses nothing."""
        return any(record.status != "skipped" for record in self.unfinished)

    @property
    def complete(self) -> bool:
        """The mean of the seeds that survived would flatter a method, so only whole cells are compared."""
        return len(self.counted) == len(self.runs)


class Board:
    def __init__(self, grid: Grid, metric: Metric, columns: list[Column] | None = None) -> None:
        self.metric = metric
        self.columns = grid.columns if columns is None else columns
        self.cells = {
            (row, column): Cell.of(runs, metric)
            for (row, column), runs in grid.runs.items()
            if column in self.columns
        }
        self.rows = [row for row in grid.rows if any((row, column) in self.cells for column in self.columns)]
        for column in self.columns:
            if self.comparable(column):
                _mark_best(list(self.contestants(column).values()), metric)
        # A column that few methods were run on must not put all the others out of the ranking.
        common = [column for column in self.columns if self._widely_run(column)]
        self.ranked_rows = [r for r in self.rows if r.ranked and all(self._whole(r, c) for c in common)]
        self.ranked_columns = [
            column
            for column in self.columns
            if self.comparable(column) and all(self._whole(row, column) for row in self.ranked_rows)
        ]

    def contestants(self, column: Column) -> dict[Row, Cell]:
        cells = {row: self.cells.get((row, column)) for row in self.rows if row.competes}
        return {row: cell for row, cell in cells.items() if cell and cell.complete}

    def comparable(self, column: Column) -> bool:
        machines = {machine(cell.counted[0]) for cell in self.contestants(column).values()}
        return self.metric.kind != "cost" or len(machines) <= 1

    def _widely_run(self, column: Column) -> bool:
        tried = [(row, column) in self.cells for row in self.rows if row.ranked]
        scored = any(row.ranked for row in self.contestants(column))
        return 2 * sum(tried) >= len(tried) and scored and self.comparable(column)

    def _whole(self, row: Row, column: Column) -> bool:
        return (row, column) in self.cells and self.cells[row, column].complete

    @cached_property
    def machines(self) -> list[str]:
        if self.metric.kind != "cost":
            return []
        runs = (record for cell in self.cells.values() for record in cell.runs)
        return sorted({machine(record) for record in runs if record.status == "ok"})

    @cached_property
    def means(self) -> np.ndarray:
        """Ranked columns x ranked rows."""
        return np.array([[self.cells[r, c].mean for r in self.ranked_rows] for c in self.ranked_columns])

    @cached_property
    def ranks(self) -> Ranks | None:
        if len(self.ranked_columns) < 2 or len(self.ranked_rows) < 2:
            return None
        return Ranks.of(self.metric.sign * self.means)

    @cached_property
    def mean_ranks(self) -> dict[Row, float]:
        return dict(zip(self.ranked_rows, self.ranks.means.tolist())) if self.ranks else {}


def _mark_best(cells: list[Cell], metric: Metric) -> None:
    if len(cells) < 2:
        return
    merit = {cell: round(metric.sign * cell.mean, 10) for cell in cells}
    places = dict(zip(sorted(set(merit.values()), reverse=True), (1, 2)))
    leader = max(cells, key=lambda cell: (merit[cell], len(cell.counted)))
    p_values = adjusted_p_values(leader, [cell for cell in cells if cell is not leader])
    for cell in cells:
        cell.place, cell.p_value = places.get(merit[cell]), p_values.get(cell)
        cell.untested = cell is not leader and cell not in p_values
        cell.best = cell.place == 1 or p_values.get(cell, 0) >= LEVEL


def adjusted_p_values(one: Cell, others: Sequence[Cell]) -> dict[Cell, float]:
    """Paired t-tests with Holm's correction, against those of the others that share enough seeds."""
    raw = {}
    for cell in others:
        seeds = [seed for seed in cell.by_seed if seed in one.by_seed]
        if len(seeds) >= MIN_SEEDS:
            raw[cell] = paired_p([one.by_seed[s] for s in seeds], [cell.by_seed[s] for s in seeds])
    return dict(zip(raw, holm(list(raw.values()))))
