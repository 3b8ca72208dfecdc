"""A finished table, with no markup: what every output format starts from."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from bench.grouping import grouped

_NUMBER = re.compile(r"(?<![\w.:=-])(\d+(?:\.\d+)?)(?![\w.]\w|\w)")


@dataclass(frozen=True)
class Entry:
    text: str
    merit: float = math.nan
    """What the page sorts by; more is better."""
    place: float = math.nan
    """1 is set in bold, and 2 is underlined."""
    sign: str = ""
    """Raised symbols that the caption explains."""
    notes: Sequence[str] = ()
    """Its footnotes."""
    alerts: Sequence[str] = ()
    """Footnotes from runs. Those that differ only in their numbers share one, which gives their range."""
    spread: str = ""
    """A standard deviation, which LaTeX prints where there is room."""
    group: str = ""
    """Of a heading: the heading above it, which it shares with its neighbours."""
    latex: str = ""
    """LaTeX to print in place of the text."""
    cite: str | None = None
    method: str = ""
    dataset: str = ""
    """These two labels say what it is about, so that the page can hide it or open its runs."""

    def emphasised(self, text: str, bold: str, underlined: str) -> str:
        """The two forms hold %s for the text."""
        return bold % text if self.place == 1 else underlined % text if self.place == 2 else text


@dataclass(frozen=True, eq=False)
class Table:
    title: str
    caption: str
    header: list[Entry]
    rows: list[list[Entry]]
    notes: Sequence[str] = ()
    frame: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The same as data, unrounded: what CSV and Python give."""
    text_columns: int = 1
    """So many leading columns say what a row is. They are set left, and repeated in every part."""
    label: str | None = None
    """LaTeX's, of a table for a two-column paper."""
    caveats: Sequence[str] = ()
    """Those of the notes that say which runs are missing or left out."""

    @cached_property
    def _numbered(self) -> dict[str, tuple[int, str]]:
        """By message, its footnote's number and text."""
        entries = [entry for line in (self.header, *self.rows) for entry in line]
        alerts = {text for entry in entries for text in entry.alerts}
        messages = dict.fromkeys(text for entry in entries for text in (*entry.alerts, *entry.notes))
        groups = grouped(messages, lambda text: _NUMBER.sub("#", text) if text in alerts else text)
        return {text: (number, _merged(own)) for number, own in enumerate(groups, 1) for text in own}

    @property
    def footnotes(self) -> dict[int, str]:
        return dict(self._numbered.values())

    def marks(self, entry: Entry) -> str:
        numbers = {self._numbered[text][0] for text in (*entry.alerts, *entry.notes)}
        return ",".join(map(str, sorted(numbers)))

    def text_limits(self, beside_figures: int, alone: int) -> list[int]:
        """The width of each text column, so that together they fit. The widest give way most."""
        room = alone if self.text_columns == len(self.header) else beside_figures
        columns = list(zip(self.header, *self.rows))[: self.text_columns]
        widths = [max(1, *(len(entry.text) for entry in entries)) for entries in columns]
        for scale in range(8 * room, 0, -1):
            limits = [min(width, max(8, int(scale / 8 * math.sqrt(width)))) for width in widths]
            if sum(limits) <= room:
                break
        return limits

    def parts(self, widths: Sequence[float], limit: float) -> list[list[int]]:
        """The columns of each part, when a table too wide for `limit` is cut into parts of about one size."""
        names = list(range(self.text_columns))
        units = grouped(range(self.text_columns, len(self.header)), lambda at: self.header[at].group or at)
        parts = [names]
        for count in range(1, len(units) + 1):
            chunks = np.array_split(range(len(units)), count)
            parts = [[*names, *(at for unit in chunk for at in units[unit])] for chunk in chunks]
            if all(sum(widths[at] for at in part) <= limit for part in parts):
                break
        return parts


def _merged(messages: Sequence[str]) -> str:
    """As in "found 3 to 9 clusters", so that no cell is given another's numbers."""
    pieces = []
    for texts in zip(*map(_NUMBER.split, messages)):
        ends = (
            dict.fromkeys(pick(texts, key=float) for pick in (min, max)) if len(set(texts)) > 1 else texts[:1]
        )
        pieces.append(" to ".join(ends))
    return "".join(pieces)


def one_line(text: str) -> str:
    """Without line breaks or control characters, which would break a row or drive a terminal."""
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())


def number(value: float, form: str, sign: int = 1) -> Entry:
    """`sign` is -1 where less is better."""
    return Entry("-") if pd.isna(value) else Entry(format(value, form), sign * value)


def naming(sentence: str, names: Iterable[str]) -> list[str]:
    """The sentence with the names after it, or nothing if there are none."""
    text = ", ".join(dict.fromkeys(names))
    return [f"{sentence} {text}."] if text else []


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
