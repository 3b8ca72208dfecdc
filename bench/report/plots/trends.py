"""How each method's score moves with the rate of a corruption, and with the number of views."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bench.corruptions import kind_and_amount
from bench.report.board import Board, Cell
from bench.report.grid import Column, Row, grouped
from bench.report.plots.canvas import MARKERS, PALETTE, Plot, clipped, panels, wrapped

AMOUNTS = {
    "missing": "Share of rows that lack a view",
    "noisy": "Share of rows with a noisy view",
    "unaligned": "Share of rows out of line",
    "noise_views": "Added views of noise",
}
DODGE = 0.025
Steps = Mapping[float, Sequence[Column]]
"""The columns at each place of the horizontal axis."""


def against_rate(board: Board) -> list[Plot]:
    """A figure a kind of corruption, a panel a data set."""
    kinds: dict[str, dict[str, dict[float, list[Column]]]] = defaultdict(dict)
    for columns in grouped(board.columns, lambda column: column.clean_label):
        clean = [column for column in columns if not column.sample.corruption]
        for column in columns:
            if column.sample.corruption:
                kind, amount = kind_and_amount(column.sample.corruption)
                kinds[kind].setdefault(column.clean_label, {0: clean} if clean else {})[amount] = [column]
    caption = f"{board.metric.title}: mean and standard deviation over seeds, on the same corrupted data."
    plots = []
    for kind, found in kinds.items():
        corrupted = {column for steps in found.values() for at in steps if at for column in steps[at]}
        rows = [row for row in board.rows if any(_cells(board, row, [column]) for column in corrupted)]
        if rows:
            figure = _figure(board, rows, found, AMOUNTS.get(kind, kind))
            dashed = " Dashed: absent views came from the shared filling." * any(
                _filled(board, r, found) for r in rows
            )
            plots.append(Plot(f"{board.metric.name}-against-{kind}", caption + dashed, figure))
    return plots


def against_views(board: Board) -> list[Plot]:
    """A panel for each data set that was run with different numbers of its views."""
    clean = [column for column in board.columns if not column.sample.corruption]
    found: dict[str, Steps] = {}
    for columns in grouped(clean, lambda c: (c.name, c.sample.split, c.sample.protocol, c.sample.n_clusters)):
        steps = {float(own[0].sample.n_views): own for own in grouped(columns, lambda c: c.sample.n_views)}
        if len(steps) > 1:
            found[columns[0].name if columns[0].name not in found else columns[0].label] = steps

    def has_a_line(row: Row) -> bool:
        return any(
            sum(bool(_cells(board, row, own)) for own in steps.values()) > 1 for steps in found.values()
        )

    if not (rows := list(filter(has_a_line, board.rows))):
        return []
    caption = f"{board.metric.title}: mean and standard deviation over seeds and choices of views."
    return [Plot(f"{board.metric.name}-against-views", caption, _figure(board, rows, found, "Views"))]


def _cells(board: Board, row: Row, columns: Sequence[Column]) -> list[Cell]:
    """Nothing unless all are complete: a mean over other columns than the rivals' would not compare."""
    cells = [cell for column in columns if (cell := board.cells.get((row, column))) and cell.complete]
    return cells if len(cells) == len(columns) else []


def _filled(board: Board, row: Row, found: Mapping[str, Steps]) -> bool:
    cells = (cell for steps in found.values() for own in steps.values() for cell in _cells(board, row, own))
    return any(run.filled for cell in cells for run in cell.runs)


def _figure(board: Board, rows: Sequence[Row], found: Mapping[str, Steps], across: str) -> Figure:
    per_line = 2 if len(found) == 4 else 3
    legend_columns = 3 if len(found) == 1 else 5
    legend_height = 0.19 * -(-len(rows) // legend_columns)
    figure, all_axes = panels(len(found), per_line, 2.8 + legend_height / -(-len(found) // per_line))
    styles = {
        row: {
            "color": PALETTE[number % len(PALETTE)],
            "marker": MARKERS[number % len(MARKERS)],
            "linestyle": "--" if _filled(board, row, found) else "-",
            "markersize": 4,
            "linewidth": 1.1,
        }
        for number, row in enumerate(rows)
    }
    for axes, (title, steps) in zip(all_axes, found.items()):
        # Each method stands a little aside, so that no error bar hides another.
        reach = DODGE * (max(steps) - min(steps)) * (len(rows) > 1)
        for (row, style), shift in zip(styles.items(), np.linspace(-reach, reach, len(rows))):
            _line(axes, board, {at + shift: _cells(board, row, steps[at]) for at in sorted(steps)}, style)
        axes.set_xticks(sorted(steps), [f"{at:g}" for at in sorted(steps)])
        axes.set(title=wrapped(title), xlabel=across, ylabel=board.metric.title)
        axes.grid()
    handles = [Line2D([], [], **style) for style in styles.values()]  # type: ignore[arg-type]
    names = [clipped(row.label, 26) for row in rows]
    figure.legend(handles, names, loc="outside lower center", ncols=legend_columns, handlelength=2.8)
    return figure


def _line(axes: Axes, board: Board, cells: Mapping[float, list[Cell]], style: Mapping[str, object]) -> None:
    values = {
        at: board.metric.scale * np.concatenate([cell.values for cell in own])
        for at, own in cells.items()
        if own
    }
    spreads = [own.std(ddof=1) if len(own) > 1 else 0 for own in values.values()]
    means = [own.mean() for own in values.values()]
    if values:
        axes.errorbar(list(values), means, spreads, elinewidth=0.6, capsize=1.5, **style)  # type: ignore[arg-type]
