"""How a score moves with one setting, as lines, or with two, as a heat map."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bench.report.cells import cells_of
from bench.report.figures.canvas import NoFigure, Plot, left_out, panels, styles, wrapped
from bench.report.metrics import Metric
from bench.report.selection import Selection
from bench.store.record import settings_text


def draw_sensitivity(selection: Selection, metric: Metric) -> Plot:
    """A panel for each method and data set with rows that differ in one or two numeric settings alone."""
    runs = selection.asked_runs
    cells = cells_of(runs, metric).query("complete and not stale")
    family = [f"{run.method}|{run.effort}|{run.preset}" for run in cells["record"]]
    groups = cells.assign(family=family).groupby(["family", "column"])
    found = [surface for _, own in groups if len(own) > 2 for surface in _surfaces(own)]
    if not found:
        raise NoFigure("no method was run at three values of a numeric setting; see `run --vary`")
    figure, all_axes = panels(len(found), 3, 2.8)
    looks = styles(runs)
    for axes, (values, own) in zip(all_axes, found):
        first = own.iloc[0]
        axes.set_title(wrapped(f"{first['method'].partition(' (')[0]} on {first['dataset']}"))
        if len(values.columns) == 2:
            _heat_map(axes, own["mean"].set_axis(pd.MultiIndex.from_frame(values)).unstack(0), metric)
            continue
        order = values.iloc[:, 0].sort_values()
        line = own.loc[order.index, ["mean", "std"]].fillna(0) * metric.scale
        axes.errorbar(
            range(len(order)), line["mean"], line["std"], capsize=2, markersize=4, **looks[first["row"]]
        )
        axes.set_xticks(range(len(order)), [f"{value:g}" for value in order])
        axes.set(xlabel=order.name, ylabel=metric.title)
        axes.grid()
    caption = f"{metric.title}, as means over seeds."
    if metric.kind == "labels":
        caption += " A setting that is chosen from this figure is picked by labels."
    varied = runs["name"].isin({own["name"].iloc[0] for _, own in found})
    return Plot(figure, caption, left_out(runs[~varied], (), "as not varied"))


def _surfaces(cells: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """The varied settings and the cells of each grid over two settings, then of lines that are in no grid."""
    settings = [run.settings for run in cells["record"]]
    numbers = pd.DataFrame(
        [{name: value for name, value in own.items() if type(value) in (int, float)} for own in settings],
        cells.index,
    )
    varied, drawn = sorted(numbers.columns[numbers.nunique() > 1]), list[set[int]]()
    for names in [*combinations(varied, 2), *combinations(varied, 1)]:
        rests = [settings_text({key: own[key] for key in own if key not in names}) for own in settings]
        alike = numbers[list(names)].groupby(pd.Series(rests, cells.index))
        values = max((own.dropna().drop_duplicates() for _, own in alike), key=len)
        # Two lines that cross, as a sweep and an ablation do, have fewer points than values: no grid.
        if len(values) >= max(3, values.nunique().sum()) and not any(
            set(values.index) <= own for own in drawn
        ):
            drawn.append(set(values.index))
            yield values, cells.loc[values.index]


def _heat_map(axes: Axes, means: pd.DataFrame, metric: Metric) -> None:
    image = axes.imshow(means.to_numpy(), cmap="Blues", origin="lower", aspect="auto")
    for (y, x), mean in np.ndenumerate(means.to_numpy()):
        colour = "white" if np.asarray(image.norm(mean)) > 0.6 else "black"
        axes.text(x, y, metric.text(mean), ha="center", va="center", color=colour, size=7.5)
    axes.set_xticks(range(means.shape[1]), [f"{value:g}" for value in means.columns])
    axes.set_yticks(range(means.shape[0]), [f"{value:g}" for value in means.index])
    axes.set(xlabel=means.columns.name, ylabel=means.index.name)
