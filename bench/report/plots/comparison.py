"""Methods side by side: scores with their spread, and what the scores cost."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.report.board import Board, machine
from bench.report.grid import Column, Row, grouped
from bench.report.plots.canvas import (
    ACCENT,
    FAINT,
    INK,
    PALETTE,
    WIDTH,
    Plot,
    clipped,
    plain_log_ticks,
    wrapped,
)
from bench.report.statistics import half_interval

SMALLEST_COST = 1e-3


def spread_over_seeds(score: Board, costs: Sequence[Board], column: Column) -> list[Plot]:
    """One data set: a line a method, with its score beside its costs."""
    cells = {row: cell for row in score.rows if (cell := score.cells.get((row, column))) and cell.counted}
    if not cells:
        return []
    rows = sorted(cells, key=lambda row: -cells[row].mean)
    costs = [board for board in costs if board.comparable(column)]
    figure = Figure((WIDTH, 0.9 + 0.19 * len(rows)), layout="constrained")
    all_axes = figure.subplots(
        1, 1 + len(costs), sharey=True, squeeze=False, width_ratios=[2] + [1] * len(costs)
    )
    for axes, board in zip(all_axes[0], [score, *costs]):
        _dots(axes, board, rows, column)
    first = all_axes[0, 0]
    first.set_yticks(range(len(rows)), [clipped(row.label) for row in rows])
    first.set_ylim(len(rows) - 0.4, -0.6)
    caption = (
        "Small dots are seeds, large ones their mean, and a line is the mean's 95% interval, from 3 seeds."
    )
    if not all(row.competes and cells[row].complete for row in rows):
        caption += " Orange rows are outside the ranking."
    floor = cells[rows[0]].counted[0].majority_floor
    if score.metric.name == "acc" and floor is not None:
        first.axvline(100 * floor, color="grey", linestyle=":", linewidth=1)
        caption += " The dotted line is the ACC of one cluster for all rows."
    return [Plot("seeds", caption, figure)]


def _dots(axes: Axes, board: Board, rows: Sequence[Row], column: Column) -> None:
    metric = board.metric
    cells = {line: cell for line, row in enumerate(rows) if (cell := board.cells[row, column]).counted}
    least = SMALLEST_COST if metric.kind == "cost" else -np.inf
    seeds = np.array([(max(least, v * metric.scale), line) for line, c in cells.items() for v in c.values])
    axes.set_xlabel(metric.title)
    axes.grid()
    if not cells:
        return
    means = [max(least, cell.mean * metric.scale) for cell in cells.values()]
    colours = [INK if rows[line].competes and cell.complete else ACCENT for line, cell in cells.items()]
    axes.scatter(seeds[:, 0], seeds[:, 1], s=7, color="grey", linewidths=0, zorder=3)
    axes.scatter(means, list(cells), s=22, color=colours, zorder=4)
    if metric.kind == "cost":
        _log_axis(axes, seeds[:, 0])
        return
    halves = [half_interval(c.values) or 0 if len(c.values) > 2 else 0 for c in cells.values()]
    reach = np.multiply(halves, metric.scale)
    bounds = (0, 100) if metric.kind == "labels" else (-np.inf, np.inf)
    ends = [np.clip(means + sign * reach, *bounds) for sign in (-1, 1)]
    axes.hlines(list(cells), ends[0], ends[1], colors=colours, linewidth=1)


def _log_axis(axes: Axes, values: np.ndarray) -> None:
    low, high = values.min() / 1.35, values.max() * 1.35
    axes.set(xscale="log", xlim=(low, high))
    plain_log_ticks(axes.xaxis, low, high)


def score_against_cost(score: Board, cost: Board) -> list[Plot]:
    """Means over the data sets, for the most rows that have every figure from the same machines."""
    columns = score.ranked_columns
    whole = [r for r in score.ranked_rows if columns and all(cost.cells[r, c].complete for c in columns)]
    alike = grouped(whole, lambda row: tuple(machine(cost.cells[row, c].counted[0]) for c in columns))
    rows = max(alike, key=len, default=[])
    if len(rows) < 2:
        return []
    scores = (
        np.array([[score.cells[r, c].mean for c in columns] for r in rows]).mean(axis=1) * score.metric.scale
    )
    spent = np.array([[max(SMALLEST_COST, cost.cells[r, c].mean) for c in columns] for r in rows])
    costs = np.exp(np.log(spent).mean(axis=1))
    front = [i for i in np.lexsort((-scores, costs)) if scores[i] >= scores[costs <= costs[i]].max()]

    figure = Figure((WIDTH, max(3.0, 0.8 + 0.17 * len(rows))), layout="constrained")
    axes = figure.add_subplot(xlabel=cost.metric.title, ylabel=score.metric.title)
    axes.step(costs[front], scores[front], where="post", color=ACCENT, linewidth=1)
    colours = [ACCENT if index in front else INK for index in range(len(rows))]
    axes.scatter(costs, scores, s=26, color=colours, zorder=4)
    _log_axis(axes, costs)
    # Names stand in a list at the side, in the order of the points, so that none can cover another.
    for place, index in enumerate(np.argsort(scores, kind="stable")):
        axes.annotate(
            clipped(rows[index].label),
            (costs[index], scores[index]),
            (1.08, (place + 0.5) / len(rows)),
            textcoords="axes fraction",
            va="center",
            color=colours[index],
            arrowprops={"arrowstyle": "-", "color": FAINT, "linewidth": 0.6, "relpos": (0, 0.5)},
        )
    where = f"Mean score and geometric mean cost of the rows complete on {len(columns)} columns."
    if len(columns) == 1:
        where = f"On {columns[0].label}."
    caption = f"{where} Orange: no other row is both better and cheaper."
    if elsewhere := [row.label for row in whole if row not in rows]:
        caption += f" Left out, as measured on another machine: {', '.join(elsewhere)}."
    return [Plot(f"score-against-{cost.metric.name}", caption, figure)]


def bars(board: Board) -> list[Plot]:
    """Data sets along the bottom, for a comparison of so few methods that each can have a colour."""
    if not (
        2 <= len(board.rows) <= 6 and len(board.columns) > 1 and all(map(board.comparable, board.columns))
    ):
        return []
    metric, step = board.metric, 0.8 / len(board.rows)
    figure = Figure((WIDTH, 3.4), layout="constrained")
    axes = figure.add_subplot(ylabel=metric.title)
    drawn = {}
    for number, row in enumerate(board.rows):
        cells = {
            i: c
            for i, column in enumerate(board.columns)
            if (c := board.cells.get((row, column))) and c.complete
        }
        if cells:
            places = np.array(list(cells)) - 0.4 + step * (number + 0.5)
            heights = [cell.mean * metric.scale for cell in cells.values()]
            spreads = [(cell.spread or 0) * metric.scale for cell in cells.values()]
            drawn[clipped(row.label)] = axes.bar(places, heights, step, yerr=spreads, color=PALETTE[number])
    if not drawn:
        return []
    axes.set_xticks(range(len(board.columns)), [wrapped(column.label, 24) for column in board.columns])
    if len(board.columns) > 5:
        for label in axes.get_xticklabels():
            label.set(rotation=35, ha="right", rotation_mode="anchor")
    axes.grid(axis="y")
    figure.legend(handles=list(drawn.values()), labels=list(drawn), loc="outside upper center", ncols=3)
    caption = (
        f"{metric.title}: mean and standard deviation over seeds. A cell that is not complete has no bar."
    )
    return [Plot(f"bars-{metric.name}", caption, figure)]
