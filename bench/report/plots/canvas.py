"""The look that all figures share, and how they are saved."""

import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from bench.report.sheet import one_line

WIDTH = 9.0
INK, ACCENT, FAINT = "#1f4e79", "#d55e00", "#c4c9cf"
# Okabe and Ito's colours, which colour-blind readers tell apart.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
MARKERS = "os^Dv"

_STYLE: dict[Any, Any] = {
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e8eb",
    "legend.frameon": False,
    "text.parse_math": False,  # A dollar sign in a class name is text.
    "svg.fonttype": "none",
    "svg.hashsalt": "bench",  # The same figure gives the same bytes.
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
}


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    figure: Figure

    def files(self) -> dict[str, bytes]:
        """By suffix."""
        files = {}
        for suffix, date in (("svg", "Date"), ("pdf", "CreationDate")):
            stream = BytesIO()
            self.figure.savefig(stream, format=suffix, dpi=150, metadata={date: None})
            self.figure.set_layout_engine("none")  # Laying out is most of the cost, and once is enough.
            files[suffix] = stream.getvalue()
        return files


@contextmanager
def house_style() -> Iterator[None]:
    """Figures are made and saved inside this."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        # The SVG keeps such text, for the browser's own fonts to draw.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def panels(count: int, across: int, height: float) -> tuple[Figure, list[Axes]]:
    """`count` panels, each `height` inches high, in lines of at most `across`."""
    across = min(count, across)
    down = -(-count // across)
    figure = Figure((WIDTH if across > 1 else WIDTH * 0.6, height * down), layout="constrained")
    return figure, [figure.add_subplot(down, across, index + 1) for index in range(count)]


def clipped(text: str, length: int = 44) -> str:
    """The middle goes, since labels that are alike differ at their ends."""
    text = one_line(text)
    return text if len(text) <= length else f"{text[: length // 2 - 1]}…{text[-length // 2 :]}"


def wrapped(text: str, width: int = 36) -> str:
    return textwrap.fill(clipped(text, 3 * width), width)


def plain_log_ticks(axis: Axis, low: float, high: float) -> None:
    """Ticks such as 0.1, 1, 10 on a log axis, and more of them where the range is short."""
    between = (1,) if high > 200 * low else (1, 2, 5) if high > 5 * low else (1, 1.5, 2, 3, 5, 7)
    axis.set_major_locator(LogLocator(subs=between) if high > 2.5 * low else MaxNLocator(3))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())
