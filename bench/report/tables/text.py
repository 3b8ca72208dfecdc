"""Tables as terminal text and as Markdown."""

import re
import shutil
import textwrap
from collections.abc import Iterator, Sequence

from tabulate import tabulate

from bench.report.tables.table import Entry, Table, one_line

MARKDOWN_COLUMNS = 12


def terminal(tables: Sequence[Table]) -> str:
    width = max(60, shutil.get_terminal_size((120, 24)).columns)
    paragraphs = []
    for table, caption, notes in _said_once(tables):
        heading = f"{table.title}. {caption.replace('Bold:', 'Starred:').replace('Underlined:', '^:')}"
        paragraphs += [textwrap.fill(one_line(heading), width), *_terminal_parts(table, width)]
        paragraphs.append(
            "\n".join(textwrap.fill(one_line(n), width, subsequent_indent="    ") for n in notes)
        )
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _terminal_parts(table: Table, width: int) -> list[str]:
    rows = [[_terminal_entry(table, entry) for entry in row] for row in table.rows]
    limits = table.text_limits(width * 7 // 10, width - 6 * len(table.header))
    for row in rows:
        row[: table.text_columns] = [textwrap.fill(text, limit + 4) for text, limit in zip(row, limits)]
    header, widths = [], []
    for entry, *texts in zip(table.header, *rows):
        below = max((len(line) for text in texts for line in text.split("\n")), default=0)
        text = _terminal_entry(table, entry)
        lines = textwrap.wrap(text, max(14, below), break_long_words=False, break_on_hyphens=False)
        header.append("\n".join(lines))
        widths.append(2 + max([below, *(len(line) + 2 for line in lines)]))
    # Marks trail the figures, which line up only when set left.
    return _parts(table, header, rows, table.parts(widths, width), "simple", "left")


def markdown(tables: Sequence[Table]) -> str:
    paragraphs = []
    for table, caption, notes in _said_once(tables):
        header, *rows = ([_markdown_entry(table, e) for e in row] for row in (table.header, *table.rows))
        paragraphs.append(f"**{_markdown_text(table.title)}.** {_markdown_text(caption)}".strip())
        paragraphs += _parts(
            table, header, rows, table.parts([1] * len(header), MARKDOWN_COLUMNS), "pipe", "right"
        )
        paragraphs.append("\n".join(f"- {_markdown_text(note)}" for note in notes))
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _markdown_text(text: str) -> str:
    # An underscore between letters or digits is no emphasis, and method names are full of them.
    escaped = re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _said_once(tables: Sequence[Table]) -> Iterator[tuple[Table, str, list[str]]]:
    """Each table with its caption and notes, less the notes that stand with an earlier one."""
    said: set[str] = set()
    for before, table in zip([None, *tables], tables):
        notes = [f"[{mark}] {text}" for mark, text in table.footnotes.items()]
        notes += [note for note in table.notes if note not in said]
        yield (
            table,
            "As above." if before and table.rows and before.caption == table.caption else table.caption,
            notes,
        )
        said.update(table.notes)


def _parts(
    table: Table, header: list[str], rows: list[list[str]], parts: list[list[int]], style: str, figures: str
) -> list[str]:
    return [
        tabulate(
            [[row[at] for at in part] for row in rows],
            [header[at] for at in part],
            tablefmt=style,
            disable_numparse=True,
            colalign=["left" if at < table.text_columns else figures for at in part],
        )
        for part in parts
        if rows
    ]


def _terminal_entry(table: Table, entry: Entry) -> str:
    signs, marks = entry.emphasised("", "%s*", "%s^") + entry.sign, table.marks(entry)
    return one_line(f"{entry.group} {entry.text} {signs} {f'[{marks}]' if marks else ''}")


def _markdown_entry(table: Table, entry: Entry) -> str:
    # GitHub drops <u>, but underlines <ins>.
    text = entry.emphasised(_markdown_text(f"{entry.group} {entry.text}"), "**%s**", "<ins>%s</ins>")
    raised = entry.sign + table.marks(entry)
    return f"{text} <sup>{raised}</sup>" if raised else text
