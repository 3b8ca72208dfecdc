"""Where each row stands over all data sets: its rating, its place, its mean and its cost."""

import math
from functools import cached_property

import numpy as np
import pandas as pd

from bench.report.cells import by_data_set, cells_of, pivot
from bench.report.metrics import METRICS, Metric
from bench.report.rating import Ratings, as_one_game, games, linked_methods
from bench.report.runs import firsts
from bench.report.snapshots import SNAPSHOT_SCORES, selected
from bench.report.statistics import wilcoxon

ANCHOR = "kmeans_concat"
COSTS = ("fit_cpu_seconds", "fit_seconds", "peak_memory_mb")
LOSS = -1e12
"""The merit of a run that did not finish, in tests over data sets: below any result."""


class Standings:
    def __init__(self, runs: pd.DataFrame, metric: Metric) -> None:
        """`runs` are those of ranked rows, and must not be empty."""
        self.runs, self.metric = runs, metric
        self.cells = cells = cells_of(runs, metric)
        self.rows, self._columns = firsts(cells, "row"), firsts(cells, "column")
        scores = pivot(cells, cells["merit"].mask(cells["lost"], -math.inf).where(cells["rated"]))
        scores = scores[scores.count(axis=1) > 1]  # One result alone makes no game.
        anchors = self.rows[(self.rows["name"] == ANCHOR) & ~self.rows["own"] & scores.notna().any()]
        self.anchor = next(iter(anchors.index), None)
        if len(scores):
            # Games among rows that never met the rated field must not move its ranks and intervals.
            (linked,) = linked_methods(self._won(scores).sum(axis=0, keepdims=True), self._anchor_index)
            scores.loc[:, ~linked] = math.nan
        self.scores = scores.dropna(how="all")
        """Columns x rows. A loss is minus infinity, and no game is NaN."""
        self.columns = self._columns.loc[self.scores.index] if len(self.scores) else self._columns
        self.n_data_sets = self.columns["original"].nunique()

    @property
    def _anchor_index(self) -> int | None:
        return None if self.anchor is None else self.rows.index.get_loc(self.anchor)

    def _won(self, scores: pd.DataFrame) -> np.ndarray:
        """Data sets x rows x rows."""
        by_original = scores.groupby(self._columns["original"])
        return np.array([as_one_game(games(own.to_numpy())) for _, own in by_original])

    @cached_property
    def lines(self) -> pd.DataFrame:
        """By row: those with a place first, then by rating. What cannot be had is NaN."""
        scores, lines = (
            self.scores,
            self.rows.assign(rating=math.nan, rating_low=math.nan, rating_high=math.nan),
        )
        if len(scores):
            ratings = Ratings.of(self._won(scores), self._anchor_index)
            lines = lines.assign(rating=ratings.points, rating_low=ratings.low, rating_high=ratings.high)
        lines = lines.round({"rating": 3, "rating_low": 3, "rating_high": 3})
        # A rank among few rivals is stretched to the whole field, or a thin column would flatter.
        behind = (scores.rank(axis=1, ascending=False) - 1).div(scores.count(axis=1) - 1, axis=0)
        behind = by_data_set(behind, self.cells)
        originals = self._columns["original"]
        exempt = pd.DataFrame({row: originals.isin(guides) for row, guides in lines["guides"].items()})
        absent = scores.isna().reindex(exempt.index, fill_value=False)
        # Declining forfeits the place even where that left too few results for a game.
        declined = pivot(self.cells, (self.cells["status"] == "skipped") & ~self.cells["lost"]) == 1
        lines["lacking"] = self._named((absent | declined) & ~exempt, "dataset")
        lines["unfinished"], lines["exempt"] = (
            self._named(scores == -math.inf),
            self._named(exempt.loc[self.columns.index]),
        )
        ample = 2 * behind.count() >= self.n_data_sets
        placed = lines["rating"].where((lines["lacking"].map(len) == 0) & ample)
        lines = lines.assign(
            place=placed.rank(method="min", ascending=False),
            mean_rank=1 + (lines["rating"].count() - 1) * behind.mean(),
            datasets=behind.count(),
            **self._means(),
            **self._costs(placed.dropna().index),
        )
        order = ["place", "rating", "mean"]
        return lines.sort_values(order, ascending=[True, False, self.metric.sign < 0], kind="stable")

    def _named(self, chosen: pd.DataFrame, label: str = "clean_dataset") -> pd.Series:
        """By row, the labels of the columns that are true."""
        labels = self._columns.loc[chosen.index, label]
        return pd.Series({row: list(labels[own].unique()) for row, own in chosen.items()}, dtype=object)

    def _means(self) -> dict[str, pd.Series]:
        """Over the data sets that a row finished: of final results, and by the other two selections."""

        def means(cells: pd.DataFrame) -> pd.DataFrame:
            return by_data_set(
                pivot(cells, cells["mean"].where(cells["complete"])).loc[self.columns.index], cells
            )

        final = means(self.cells)
        found = {"mean": final.mean(), "finished": final.count()}
        runs = self.runs
        has_snapshots = runs["record"].map(lambda run: bool(run.snapshots)).groupby(runs["row"]).any()
        if has_snapshots.any() and self.metric.name in SNAPSHOT_SCORES:
            for select in ("label_free", "oracle"):
                chosen = runs.assign(record=[selected(run, select) for run in runs["record"]])
                found[select] = means(cells_of(chosen, self.metric)).mean().where(has_snapshots)
        return found

    def _costs(self, placed: pd.Index) -> dict[str, pd.Series]:
        """Medians on one machine a row, over the columns that all placed rows finished, if there are any."""
        done = self.runs[(self.runs["status"] == "ok") & self.runs["column"].isin(self.columns.index)]
        n_placed = done[done["row"].isin(placed)].groupby("column")["row"].nunique()
        if len(shared := n_placed.index[n_placed == len(placed)]):
            done = done[done["column"].isin(shared)]
        usual = done["machine"].isin(done["machine"].mode()[:1])
        machines = (
            done[usual | ~usual.groupby(done["row"]).transform("any")].groupby("row")["machine"].first()
        )
        done = done[done["machine"] == done["row"].map(machines)]
        costs = {name: done["record"].map(METRICS[name].of).astype(float) for name in COSTS}
        medians = done.assign(**costs).groupby(["row", "column"])[list(costs)].mean().groupby("row").median()
        return {**dict(medians.items()), "machine": machines}

    def unplaced_above(self, row: int) -> pd.Series:
        """Rows without a place that are rated higher or, if unrated, score better on as much data."""
        lines, (rating, mean, finished) = self.lines, self.lines.loc[row, ["rating", "mean", "finished"]]
        better = (self.metric.sign * (lines["mean"] - mean) > 0) & (lines["finished"] >= finished)
        above = (lines["rating"] > rating) | (lines["rating"].isna() & better)
        return lines.loc[above & lines["place"].isna(), "method"]

    def against(self, row: int) -> pd.DataFrame:
        """By rival, this row's `wins`, `ties` and `losses` over data sets, and Wilcoxon's `p_value`."""
        scores = self.scores.clip(lower=LOSS)
        gaps = scores.rsub(scores[row], axis=0).mask(scores.eq(LOSS).mul(scores[row] == LOSS, axis=0))
        gaps = by_data_set(gaps.drop(columns=row), self.cells).round(10)
        counts = {"wins": (gaps > 0).sum(), "ties": (gaps == 0).sum(), "losses": (gaps < 0).sum()}
        return pd.DataFrame({**counts, "p_value": {rival: wilcoxon(own) for rival, own in gaps.items()}})
