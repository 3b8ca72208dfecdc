"""A finished table, as plain text with no markup: what every output format starts from."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Entry:
    text: str
    marks: tuple[str, ...] = ()
    """Keys of the sheet's footnotes."""
    bold: bool = False
    value: float | None = None
    """What the HTML report sorts by."""
    runs: tuple[str, ...] = ()
    """The ids of the runs behind it."""
    underlined: bool = False
    sign: str = ""
    """A symbol that the caption explains, raised like the marks and before them."""

    @property
    def raised(self) -> str:
        return self.sign + ",".join(self.marks)


@dataclass(frozen=True)
class Sheet:
    title: str
    caption: str
    header: list[Entry]
    rows: list[list[Entry]]
    footnotes: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    text_columns: int = 1
    """So many leading columns say what a row is. They are set left, and repeated in every block."""

    @classmethod
    def plain(
        cls, title: str, caption: str, header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int
    ) -> "Sheet":
        body = [[Entry(text) for text in row] for row in rows]
        return cls(title, caption, [Entry(text) for text in header], body, text_columns=text_columns)

    def text_limits(self, beside_figures: int, alone: int) -> list[int]:
        """The width of each text column, so that together they fit. The widest give way first."""
        room = alone if self.text_columns == len(self.header) else beside_figures
        columns = list(zip(self.header, *self.rows))[: self.text_columns]
        # A mark takes room too.
        widths = [max(1, *(len(e.text) + 4 * len(e.marks) for e in entries)) for entries in columns]
        cap = next((c for c in range(room, 8, -1) if sum(min(c, width) for width in widths) <= room), 8)
        return [min(cap, width) for width in widths]

    def blocks(self, widths: Sequence[float], limit: float) -> list[list[int]]:
        """The columns of each part, when a table too wide for `limit` is cut into parts."""
        names = list(range(self.text_columns))
        blocks = [names.copy()]
        for index in range(self.text_columns, len(self.header)):
            if blocks[-1] != names and sum(widths[i] for i in [*blocks[-1], index]) > limit:
                blocks.append(names.copy())
            blocks[-1].append(index)
        return blocks


def one_line(text: str) -> str:
    """Without line breaks or control characters, which would break a row or drive a terminal."""
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())
