"""Training curves, a panel for each stage of each method."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from bench.report.plots.canvas import PALETTE, Plot, clipped, panels, wrapped
from bench.store.folder import Arrays

MOST_POINTS = 200
WIDE_RANGE = 100


def has_curves(arrays: Arrays) -> bool:
    return bool(_stages(arrays))


def training_curves(arrays_by_label: Mapping[str, Arrays]) -> list[Plot]:
    found = [
        (label, *stage) for label, arrays in arrays_by_label.items() for stage in _stages(arrays).items()
    ]
    if not found:
        return []
    figure, all_axes = panels(len(found), 3, 2.3)
    for axes, (label, stage, curves) in zip(all_axes, found):
        axes.set(title=wrapped(f"{label}: {stage}"), xlabel="Epoch", ylabel="Value")
        _panel(axes, curves)
    return [Plot("curves", "What each method logged in training, at its first seed.", figure)]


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
