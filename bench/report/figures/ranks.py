"""The critical-difference diagram of Demšar (2006)."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from bench.report.cells import cells_of, ranks_of
from bench.report.figures.canvas import INK, WIDTH, NoFigure, Plot, clipped, left_out, styles
from bench.report.metrics import Metric
from bench.report.runs import firsts
from bench.report.selection import Selection
from bench.report.statistics import LEVEL, critical_difference, friedman


def cliques(ranks: Sequence[float], difference: float) -> list[tuple[int, int]]:
    """First and last position of each longest stretch of sorted ranks that spans less than `difference`."""
    found: list[tuple[int, int]] = []
    for first, rank in enumerate(ranks):
        last = max(index for index, other in enumerate(ranks) if other - rank < difference)
        if last > first and (not found or last > found[-1][1]):
            found.append((first, last))
    return found


def draw_ranks(selection: Selection, metric: Metric) -> Plot:
    runs = selection.asked_runs
    table = ranks_of(cells_of(runs, metric))
    if min(table.shape) < 3:
        raise NoFigure(
            "the critical difference needs three methods that are rated on the same three data sets"
        )
    means, names, colours = (
        table.mean().sort_values(kind="stable"),
        firsts(runs, "row")["method"],
        styles(runs),
    )
    ranks, count = means.tolist(), len(means)
    difference, p_value = critical_difference(*table.shape), friedman(table)
    # Nemenyi's test may only follow a Friedman test that found a difference.
    bars = cliques(ranks, difference) if p_value < LEVEL else [(0, count - 1)]
    half, top = (count + 1) // 2, 1 + 0.45 * len(bars)

    figure = Figure((WIDTH, 0.8 + 0.2 * (top + half)), layout="constrained")
    axes = figure.add_subplot(xlim=(0.7, count + 0.3), ylim=(top + half, 0), yticks=[])
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set(visible=True, bounds=(1, count))
    axes.xaxis.tick_top()
    axes.set_xticks(range(1, count + 1, 1 + count // 16))
    axes.set_title(f"Mean rank by {metric.short}; critical difference {difference:.2f}")
    for index, (row, rank) in enumerate(means.items()):
        left = index < half
        edge, height = (0.7, top + index) if left else (count + 0.3, top + count - 1 - index)
        axes.plot([rank, rank, edge], [0, height, height], color=colours[row]["color"], linewidth=0.8)
        label = f"{clipped(names[row], 34)}  {rank:.2f}" if left else f"{rank:.2f}  {clipped(names[row], 34)}"
        gap, side = (-3, "right") if left else (3, "left")
        axes.annotate(label, (edge, height), (gap, 0), textcoords="offset points", ha=side, va="center")
    for index, (first, last) in enumerate(bars):
        axes.plot([ranks[first], ranks[last]], [0.5 + 0.45 * index] * 2, color=INK, linewidth=2.5)

    caption = (
        f"Mean ranks over {len(table)} data sets; 1 is best. A bar joins methods not shown to differ "
        f"(Friedman's test, p = {p_value:.2g}, then Nemenyi's at {LEVEL:.0%})."
    )
    return Plot(
        figure, caption, left_out(runs, means.index, "as incomplete or not rated on some of these data")
    )
