"""What happened during training: scores by epoch, and the values that a method logged."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from bench.report.figures.canvas import (
    PALETTE,
    NoFigure,
    Plot,
    clipped,
    left_out,
    legend,
    panels,
    styles,
    wrapped,
)
from bench.report.figures.featured import featured, others_note
from bench.report.metrics import Metric
from bench.report.selection import Selection
from bench.report.snapshots import SNAPSHOT_SCORES
from bench.store.folder import Arrays

MOST_POINTS = 200
WIDE_RANGE = 100


def draw_epochs(selection: Selection, metric: Metric) -> Plot:
    """A panel a data set, a line a method."""
    runs = selection.asked_runs
    points = pd.DataFrame(
        (run.row, run.column, run.method, run.dataset, *shot.stage.partition("/")[::2], shot.epoch, score)
        for run in runs[runs["status"] == "ok"].itertuples()
        for shot in run.record.snapshots
        if metric.name in SNAPSHOT_SCORES and (score := getattr(shot, metric.name)) is not None
    )
    if points.empty:
        raise NoFigure(f"no run has snapshots of {metric.short}; trained methods take them, unless held out")
    points.columns = pd.Index(["row", "column", "method", "dataset", "stage", "readout", "epoch", "score"])
    figure, all_axes = panels(points["column"].nunique(), 3, 2.7)
    looks = styles(runs)
    for axes, (_, panel) in zip(all_axes, points.groupby("column")):
        for row, own in panel.groupby("row"):
            lengths = own.groupby("stage", sort=False)["epoch"].max()
            own = own.assign(at=own["epoch"] + own["stage"].map(lengths.cumsum() - lengths))
            for readout, line in own.groupby("readout"):
                means = line.groupby("at")["score"].mean() * metric.scale
                other = {"linestyle": ":", "markerfacecolor": "none", "markersize": 6} if readout else {}
                axes.plot(means, **{"markersize": 3, "linewidth": 1.1, **looks[row], **other})
        axes.set(title=wrapped(panel["dataset"].iloc[0]), xlabel="Epoch", ylabel=metric.title)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.grid()
    legend(figure, {name: looks[row] for (row, name), _ in points.groupby(["row", "method"])})
    caption = (
        f"{metric.title} of each snapshot, as the mean over seeds. Epochs run on through a method's stages."
    )
    if points["readout"].any():
        caption += " Hollow markers are other read-outs, such as k-means on the features."
    return Plot(figure, caption, left_out(runs, set(points["row"]), "for want of snapshots"))


def draw_curves(selection: Selection, metric: Metric) -> Plot:
    """A panel for each stage of each method."""
    shown = featured(selection, metric, lambda arrays: bool(_stages(arrays)))
    found = [(run.method, *stage) for run in shown for stage in _stages(run.arrays).items()]
    if not found:
        raise NoFigure("no stored run logged a training curve; the reference has only scores")
    figure, all_axes = panels(len(found), 3, 2.3)
    for axes, (label, stage, curves) in zip(all_axes, found):
        axes.set(title=wrapped(f"{label}: {stage}"), xlabel="Epoch", ylabel="Value")
        _panel(axes, curves)
    caption = f"What was logged in training on {shown[0].dataset}, at the first seed."
    return Plot(figure, caption, others_note(selection, shown))


def _stages(arrays: Arrays) -> dict[str, dict[str, np.ndarray]]:
    stages: dict[str, dict[str, np.ndarray]] = {}
    for key, points in arrays.items():
        if key.startswith("curve/") and len(points) > 1:
            _, stage, name = key.split("/", 2)
            stages.setdefault(stage, {})[name] = points
    return stages


def _panel(axes: Axes, curves: Mapping[str, np.ndarray]) -> None:
    for number, points in enumerate(curves.values()):
        epochs, values = points[np.unique(np.linspace(0, len(points) - 1, MOST_POINTS).astype(int))].T
        style = "-" if number < len(PALETTE) else "--"
        axes.plot(epochs, values, style, color=PALETTE[number % len(PALETTE)], linewidth=1)
    sizes = [size for points in curves.values() if 0 < (size := np.median(np.abs(points[:, 1]))) < np.inf]
    # Terms of very different sizes would flatten each other on a linear axis.
    if sizes and max(sizes) > WIDE_RANGE * min(sizes):
        axes.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(max(min(sizes), max(sizes) / 1e5))))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.yaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.grid()
    axes.legend(
        axes.lines, [clipped(name, 20) for name in curves], fontsize=7, frameon=True, edgecolor="none"
    )
