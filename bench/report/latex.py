"""Sheets as LaTeX tables that need only booktabs, and fit the text width of `article`."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence

from bench.report.sheet import Entry, Sheet, one_line

# What fits a page of `article` at \scriptsize.
CHARACTERS_ACROSS = 92
LINES_DOWN = 48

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


def latex(sheets: Sequence[Sheet]) -> str:
    return "% Needs \\usepackage{booktabs}.\n" + "\n".join(map(_tables, sheets))


def _tables(sheet: Sheet) -> str:
    limits = sheet.text_limits(
        36 if sheet.text_columns == 1 else 52, CHARACTERS_ACROSS - 2 * len(sheet.header)
    )
    limits += [22] * (len(sheet.header) - sheet.text_columns)
    widths = [
        2 + max(len(line) + len(e.raised) for e in entries for line in _lines(e, limit))
        for limit, entries in zip(limits, zip(sheet.header, *sheet.rows))
    ]
    tabulars = [
        _tabular(sheet, rows, block, limits)
        for block in sheet.blocks(widths, CHARACTERS_ACROSS)
        for rows in _pages(sheet.rows, limits)
    ]
    title = latex_text(sheet.title)
    captions = [f"{title}. {latex_text(sheet.caption)}", *[f"{title}, continued."] * (len(tabulars) - 1)]
    floats = [
        f"\\begin{{table}}[htbp]\n\\centering\n\\caption{{{caption}}}\n\\smallskip\\scriptsize\n"
        f"\\setlength{{\\tabcolsep}}{{3pt}}\n{tabular}\n"
        for caption, tabular in zip(captions, tabulars)
    ]
    notes = [f"\\textsuperscript{{{mark}}}{latex_text(text)}" for mark, text in sheet.footnotes.items()]
    notes += map(latex_text, sheet.notes)
    if notes:
        floats[-1] += "\\par\\smallskip\\raggedright\n" + "\n".join(notes) + "\n"
    return "".join(f"{text}\\end{{table}}\n" for text in floats)


def _pages(rows: list[list[Entry]], limits: list[int]) -> list[list[list[Entry]]]:
    pages: list[list[list[Entry]]] = [[]]
    used = 0
    for row in rows:
        height = max(len(_lines(entry, limit)) for entry, limit in zip(row, limits))
        if pages[-1] and used + height > LINES_DOWN:
            pages.append([])
            used = 0
        pages[-1].append(row)
        used += height
    return pages


def _tabular(sheet: Sheet, rows: list[list[Entry]], columns: list[int], limits: list[int]) -> str:
    sides = {index: "l" if index < sheet.text_columns else "r" for index in columns}
    header, *body = (
        " & ".join(_entry(row[index], limits[index], sides[index]) for index in columns) + r" \\"
        for row in [sheet.header, *rows]
    )
    opening = f"\\begin{{tabular}}{{{''.join(sides.values())}}}"
    return "\n".join([opening, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"])


def _lines(entry: Entry, limit: int) -> list[str]:
    text = one_line(entry.text)
    return [text] if len(text) <= limit else textwrap.wrap(text, limit)


def emphasised(code: str, entry: Entry) -> str:
    return f"\\textbf{{{code}}}" if entry.bold else f"\\underline{{{code}}}" if entry.underlined else code


def _entry(entry: Entry, limit: int, side: str) -> str:
    # booktabs reads a parenthesis that opens a row as an option of the rule above it.
    lines = [re.sub(r"^\(", "{(}", latex_text(line)) for line in _lines(entry, limit)]
    lines = [emphasised(line, entry) for line in lines]
    if entry.raised:
        lines[-1] += f"\\textsuperscript{{{latex_text(entry.raised)}}}"
    if len(lines) == 1:
        return lines[0]
    return f"\\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"
