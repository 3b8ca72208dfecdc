"""Sheets as terminal text and as Markdown."""

import math
import re
import shutil
import textwrap
from collections.abc import Iterator, Sequence

from tabulate import tabulate

from bench.report.sheet import Entry, Sheet, one_line

MARKDOWN_COLUMNS = 10


def terminal(sheets: Sequence[Sheet]) -> str:
    width = max(60, shutil.get_terminal_size((120, 24)).columns)
    parts = []
    for sheet, caption, notes in _said_once(sheets):
        rows = [[_terminal_entry(entry) for entry in row] for row in sheet.rows]
        limits = sheet.text_limits(width * 7 // 10, width - 2 * len(sheet.header))
        for row in rows:
            row[: sheet.text_columns] = map(textwrap.fill, row, limits)
        header = [_heading(entry, texts) for entry, *texts in zip(sheet.header, *rows)]
        widths = [
            2
            + max(
                len(line) + 2 * (index == 0) for index, text in enumerate(texts) for line in text.split("\n")
            )
            for texts in zip(header, *rows)
        ]
        heading = f"{sheet.title}. {caption.replace('Bold:', 'Starred:').replace('Underlined:', '^:')}"
        parts.append(textwrap.fill(one_line(heading), width))
        parts += [_block(sheet, header, rows, block, "simple") for block in sheet.blocks(widths, width)]
        notes = [note.replace("ranks and bold", "ranks and stars") for note in notes]
        parts.append(
            "\n".join(textwrap.fill(one_line(note), width, subsequent_indent="    ") for note in notes)
        )
    return "\n\n".join(filter(None, parts)) + "\n"


def markdown(sheets: Sequence[Sheet]) -> str:
    parts = []
    for sheet, caption, notes in _said_once(sheets):
        header = [_markdown_entry(entry) for entry in sheet.header]
        rows = [[_markdown_entry(entry) for entry in row] for row in sheet.rows]
        parts.append(f"**{markdown_text(sheet.title)}.** {markdown_text(caption)}".strip())
        figures = max(1, len(header) - sheet.text_columns)
        even = math.ceil(figures / math.ceil(figures / MARKDOWN_COLUMNS))
        blocks = sheet.blocks([1] * len(header), sheet.text_columns + even)
        parts += [_block(sheet, header, rows, block, "pipe") for block in blocks]
        parts.append("\n".join(f"- {markdown_text(note)}" for note in notes))
    return "\n\n".join(filter(None, parts)) + "\n"


def markdown_text(text: str) -> str:
    # An underscore between letters or digits is no emphasis, and method names are full of them.
    escaped = re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _said_once(sheets: Sequence[Sheet]) -> Iterator[tuple[Sheet, str, list[str]]]:
    """Each sheet with its caption and notes, less those that stand with an earlier one."""
    said: set[str] = set()
    caption = None
    for sheet in sheets:
        notes = [*(f"[{mark}] {text}" for mark, text in sheet.footnotes.items()), *sheet.notes]
        yield (
            sheet,
            "As above." if sheet.caption == caption else sheet.caption,
            [n for n in notes if n not in said],
        )
        said.update(notes)
        caption = sheet.caption


def _block(sheet: Sheet, header: list[str], rows: list[list[str]], columns: list[int], style: str) -> str:
    # In a terminal, marks trail the figures, which line up only when set left.
    figures = "right" if style == "pipe" else "left"
    return tabulate(
        [[row[index] for index in columns] for row in rows],
        [header[index] for index in columns],
        tablefmt=style,
        disable_numparse=True,
        colalign=["left" if index < sheet.text_columns else figures for index in columns],
    )


def _heading(entry: Entry, below: Sequence[str]) -> str:
    """Wrapped at spaces, to about the width of its column."""
    width = max([14, *(len(line) for text in below for line in text.splitlines())])
    return textwrap.fill(_terminal_entry(entry), width, break_long_words=False, break_on_hyphens=False)


def _terminal_entry(entry: Entry) -> str:
    marks = f" [{','.join(entry.marks)}]" if entry.marks else ""
    signs = "*" * entry.bold + "^" * entry.underlined + entry.sign
    return f"{one_line(entry.text)}{f' {signs}' if signs else ''}{marks}"


def _markdown_entry(entry: Entry) -> str:
    text = markdown_text(entry.text)
    # GitHub drops <u>, but underlines <ins>.
    text = f"**{text}**" if entry.bold else f"<ins>{text}</ins>" if entry.underlined else text
    return f"{text} <sup>{entry.raised}</sup>" if entry.raised else text
