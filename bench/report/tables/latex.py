"""Any table as LaTeX that needs only booktabs. One that is too wide is stacked, and a long one continues."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby

from bench.report.tables.table import Entry, Table, one_line

# In characters and lines of \scriptsize, on the pages of `article`, which are smaller than most conferences'.
PAGE, TWO_COLUMN_PAGE, COLUMN, LINES_DOWN = 90, 120, 56, 56
SMALLER = 1.1
"""So many more characters fit at 6 points."""
FIGURE_WIDTH, NAME_WIDTH = 22, 36
MOST_WAITING_FLOATS = 8

_SYMBOLS = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*`"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "–": r"\textendash{}",
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
    "§": r"\S{}",
    "•": r"$\bullet$",
    "◦": r"$\circ$",
    "ß": r"\ss{}",
    **{char: f"\\{name}{{}}" for char, name in zip("øØæÆłŁ", ["o", "O", "ae", "AE", "l", "L"])},
    **{
        char: f"$\\{name}$" for char, name in zip("αβγλμτ", ["alpha", "beta", "gamma", "lambda", "mu", "tau"])
    },
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc")
)


def latex_text(text: str) -> str:
    """Text that stays text. pdflatex stops at a character it has no font for, so those become [U+XXXX]."""
    escaped = "".join(map(_character, unicodedata.normalize("NFC", one_line(text))))
    return re.sub("-(?=-)", "-{}", escaped)


def _character(char: str) -> str:
    if char in _SYMBOLS or char.isascii():
        return _SYMBOLS.get(char, char)
    letter, *accents = list(unicodedata.normalize("NFD", char))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"{{\\{_ACCENTS[accents[0]]}{{{letter}}}}}"
    return f"{{[}}U+{ord(char):04X}{{]}}"


def latex(tables: Sequence[Table]) -> str:
    pieces = [piece for table in tables for piece in _floats(table)]
    # LaTeX stops if too many floats wait for a page.
    pages = [pieces[at : at + MOST_WAITING_FLOATS] for at in range(0, len(pieces), MOST_WAITING_FLOATS)]
    return "% Needs \\usepackage{booktabs}.\n" + "\\clearpage\n".join(map("".join, pages))


def _floats(table: Table) -> Iterator[str]:
    layouts = [_Layout(table)]
    if table.label:  # Spreads stand where they cost no further part, and a smaller font may spare a float.
        layouts = [_Layout(table, spreads=True), *layouts, _Layout(table, small=True)]
    layout = min(layouts, key=lambda one: (one.width > one.room, len(one.pages), one.small, len(one.parts)))
    font = r"\fontsize{6}{7}\selectfont" if layout.small else r"\scriptsize"
    title, caption = latex_text(table.title), latex_text(table.caption)
    if layout.spreads:
        caption += r" After $\pm$ is the standard deviation."
    kind = "table*" if table.label and layout.width > COLUMN else "table"
    head = f"\\caption{{{title}. {caption}}}" + (f"\n\\label{{{table.label}}}" if table.label else "")
    for tabulars in layout.pages:
        body = "\n\\par\\medskip\n".join(tabulars)
        yield (
            f"\\begin{{{kind}}}[{'tp' if table.label else '!htbp'}]\n\\centering\n{head}\n"
            f"\\smallskip{font}\\setlength{{\\tabcolsep}}{{1pt}}\n{body}\n\\end{{{kind}}}\n"
        )
        head = f"\\caption{{{title}, continued.}}"
    notes = [f"\\textsuperscript{{{mark}}}{latex_text(text)}" for mark, text in table.footnotes.items()]
    notes += map(latex_text, table.notes if table.rows else [f"{table.title}. {table.caption}", *table.notes])
    if table.label:  # What a paper's reader must know is in the caption; these are for its author.
        yield "".join(f"% {note}\n" for note in notes)
    elif notes:
        yield "{\\scriptsize\\raggedright\n" + "\\par\n".join(notes) + "\\par}\n"


class _Layout:
    """A table's entries wrapped into lines, and its columns cut into parts that fit the page."""

    def __init__(self, table: Table, spreads: bool = False, small: bool = False) -> None:
        self.table, self.small = table, small
        self.spreads = spreads and any(entry.spread for row in table.rows for entry in row)
        self.room = int((TWO_COLUMN_PAGE if table.label else PAGE) * (SMALLER if small else 1))
        count = len(table.header)
        self.limits = table.text_limits(NAME_WIDTH + 12 * (table.text_columns > 1), self.room - 2 * count)
        self.limits += [FIGURE_WIDTH] * (count - table.text_columns)
        below = [max((self._width(row[at], at) for row in table.rows), default=1) for at in range(count)]
        self.headings = [_wrap(entry.text, max(10, width)) for entry, width in zip(table.header, below)]
        widths = [
            max(width, 1 + len(table.marks(entry)) + max(map(len, lines)))
            for width, entry, lines in zip(below, table.header, self.headings)
        ]
        self.groups = {}
        for group, places in groupby(range(count), lambda at: table.header[at].group):
            own = list(places)
            self.groups[group] = _wrap(group, max(12, int(sum(widths[at] for at in own) / 1.2)), cut=False)
            widths[own[0]] += max(
                0, round(1.2 * max(map(len, self.groups[group]))) - sum(widths[at] for at in own)
            )
        self.parts = table.parts(widths, self.room)
        self.width = max(sum(widths[at] for at in part) for part in self.parts)
        self.pages = list(self._pages())

    def _width(self, entry: Entry, at: int) -> int:
        text = max(map(len, _wrap(entry.text, self.limits[at]))) + len(self.table.marks(entry))
        if self.spreads and entry.spread:
            text += 1 + len(entry.spread)
        return 1 + text + (4 if entry.cite else 0)

    def _pages(self) -> Iterator[list[str]]:
        """The tabulars of each float. A part is cut only if it outgrows a page by itself."""
        page: list[str] = []
        room = LINES_DOWN - (0 if self.table.label else 8) - len(self.table.caption) // self.room
        left = room
        for part in self.parts if self.table.rows else ():
            for rows, height in self._stretches(part, room):
                if page and height > left:
                    yield page
                    page, left = [], room
                page.append(self._tabular(part, rows))
                left -= height
        if page:
            yield page

    def _stretches(self, part: list[int], room: int) -> Iterator[tuple[list[list[Entry]], int]]:
        rows: list[list[Entry]] = []
        used = head = 2 + max(len(self.headings[at]) for at in part) + bool(self.table.label)
        for row in self.table.rows:
            height = max(len(_wrap(row[at].text, self.limits[at])) for at in part)
            if rows and used + height > room:
                yield rows, used
                rows, used = [], head
            rows.append(row)
            used += height
        yield rows, used

    def _tabular(self, part: list[int], rows: list[list[Entry]]) -> str:
        table = self.table
        sides = {at: "l" if at < table.text_columns else "c" if table.label else "r" for at in part}
        lines = [
            f"\\begin{{tabular*}}{{\\linewidth}}{{@{{\\extracolsep{{\\fill}}}}{''.join(sides.values())}}}"
        ]
        lines += [r"\toprule", *self._group_lines(part)]
        lines += [_line([self._entry(table.header[at], self.headings[at], sides[at], "b") for at in part])]
        lines.append(r"\midrule")
        for row in rows:
            texts = {at: _wrap(row[at].text, self.limits[at]) for at in part}
            lines.append(_line([self._entry(row[at], texts[at], sides[at], "t") for at in part]))
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular*}"])

    def _group_lines(self, part: list[int]) -> list[str]:
        cells, rules = [], ""
        for group, places in groupby(range(len(part)), lambda place: self.table.header[part[place]].group):
            own = list(places)
            name = _stacked([latex_text(line) for line in self.groups[group]], "c", "b")
            cells.append(f"\\multicolumn{{{len(own)}}}{{c}}{{{name}}}")
            if group:
                rules += f"\\cmidrule{{{own[0] + 1}-{own[-1] + 1}}}"
        return [_line(cells), rules] if rules else []

    def _entry(self, entry: Entry, texts: list[str], side: str, align: str) -> str:
        codes = [entry.latex] if entry.latex else map(latex_text, texts)
        lines = [entry.emphasised(code, r"\textbf{%s}", r"\underline{%s}") for code in codes]
        if self.spreads and entry.spread:
            lines[-1] += f"{{\\tiny$\\pm${entry.spread}}}"
        if raised := entry.sign + self.table.marks(entry):
            code = f"\\textsuperscript{{{latex_text(raised)}}}"
            # In a paper a sign takes no width, so that figures with and without one line up.
            lines[-1] += f"\\rlap{{{code}}}" if side == "c" else code
        if entry.cite:
            lines[-1] += f"~\\cite{{{entry.cite}}}"
        return _stacked(lines, side, align)


def _wrap(text: str, limit: int, cut: bool = True) -> list[str]:
    return textwrap.wrap(one_line(text), limit, break_long_words=cut, break_on_hyphens=cut) or [""]


def _stacked(lines: list[str], side: str, align: str) -> str:
    if len(lines) == 1:
        return lines[0]
    return f"\\begin{{tabular}}[{align}]{{@{{}}{side}@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"


def _line(cells: Sequence[str]) -> str:
    # booktabs reads a parenthesis that opens a row as an option of the rule above it.
    return re.sub(r"^\(", "{(}", " & ".join(cells)) + r" \\"
