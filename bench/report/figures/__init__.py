"""The figures. Each kind is one function from a selection and a metric to a `Plot`, or to `NoFigure`."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bench.report.figures.canvas import Plot
    from bench.report.metrics import Metric
    from bench.report.selection import Selection

# By kind: the module of its function `draw_KIND`, and what it shows. `--help` imports none of them.
KINDS = {
    "ranks": ("ranks", "the critical difference of mean ranks"),
    "cost": ("cost", "the score against time and memory"),
    "epochs": ("curves", "the score by epoch"),
    "corruption": ("trends", "the score against the rate of each corruption"),
    "views": ("trends", "the score against the number of views"),
    "sensitivity": ("sensitivity", "the score against one or two settings"),
    "map": ("maps", "t-SNE of one data set"),
    "markers": ("markers", "the features that set each cluster apart"),
    "curves": ("curves", "what methods logged in training"),
    "pictures": ("maps", "what methods drew, such as reconstructions"),
}


def draw(kind: str, selection: "Selection", metric: "Metric") -> "Plot":
    """Call it, and save the plot, inside `canvas.house_style`."""
    module = importlib.import_module(f"{__name__}.{KINDS[kind][0]}")
    return getattr(module, f"draw_{kind}")(selection, metric)
