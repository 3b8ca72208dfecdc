"""How each method's score moves with the rate of a corruption, and with the number of views."""

import numpy as np
import pandas as pd

from bench.corruptions import kind_and_amount
from bench.report.cells import cells_of
from bench.report.figures.canvas import NoFigure, Plot, left_out, legend, panels, styles, wrapped
from bench.report.metrics import Metric
from bench.report.selection import Selection

AMOUNTS = {
    "missing": "Share of rows that lack a view",
    "noisy": "Share of rows with a noisy view",
    "unaligned": "Share of rows out of line",
    "noise_views": "Added views of noise",
}
DODGE = 0.025


def draw_corruption(selection: Selection, metric: Metric) -> Plot:
    """A panel for each kind of corruption and data set."""
    runs = selection.runs
    cells = cells_of(runs, metric).query("complete")
    corrupted, found = cells[cells["corruption"] != ""], []
    if corrupted.empty:
        raise NoFigure("no run with this score is of corrupted data; make some with `run --corrupt`")
    kinds, amounts = zip(*map(kind_and_amount, corrupted["corruption"]))
    steps = corrupted.assign(kind=kinds, at=amounts).sort_values(["kind", "column"])
    for (kind, name), own in steps.groupby(["kind", "clean_dataset"], sort=False):
        clean = cells[(cells["dataset"] == name) & cells["row"].isin(own["row"])]
        found.append((name, AMOUNTS[kind], pd.concat([clean.assign(at=0.0), own])))
    caption = f"{metric.title}: mean and standard deviation over seeds, on the same corrupted data."
    return _lines(runs, found, metric, caption, "with no complete cell of corrupted data")


def draw_views(selection: Selection, metric: Metric) -> Plot:
    """A panel for each data set that was run with different numbers of its views."""
    runs = selection.runs
    cells, found = cells_of(runs, metric).query("corruption == ''"), []
    data = [f"{run.dataset}|{run.split}|{run.protocol}|{run.n_clusters}" for run in cells["record"]]
    for _, own in cells.assign(at=[run.n_views for run in cells["record"]], data=data).groupby("data"):
        # A mean over other choices of views than the rivals' would not compare.
        choices = own.groupby("at")["column"].transform("nunique")
        own = own[own.groupby(["row", "at"])["complete"].transform("sum") == choices]
        if len(own := own[own.groupby("row")["at"].transform("nunique") > 1]):
            found.append((own["clean_dataset"].iloc[0].partition(" (")[0], "Views", own))
    if not found:
        raise NoFigure("no method was run with different numbers of one data set's views; see `run --views`")
    caption = f"{metric.title}: mean and standard deviation over seeds and choices of views."
    return _lines(runs, found, metric, caption, "as run with one number of views only")


def _lines(
    runs: pd.DataFrame, found: list[tuple[str, str, pd.DataFrame]], metric: Metric, caption: str, lack: str
) -> Plot:
    """From each panel's title, the name of its axis, and its cells with their places `at`."""
    figure, all_axes = panels(len(found), 2 if len(found) == 4 else 3, 2.8)
    drawn, looks = pd.concat([cells for _, _, cells in found]), styles(runs)
    filled = {cell.row for cell in drawn.itertuples() if any(run.filled for run in cell.counted)}
    looks = {
        row: looks[row] | {"linestyle": "--" if row in filled else "-"} for row in sorted(set(drawn["row"]))
    }
    for axes, (title, across, cells) in zip(all_axes, found):
        # Each method stands a little aside, so that no error bar hides another.
        reach = DODGE * np.ptp(cells["at"]) if len(looks) > 1 else 0
        shifts = dict(zip(looks, np.linspace(-reach, reach, len(looks))))
        seeds = cells.assign(value=[list(own.values()) for own in cells["by_seed"]]).explode("value")
        for row, own in seeds.groupby("row"):
            line = (
                (own["value"].astype(float) * metric.scale).groupby(own["at"]).agg(["mean", "std"]).fillna(0)
            )
            axes.errorbar(
                line.index + shifts[row],
                line["mean"],
                line["std"],
                ms=4,
                lw=1.1,
                elinewidth=0.6,
                **looks[row],
            )
        places = sorted(set(cells["at"]))
        axes.set_xticks(places, [f"{at:g}" for at in places])
        axes.set(title=wrapped(title), xlabel=across, ylabel=metric.title)
        axes.grid()
    legend(figure, {name: looks[row] for (row, name), _ in drawn.groupby(["row", "method"])})
    if filled:
        caption += " Dashed: absent views came from the shared filling."
    return Plot(figure, caption, left_out(runs, list(looks), lack))
