"""The heat map of the features that set each cluster apart, under each cluster's size and stability."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bench.applied.explanation import Explanation
from bench.applied.stored import explain
from bench.report.figures.canvas import WIDTH, NoFigure, Plot, clipped
from bench.report.figures.featured import featured
from bench.report.metrics import Metric
from bench.report.selection import Selection

MOST_CLUSTERS, MOST_FEATURES, MOST_A_CLUSTER, MOST_NUMBERED = 24, 30, 5, 12
STRONGEST = 3.0
"""Colours end here, or one feature that is constant within its cluster would wash out the rest."""


def draw_markers(selection: Selection, metric: Metric) -> Plot:
    """Not of a run stored without a profile: making one would mean reading the data again."""
    shown = featured(selection, metric, lambda arrays: "profile/effects" in arrays)
    if not shown or (first := shown[0]).store.data_facts(first.record.data_key) is None:
        raise NoFigure("markers need a run that is stored with its clusters; the reference has only scores")
    explanation = explain(first.store, first.record, first.other_seeds)
    sizes = explanation.sizes.nlargest(MOST_CLUSTERS).sort_index()
    effects = _markers(explanation.effects.loc[sizes.index]).T
    if effects.empty:
        raise NoFigure("no feature sets these clusters apart")
    figure = Figure((min(WIDTH, 4.6 + 0.55 * len(sizes)), 1.3 + 0.2 * len(effects)), layout="constrained")
    axes = figure.add_subplot()
    mesh = axes.pcolormesh(effects.to_numpy(), cmap="RdBu_r", vmin=-STRONGEST, vmax=STRONGEST)
    figure.colorbar(mesh, label="Cohen's d", extend="both", aspect=30)
    names = [f"{clipped(feature, 30)} ({clipped(view, 16)})" for view, feature in effects.index]
    axes.set_yticks(np.arange(len(names)) + 0.5, names)
    heads = {"Cluster": list(map(str, sizes.index)), "Rows": list(map(str, sizes))}
    if explanation.stability is not None:
        heads["Stability"] = [f"{value:.2f}" for value in explanation.stability[sizes.index]]
    size = 8.5 if len(sizes) <= MOST_NUMBERED else 6.5
    axes.set_xticks(np.arange(len(sizes)) + 0.5, map("\n".join, zip(*heads.values())), fontsize=size)
    axes.annotate(
        "\n".join(heads),
        (0, 1),
        (-4, 3.5),
        "axes fraction",
        "offset points",
        ha="right",
        va="bottom",
        size=size,
    )
    axes.xaxis.tick_top()
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if len(sizes) <= MOST_NUMBERED:
        for (y, x), effect in np.ndenumerate(effects.to_numpy()):
            colour = "white" if abs(effect) > 0.6 * STRONGEST else "black"
            axes.text(x + 0.5, y + 0.5, f"{effect:+z.1f}", ha="center", va="center", size=7, color=colour)
    return Plot(figure, _caption(explanation, first.description))


def _markers(effects: pd.DataFrame) -> pd.DataFrame:
    """Each cluster's strongest features, in the order of the clusters."""
    count = min(MOST_A_CLUSTER, max(1, MOST_FEATURES // len(effects)))
    chosen: list[int] = []
    for strengths in np.abs(effects.to_numpy()):
        unused = (at for at in np.argsort(-strengths, kind="stable") if strengths[at] and at not in chosen)
        chosen += [at for _, at in zip(range(count), unused)]
    return effects.iloc[:, chosen]


def _caption(explanation: Explanation, run: str) -> str:
    caption = (
        f"The features that most set apart each cluster of {run}: red is higher than elsewhere, blue lower."
    )
    if len(explanation.sizes) > MOST_CLUSTERS:
        caption += f" Only the {MOST_CLUSTERS} largest of {len(explanation.sizes)} clusters are shown."
    if explanation.stability is None:
        return f"{caption} Stability needs more than one seed."
    return (
        f"{caption} Stability is the Jaccard overlap with the nearest cluster at other seeds, at most 1; "
        "a stable cluster may still be wrong."
    )
