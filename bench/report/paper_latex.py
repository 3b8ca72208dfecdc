"""The paper's table as LaTeX that needs only booktabs, and fits a two-column page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bench.report.latex import emphasised, latex_text
from bench.report.paper import Line, PaperTable
from bench.report.sheet import Entry

# In points, of `article` with two columns, which is narrower and shorter than most conferences' pages.
PAGE_WIDTH, COLUMN_WIDTH = 465, 225
# At \scriptsize in Computer Modern, the widest of the usual fonts.
WIDE, USUAL, NARROW, TINY_DIGIT, CITATION, SIGN, GAP = 6.2, 4.2, 2.8, 3.4, 16.0, 2.0, 3.0
WIDEST_GAP, LINES_DOWN = 10, 58


@dataclass(frozen=True)
class _Shape:
    """How the data sets are laid out: so many across, in tiers one under another."""

    with_spreads: bool
    across: int
    width: float

    @classmethod
    def of(cls, table: PaperTable, with_spreads: bool) -> "_Shape":
        names = max(
            _width(line.name.text + line.name.sign) + CITATION * bool(line.cite_key) for line in table.lines
        )
        groups = [_group_width(table, index, with_spreads) for index in range(len(table.data_sets))]
        for tiers in range(1, len(groups) + 1):
            across = math.ceil(len(groups) / tiers)
            width = names + sum(max(groups[place::across]) for place in range(across))
            if width <= PAGE_WIDTH:
                break
        return cls(with_spreads, across, width)


def _width(text: str) -> float:
    return sum(
        WIDE if c.isupper() or c in "mw=+%&<>" else NARROW if c in " .,-()fijl" else USUAL for c in text
    )


def _group_width(table: PaperTable, index: int, with_spreads: bool) -> float:
    def width(line: Line, at: int) -> float:
        cell, spread = line.cells[at], line.spreads[at] * with_spreads
        figure = _width(cell.text) * (1.1 if cell.bold else 1)
        return figure + TINY_DIGIT * (len(spread) + 1.5) * bool(spread)

    start, sign = (
        index * len(table.metrics),
        SIGN * any(cell.sign for line in table.lines for cell in line.cells),
    )
    columns = [
        max(_width(metric), *(width(line, start + offset) + sign for line in table.lines))
        for offset, metric in enumerate(table.metrics)
    ]
    return max(sum(columns) + GAP * len(columns), _width(table.data_sets[index]) + GAP)


def paper_latex(table: PaperTable) -> str:
    """Standard deviations stand only where they cost no further tier."""
    shape, bare = _Shape.of(table, with_spreads=True), _Shape.of(table, with_spreads=False)
    if shape.across < bare.across or shape.width > PAGE_WIDTH:
        shape = bare
    sets = range(len(table.data_sets))
    tiers = [_tier(table, sets[start : start + shape.across], shape) for start in sets[:: shape.across]]
    per_page = max(1, LINES_DOWN // (len(table.lines) + 3))
    title = latex_text(table.title)
    caption = (
        f"\\caption{{{title}. {latex_text(table.caption(shape.with_spreads))}}}\n\\label{{{table.label}}}"
    )
    floats = [
        _float(
            table,
            tiers[start : start + per_page],
            shape,
            f"\\caption{{{title}, continued.}}" if start else caption,
        )
        for start in range(0, len(tiers), per_page)
    ]
    return "% Needs \\usepackage{booktabs}. The keys are those of references.bib, from `report`.\n" + "".join(
        floats
    )


def _float(table: PaperTable, tiers: Sequence[str], shape: _Shape, caption: str) -> str:
    kind, room = ("table", COLUMN_WIDTH) if shape.width <= COLUMN_WIDTH else ("table*", PAGE_WIDTH)
    count = shape.across * len(table.metrics)
    gap = min(WIDEST_GAP, GAP + max(0, room - shape.width) / (count + 1))
    body = "\n\\midrule\n".join(tiers)
    return (
        f"\\begin{{{kind}}}[tp]\n\\centering\n{caption}\n\\smallskip\\scriptsize\n"
        f"\\setlength{{\\tabcolsep}}{{{gap / 2:.1f}pt}}\n"
        f"\\begin{{tabular}}{{@{{}}l{'c' * count}@{{\\hspace{{4pt}}}}}}\n"
        f"\\toprule\n{body}\n\\bottomrule\n\\end{{tabular}}\n\\end{{{kind}}}\n"
    )


def _tier(table: PaperTable, sets: range, shape: _Shape) -> str:
    count = len(table.metrics)
    groups = [f"\\multicolumn{{{count}}}{{c}}{{{latex_text(table.data_sets[index])}}}" for index in sets]
    rules = "".join(
        f"\\cmidrule(l{{1.5pt}}r{{1.5pt}}){{{2 + n * count}-{1 + (n + 1) * count}}}" for n in range(len(sets))
    )
    rows = [
        _row(["", *groups]),
        rules,
        _row(["Method", *map(latex_text, table.metrics * len(sets))]),
        r"\midrule",
    ]
    places = range(sets.start * count, sets.stop * count)
    for before, line in zip([None, *table.lines], table.lines):
        if before and line.ours and not before.ours:
            rows.append(r"\midrule")
        cells = [_cell(line.cells[at], line.spreads[at] * shape.with_spreads) for at in places]
        rows.append(_row([_name(line), *cells]))
    return "\n".join(rows)


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _name(line: Line) -> str:
    name = latex_text(line.name.text)
    # booktabs reads a parenthesis that opens a row as an option of the rule above it.
    name = f"{{{name}}}" if name.startswith("(") else name
    sign = f"\\textsuperscript{{{latex_text(line.name.sign)}}}" if line.name.sign else ""
    return name + sign + (f"~\\cite{{{line.cite_key}}}" if line.cite_key else "")


def _cell(cell: Entry, spread: str) -> str:
    code = emphasised(latex_text(cell.text), cell)
    if spread:
        code += f"{{\\tiny$\\pm${spread}}}"
    # A sign takes no width, so that figures with and without one line up.
    return code + (f"\\rlap{{\\textsuperscript{{{latex_text(cell.sign)}}}}}" if cell.sign else "")
