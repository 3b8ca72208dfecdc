"""One metric over the runs: a line for each row and column, with its mean, its place and its test."""

import math
from collections.abc import Sequence

import pandas as pd

from bench.grouping import grouped
from bench.report.metrics import Metric
from bench.report.statistics import DIGITS, LEVEL, seed_tests

CELL = ["row", "column"]
LEAST_GAP = 0.01
"""Scores against labels that are closer than a point are never called different."""
NEAR = 0.05
"""A few seeds can miss any gap, so a cell further behind than this is never called as good as the best."""


def cells_of(runs: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """Each cell's first run, with these further columns.

    mean, std, seeds   of the runs that are `counted`; `by_seed` has their values, and `records` all its runs
    complete           no seed is missing, for the mean of those that survived would flatter
    lost               a seed failed, or lacked time or memory; declining the data is no loss
    merit              the mean, signed so that more is better, of a complete cell
    rated              the cell may be compared with the others of its column
    place              1 for the best merit among those, 2 for the next, and so on
    """
    lines = []
    for own in grouped(runs.itertuples(), lambda run: (run.row, run.column)):
        counted = [run for run in own if metric.of(run.record) is not None]
        if metric.kind == "cost":
            counted = max(grouped(counted, lambda run: (run.machine, run.record.device)), key=len, default=[])
        records = [run.record for run in own]
        lines.append(
            {
                **(counted or own)[0]._asdict(),
                "records": records,
                "counted": [run.record for run in counted],
                "ids": " ".join(run.id for run in counted or own),
                "by_seed": {run.seed: metric.of(run.record) for run in counted},
                "complete": len(counted) == len(own),
                "lost": any(run.status not in ("ok", "skipped") or run.skipped_for_memory for run in records),
            }
        )
    cells = pd.DataFrame(lines)
    values = _by_seed(cells)
    cells = cells.assign(mean=values.mean(axis=1), std=values.std(axis=1), seeds=values.count(axis=1))
    cells["merit"] = (metric.sign * cells["mean"]).round(DIGITS).where(cells["complete"])
    if metric.kind == "cost":
        cells["rated"] = cells["competes"] & (cells["machine"] == usual_machine(cells))
    else:
        cells["rated"] = cells["competes"] & ~cells["designed_on"]
    merits = cells["merit"].where(cells["rated"]).groupby(cells["column"])
    cells["place"] = merits.rank(method="dense", ascending=False).where(merits.transform("count") > 1)
    return cells


def usual_machine(cells: pd.DataFrame) -> str | None:
    """That of the most cells. Only its costs are compared."""
    return next(iter(cells.loc[cells["seeds"] > 0, "machine"].mode()), None)


def _by_seed(cells: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(list(cells["by_seed"]), index=cells.index, dtype=float)


def tested(cells: pd.DataFrame, against: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """Adds each rated cell's `gap` behind the cell of `against` in its column, `p_value`, and `apart`."""
    values = _by_seed(cells).where(cells["rated"] & cells["complete"], axis=0)
    others = values.loc[against.index].set_axis(against["column"]).reindex(cells["column"])
    gaps = metric.sign * (others.set_axis(cells.index) - values)
    gap, p_value = gaps.mean(axis=1), seed_tests(gaps)
    least = LEAST_GAP if metric.kind == "labels" else 0
    return cells.assign(
        gap=gap, p_value=p_value, apart=(p_value < LEVEL) & (gap.abs().round(DIGITS) >= least)
    )


def with_best(cells: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """Tested against the best of each column. `best` is that cell, and near ones not shown to be worse."""
    leaders = cells[cells["place"] == 1].sort_values("seeds", ascending=False, kind="stable")
    cells = tested(cells, leaders.drop_duplicates("column"), metric)
    near = cells["gap"] <= (NEAR if metric.kind == "labels" else NEAR * cells["mean"].abs())
    return cells.assign(best=(cells["place"] == 1) | (near & cells["p_value"].notna() & ~cells["apart"]))


def pivot(cells: pd.DataFrame, values: str | pd.Series) -> pd.DataFrame:
    """Columns x rows, by their numbers."""
    chosen = cells.assign(value=cells[values] if isinstance(values, str) else values)
    return chosen.pivot(index="column", columns="row", values="value").astype(float)


def by_data_set(table: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    """From columns x anything to their means by data set, so that copies and corruptions count once."""
    return table.groupby(dict(zip(cells["column"], cells["original"]))).mean()


def common_ground(cells: pd.DataFrame) -> tuple[Sequence[int], Sequence[int]]:
    """The columns and the rows of a ranking.

    A row must be rated and complete wherever half the methods were run, so that a column of few does
    not put the others out. The columns are then all those on which each such row is.
    """
    ranked = cells[cells["ranked"]]
    merits = pivot(ranked, ranked["merit"].where(ranked["rated"]))
    tried = ranked.groupby("column")["name"].nunique()
    widely_run = (2 * tried >= ranked["name"].nunique()) & merits.notna().any(axis=1)
    merits = merits.loc[:, merits[widely_run].notna().all()]
    return list(merits.dropna().index) if merits.size else [], list(merits.columns)


def ranks_of(cells: pd.DataFrame) -> pd.DataFrame:
    """Data sets x rows, 1 being the best; empty if there is nothing to rank."""
    columns, rows = common_ground(cells)
    if len(columns) < 2 or len(rows) < 2:
        return pd.DataFrame()
    return by_data_set(pivot(cells, "merit").loc[columns, rows].rank(axis=1, ascending=False), cells)


def mean_on(cells: pd.DataFrame, columns: Sequence[int], values: str = "mean") -> pd.Series:
    """By row, over the data sets of these columns; NaN for a row that is not complete on all."""
    means = pivot(cells, cells[values].where(cells["complete"], math.nan)).reindex(columns)
    return by_data_set(means, cells).mean().where(means.notna().all())
