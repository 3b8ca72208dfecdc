"""Where each row stands over all data sets: its rating, mean rank and cost."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from statistics import median

import numpy as np

from bench.report.board import Board, machine
from bench.report.grid import Column, Grid, Row, grouped
from bench.report.metrics import METRICS, Metric
from bench.report.published import was_designed_on
from bench.report.rating import Ratings, as_one_game, games, linked_methods

ANCHOR = "kmeans_concat"
AMPLE_DATA_SETS = 5


@dataclass(frozen=True)
class Standing:
    row: Row
    place: int | None
    """None for a row with too few data sets, or with no rating."""
    rating: float
    low: float
    high: float
    mean_rank: float
    cpu_seconds: float
    machine: str | None
    """That of the time. Only times of one machine compare."""
    data_sets: list[str]
    unfinished: list[str]
    """The data sets that it lost by a timeout, a failure or lack of memory."""
    designed_on: list[str]


class Standings:
    """Figures that cannot be had are NaN."""

    def __init__(self, board: Board, n_corrupted_left_out: int = 0) -> None:
        self.board, self.n_corrupted_left_out = board, n_corrupted_left_out
        rows = [row for row in board.rows if row.ranked]
        scores = np.array([[self._score(r, c) for r in rows] for c in board.columns], float)
        scores = scores.reshape(len(board.columns), len(rows))
        scored = ~np.isnan(scores)
        self.rows = [row for row, kept in zip(rows, scored.any(axis=0)) if kept]
        # A column with one result holds no game, and is no evidence unless there is nothing else.
        used = scored.sum(axis=1) >= min(2, max(1, scored.sum(axis=1).max(initial=0)))
        columns = [column for column, kept in zip(board.columns, used) if kept]
        self._count_only(columns, scores[np.ix_(used, scored.any(axis=0))])
        playing = ~np.isnan(self.scores).all(axis=0)
        anchors = [row for row, plays in zip(self.rows, playing) if plays and row.sample.method == ANCHOR]
        self.anchor = min(anchors, key=lambda row: len(row.sample.overrides), default=None)
        self._anchor_index = self.rows.index(self.anchor) if self.anchor else None
        if self.rows:
            # Games among rows that never met the rated field must not move its ranks and intervals.
            (linked,) = linked_methods(self._won().sum(axis=0, keepdims=True), self._anchor_index)
            scores = np.where(linked, self.scores, np.nan)
            used = ~np.isnan(scores).all(axis=1)
            self._count_only([column for column, kept in zip(self.columns, used) if kept], scores[used])

    def _count_only(self, columns: list[Column], scores: np.ndarray) -> None:
        self.columns, self.scores, self.games = columns, scores, games(scores)
        self.data_sets = sorted({column.name for column in columns})
        self._names = np.array([column.name for column in columns])

    def _won(self) -> np.ndarray:
        return np.array([as_one_game(self.games[self._names == name]) for name in self.data_sets])

    @classmethod
    def of(cls, grid: Grid, metric: Metric | None, with_corrupted: bool) -> "Standings":
        """By default in ACC or, without labels, in neighbour agreement; and on the clean data, if any."""
        metric = metric or METRICS["acc" if any(c.labelled for c in grid.columns) else "neighbour_agreement"]
        columns = [column for column in grid.columns if column.labelled or metric.kind != "labels"]
        clean = [column for column in columns if with_corrupted or not column.sample.corruption]
        return cls(Board(grid, metric, clean or columns), len(columns) - len(clean or columns))

    def _score(self, row: Row, column: Column) -> float:
        cell = self.board.cells.get((row, column))
        if cell is None or not self.board.comparable(column):
            return math.nan
        if cell.lost:
            return -math.inf
        return self.board.metric.sign * cell.mean if cell.complete else math.nan

    @cached_property
    def ratings(self) -> Ratings:
        return Ratings.of(self._won(), self._anchor_index)

    @cached_property
    def needed(self) -> int:
        """The fewest data sets that earn a place: ample, or half of what the busiest row has."""
        most = max(len(self._sets_where(own)) for own in ~np.isnan(self.scores.T))
        return min(AMPLE_DATA_SETS, math.ceil(most / 2))

    @cached_property
    def _placed(self) -> np.ndarray:
        counts = np.array([len(self._sets_where(own)) for own in ~np.isnan(self.scores.T)])
        return (counts >= self.needed) & ~np.isnan(self.ratings.points)

    @cached_property
    def lines(self) -> list[Standing]:
        """Those with a place first, each part by rating."""
        lines = [self._standing(index) for index in range(len(self.rows))]
        return sorted(lines, key=lambda line: (line.place is None, -round(np.nan_to_num(line.rating), 3)))

    @property
    def rated_lines(self) -> list[Standing]:
        return [line for line in self.lines if not math.isnan(line.rating)]

    def _standing(self, index: int) -> Standing:
        row, scores, ratings = self.rows[index], self.scores[:, index], self.ratings
        ahead = int((ratings.points[self._placed] > ratings.points[index] + 1e-3).sum())
        tried = [column for column, score in zip(self.columns, scores) if not np.isnan(score)]
        times = self._times[row]
        timed_on = max(times, key=lambda name: (len(times[name]), name == self.machine, name), default=None)
        return Standing(
            row,
            ahead + 1 if self._placed[index] else None,
            rating=float(ratings.points[index]),
            low=float(ratings.low[index]),
            high=float(ratings.high[index]),
            mean_rank=self._mean_rank(index),
            cpu_seconds=median(times[timed_on]) if timed_on else math.nan,
            machine=timed_on,
            data_sets=self._sets_where(~np.isnan(scores)),
            unfinished=self._sets_where(scores == -math.inf),
            designed_on=sorted({c.name for c in tried if was_designed_on(self.board.cells[row, c].runs[0])}),
        )

    def _sets_where(self, chosen: np.ndarray) -> list[str]:
        return sorted(set(self._names[chosen].tolist()))

    def _mean_rank(self, index: int) -> float:
        """A rank among few rivals is stretched to the whole field, or a thin column would flatter."""
        beaten_by: dict[str, list[float]] = {}
        for name, scores in zip(self._names, self.scores.round(10)):
            rivals = np.delete(scores, index)
            if not np.isnan(scores[index]) and len(rivals := rivals[~np.isnan(rivals)]):
                share = np.mean((rivals > scores[index]) + 0.5 * (rivals == scores[index]))
                beaten_by.setdefault(name, []).append(share)
        shares = [np.mean(own) for own in beaten_by.values()]
        n_rated = np.isfinite(self.ratings.points).sum()
        return float(1 + (n_rated - 1) * np.mean(shares)) if shares else math.nan

    @cached_property
    def timed_columns(self) -> list[Column]:
        """Times on different data do not compare, so those that all placed rows were run on, if any."""
        placed = [row for row, has_place in zip(self.rows, self._placed) if has_place]
        shared = [c for c in self.columns if all((row, c) in self.board.cells for row in placed)]
        return shared or self.columns

    @cached_property
    def _times(self) -> dict[Row, dict[str, list[float]]]:
        """By row and machine, the mean CPU time of a fit on each timed column."""
        times: dict[Row, dict[str, list[float]]] = {row: {} for row in self.rows}
        for (row, column), cell in self.board.cells.items():
            if row in times and column in self.timed_columns:
                for runs in grouped((r for r in cell.counted if r.fit_cpu_seconds is not None), machine):
                    mean = float(np.mean([run.fit_cpu_seconds or 0 for run in runs]))
                    times[row].setdefault(machine(runs[0]), []).append(mean)
        return times

    @cached_property
    def machine(self) -> str | None:
        """The usual one: that which measured the most cells."""
        counts = Counter(name for own in self._times.values() for name, times in own.items() for _ in times)
        return max(counts, key=lambda name: (counts[name], name), default=None)

    def tally(self, row: Row, rival: Row) -> tuple[int, int, int]:
        """Wins, ties and losses, over the columns that both have."""
        first, second = self.rows.index(row), self.rows.index(rival)
        won, lost = self.games[:, first, second], self.games[:, second, first]
        return int((won == 1).sum()), int((won == 0.5).sum()), int((lost == 1).sum())

    def share_first(self, row: Row) -> float:
        """The share of resamples in which no placed row is rated above this one."""
        resampled = np.nan_to_num(self.ratings.resampled, nan=-math.inf)
        return float(
            np.mean(resampled[:, self.rows.index(row)] >= resampled[:, self._placed].max(axis=1) - 1e-3)
        )
