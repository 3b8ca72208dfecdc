"""The look that all figures share, and how they are saved."""

import math
import textwrap
import warnings
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb, to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bench.errors import InputError
from bench.report.published import read_published
from bench.report.runs import firsts
from bench.report.tables.table import naming, one_line

WIDTH = 9.0
INK, FAINT = "#1c2126", "#c4c9cf"
# For all but methods: Okabe and Ito's colours, which colour-blind readers tell apart.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
MARKERS = "os^DvPX<"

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


class NoFigure(InputError):
    """These runs hold nothing for a kind of figure. The message says what it needs."""


@dataclass(frozen=True)
class Plot:
    figure: Figure
    caption: str
    left_out: str = ""
    """Which methods are not drawn, and why. It is written into the figure, so that it stays with it."""

    def file(self, suffix: str) -> bytes:
        """The same figure gives the same bytes."""
        if self.left_out:
            text = textwrap.fill(one_line(self.left_out), int(19 * self.figure.get_figwidth()))
            self.figure.set_figheight(self.figure.get_figheight() + 0.12 * (1 + text.count("\n")))
            self.figure.supxlabel(text, x=0.005, ha="left", fontsize=6.5, color="#4a525b")
        stream, undated = BytesIO(), {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
        self.figure.savefig(stream, format=suffix, dpi=150, metadata=undated.get(suffix))
        return stream.getvalue()


def left_out(runs: pd.DataFrame, drawn: Collection[int], reason: str) -> str:
    """Names the rows of `runs` that are not among those drawn."""
    return "".join(naming(f"Left out, {reason}:", runs.loc[~runs["row"].isin(drawn), "method"]))


def styles(runs: pd.DataFrame) -> dict[int, dict[str, Any]]:
    """By row. A method has one colour in every figure, and its variants differ in their markers."""
    built_in, rows = list(read_published("display_names.toml")["methods"]), firsts(runs, "row")
    found = {}
    for row, name, variant in zip(rows.index, rows["name"], rows.groupby("name").cumcount()):
        number = built_in.index(name) if name in built_in else zlib.crc32(name.encode())
        # Steps of the golden ratio keep hues apart, however many methods there are.
        colour = hsv_to_rgb((number * 0.618034 % 1, 0.9, (0.45, 0.62, 0.8)[number % 3]))
        found[row] = {"color": to_hex(tuple(colour)), "marker": MARKERS[(number + variant) % len(MARKERS)]}
    return found


def legend(figure: Figure, lines: Mapping[str, Mapping[str, Any]]) -> None:
    """Above the panels, which keep their size. `lines` holds a style for each name."""
    across = max(
        1, int(figure.get_figwidth() / (0.6 + 0.065 * max(len(clipped(name, 30)) for name in lines)))
    )
    figure.set_figheight(figure.get_figheight() + 0.18 * math.ceil(len(lines) / across))
    handles = [Line2D([], [], **{"markersize": 4, **style}) for style in lines.values()]
    figure.legend(handles, [clipped(name, 30) for name in lines], loc="outside upper center", ncols=across)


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
