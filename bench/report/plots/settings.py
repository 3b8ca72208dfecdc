"""How scores move with a setting: among ordinary rows, and among a sweep's trials."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bench.report.board import Board, Cell
from bench.report.grid import Column
from bench.report.plots.canvas import ACCENT, INK, MARKERS, PALETTE, Plot, clipped, panels, wrapped
from bench.report.sweeps import Search
from bench.store.record import settings_text

Surface = dict[tuple[float, ...], Cell]


def sensitivity(boards: Sequence[Board]) -> list[Plot]:
    """For each method that has, among others, rows that differ in one or two numeric settings alone."""
    plots = []
    for family in dict.fromkeys((r.sample.method, r.sample.effort, r.sample.preset) for r in boards[0].rows):
        found = [_surfaces(board, family) for board in boards]
        for names, surfaces in found[0].items():
            if len(names) == 1:
                figure = _lines(boards, names[0], [own.get(names, {}) for own in found])
            else:
                figure = _heat_maps(boards[0], names, surfaces)
            caption = f"{family[0]} at {family[1]} effort, by {' and '.join(names)}: means over seeds."
            plots.append(Plot(f"{family[0]}-{'-'.join(names)}", caption, figure))
    return plots


def _surfaces(
    board: Board, family: tuple[str, str, str | None]
) -> dict[tuple[str, ...], dict[Column, Surface]]:
    rows = [
        r for r in board.rows if (r.sample.method, r.sample.effort, r.sample.preset) == family and not r.stale
    ]
    found: dict[tuple[str, ...], dict[Column, Surface]] = {}
    for column in board.columns:
        cells = [cell for row in rows if (cell := board.cells.get((row, column))) and cell.complete]
        for names, surface in _sweeps_among(cells).items():
            found.setdefault(names, {})[column] = surface
    return found


def _sweeps_among(cells: Sequence[Cell]) -> dict[tuple[str, ...], Surface]:
    """Grids over two settings, then lines over one that are no part of a grid."""
    settings = [cell.runs[0].settings for cell in cells]
    numbers = [
        {name: value for name, value in own.items() if type(value) in (int, float)} for own in settings
    ]
    names = sorted({name for own in numbers for name in own})
    varied = [name for name in names if len({own[name] for own in numbers if name in own}) > 1]
    found: dict[tuple[str, ...], Surface] = {}
    for chosen in [*combinations(varied, 2), *combinations(varied, 1)]:
        surfaces: dict[str, Surface] = {}
        for cell, own, numeric in zip(cells, settings, numbers):
            if numeric.keys() >= set(chosen):
                rest = settings_text({name: value for name, value in own.items() if name not in chosen})
                surfaces.setdefault(rest, {})[tuple(numeric[name] for name in chosen)] = cell
        surface = max(surfaces.values(), key=len, default={})
        # Two lines that cross, as a sweep and an ablation do, have fewer points than values: no grid.
        n_values = sum(len(set(values)) for values in zip(*surface))
        drawn = any({*surface.values()} <= {*other.values()} for other in found.values())
        if len(surface) >= max(3, n_values) and not drawn:
            found[chosen] = surface
    return found


def _lines(boards: Sequence[Board], name: str, found: Sequence[dict[Column, Surface]]) -> Figure:
    figure, all_axes = panels(len(boards), 3, 2.9 + 0.17 * (len(found[0]) // 3))
    values = sorted({point[0] for surface in found[0].values() for point in surface})
    for axes, board, surfaces in zip(all_axes, boards, found):
        for number, column in enumerate(found[0]):
            surface = surfaces.get(column, {})
            means = [surface[v,].mean * board.metric.scale if (v,) in surface else np.nan for v in values]
            axes.plot(means, color=PALETTE[number % 8], marker=MARKERS[number % 5], markersize=4)
        axes.set_xticks(range(len(values)), [f"{value:g}" for value in values])
        axes.set(xlabel=name, ylabel=board.metric.title)
        axes.grid()
    figure.legend(
        all_axes[0].lines, [clipped(c.label) for c in found[0]], loc="outside upper center", ncols=3
    )
    return figure


def _heat_maps(board: Board, names: Sequence[str], surfaces: dict[Column, Surface]) -> Figure:
    figure, all_axes = panels(len(surfaces), 3, 3.0)
    for axes, (column, surface) in zip(all_axes, surfaces.items()):
        across, down = (sorted({point[side] for point in surface}) for side in (0, 1))
        means = np.array(
            [[surface[x, y].mean if (x, y) in surface else np.nan for x in across] for y in down]
        )
        image = axes.imshow(means, cmap="Blues", origin="lower", aspect="auto")
        for (y, x), mean in np.ndenumerate(means):
            if not np.isnan(mean):
                colour = "white" if np.asarray(image.norm(mean)) > 0.6 else "black"
                axes.text(x, y, board.metric.text(mean), ha="center", va="center", color=colour)
        axes.set_xticks(range(len(across)), [f"{value:g}" for value in across])
        axes.set_yticks(range(len(down)), [f"{value:g}" for value in down])
        axes.set(xlabel=names[0], ylabel=names[1], title=wrapped(f"{column.label}: {board.metric.title}"))
    return figure


def trials(searches: Sequence[Search]) -> list[Plot]:
    """A figure a data set, a panel a method: the score against k, or against ACC where only settings vary."""
    plots = []
    searches = [search for search in searches if search.chosen and len(search.trials) > 1]
    for name in dict.fromkeys(search.dataset for search in searches):
        own = [search for search in searches if search.dataset == name]
        figure, all_axes = panels(len(own), 4, 2.4)
        for axes, search in zip(all_axes, own):
            _search_panel(axes, search)
        caption = f"On {name}. Each dot is a trial; the orange one was chosen, without labels."
        plots.append(Plot(f"sweep-{name}", caption, figure))
    return plots


def _search_panel(axes: Axes, search: Search) -> None:
    finished = search.finished
    if search.over_k:
        label, places = "k", [float(trial.sample.n_clusters) for trial in finished]
    elif search.upper_bound:
        label, places = "ACC (%)", [100 * trial.acc.mean for trial in finished]
    else:
        label, places = "Trial", [float(search.trials.index(trial) + 1) for trial in finished]
    colours = [ACCENT if trial is search.chosen else INK for trial in finished]
    sizes = [42 if trial is search.chosen else 14 for trial in finished]
    axes.scatter(places, [trial.score.mean for trial in finished], color=colours, s=sizes)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set(xlabel=label, ylabel=search.score.title, title=wrapped(search.method, 26))
    axes.grid()
