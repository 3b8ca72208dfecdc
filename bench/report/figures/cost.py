"""Each method's score against its time and memory."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from bench.report.cells import CELL, by_data_set, cells_of, mean_on, pivot
from bench.report.figures.canvas import (
    FAINT,
    WIDTH,
    NoFigure,
    Plot,
    clipped,
    left_out,
    styles,
)
from bench.report.metrics import METRICS, Metric, time_metric
from bench.report.runs import firsts
from bench.report.selection import Selection
from bench.report.tables.table import counted, naming

SMALLEST_COST = 1e-3


def draw_cost(selection: Selection, metric: Metric) -> Plot:
    """Costs are those of the machine that made the most runs."""
    runs = selection.asked_runs
    scores = cells_of(runs, metric)
    whole = scores[scores["ranked"] & scores["complete"]]
    timed = runs[runs["machine"].isin(runs.loc[runs["status"] == "ok", "machine"].mode()[:1])]
    columns, rows = _largest_block(whole.merge(timed[CELL].drop_duplicates()))
    timed = timed[timed["row"].isin(rows) & timed["column"].isin(columns)]
    if len(rows) < 2 or metric.kind == "cost":
        raise NoFigure("score against cost needs a score of two methods on the same data and machine")
    means, looks = (mean_on(scores, columns)[rows] * metric.scale).sort_values(kind="stable"), styles(runs)
    figure = Figure((WIDTH, max(3.0, 0.8 + 0.17 * len(rows))), layout="constrained")
    all_axes = figure.subplots(1, 2, sharey=True)
    all_axes[0].set_ylabel(metric.title)
    for axes, cost in zip(all_axes, [time_metric(timed["record"]), METRICS["peak_memory_mb"]]):
        cells = cells_of(timed, cost)
        logs = np.log(pivot(cells, "mean")[means.index].clip(lower=SMALLEST_COST))
        spent = np.exp(by_data_set(logs, cells).mean())
        front = [row for row in spent.sort_values().index if means[row] >= means[spent <= spent[row]].max()]
        axes.step(spent[front], means[front], where="post", color="grey", linewidth=1)
        for row in rows:
            axes.plot(spent[row], means[row], markersize=5, **looks[row])
        axes.set_xlabel(cost.title)
        axes.grid()
        _log_axis(axes, spent)
    # Names stand in a list at the side, in the order of the points, so that none can cover another.
    names = firsts(runs, "row")["method"]
    for place, row in enumerate(means.index):
        arrow = {"arrowstyle": "-", "color": FAINT, "linewidth": 0.6, "relpos": (0, 0.5)}
        beside = (1.12, (place + 0.5) / len(rows))
        text = {"va": "center", "color": looks[row]["color"], "arrowprops": arrow}
        axes.annotate(
            clipped(names[row]), (spent[row], means[row]), beside, textcoords="axes fraction", **text
        )
    flattered = scores[scores["designed_on"] & scores["row"].isin(rows) & scores["column"].isin(columns)]
    caption = [
        f"Mean score and geometric mean cost over {counted(len(columns), 'column')} of data. "
        "On the grey line, no other method is both better and cheaper.",
        *naming("Designed on some of these data:", flattered["method"]),
    ]
    counts = whole.loc[whole["column"].isin(columns), "row"].value_counts()
    scored = counts.index[counts == len(columns)]
    notes = [
        left_out(runs[runs["row"].isin(scored)], rows, "as measured on another machine"),
        left_out(runs, scored, "as incomplete or not ranked"),
        *naming(
            "Left out, as fewer methods have costs there:", runs.loc[~runs["column"].isin(columns), "dataset"]
        ),
    ]
    return Plot(figure, " ".join(caption), " ".join(filter(None, notes)))


def _largest_block(cells: pd.DataFrame) -> tuple[list[int], list[int]]:
    """The most widely run columns and the rows that have them all, with as many cells as can be."""
    has = pivot(cells, "row").notna()
    has = has.loc[has.sum(axis=1).sort_values(ascending=False, kind="stable").index]
    blocks = [(list(has.index[:n]), list(has.columns[has.iloc[:n].all()])) for n in range(len(has), 0, -1)]
    return max(blocks, key=lambda block: len(block[0]) * (len(block[1]) - 1), default=([], []))


def _log_axis(axes: Axes, values: pd.Series) -> None:
    """With ticks such as 0.1, 1, 10, and more of them where the range is short."""
    low, high = np.nan_to_num([values.min() / 1.35, values.max() * 1.35], nan=1.0) * [1, 1.001]
    axes.set(xscale="log", xlim=(low, high))
    between = (1,) if high > 200 * low else (1, 2, 5)
    axes.xaxis.set_major_locator(LogLocator(subs=between) if high > 6 * low else MaxNLocator(4))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
