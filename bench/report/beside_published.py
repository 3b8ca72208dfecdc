"""Our figures beside the published ones, with what sets the two apart."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from bench.report import captions
from bench.report.board import Board
from bench.report.footnotes import Footnotes
from bench.report.grid import Column, Row
from bench.report.grid_tables import cell_entry
from bench.report.published import SCORES, Figure, figures, figures_beside
from bench.report.sheet import Entry, Sheet

NOT_REPRODUCED = "not reproduced"
UNREPRODUCED_METHODS = ("samvc",)


@dataclass(frozen=True)
class Pair:
    row: Row | None
    """None for a published method that this project lacks."""
    column: Column
    figure: Figure
    differences: list[str]

    @property
    def method(self) -> str:
        return self.row.label if self.row else self.figure.printed_as


def pairs(board: Board) -> Iterator[Pair]:
    for column in board.columns:
        found = [
            Pair(row, column, figure, figure.differences(cell.runs[0]))
            for row in board.rows
            if (cell := board.cells.get((row, column)))
            for figure in figures_beside(cell.runs[0])
        ]
        cited = {pair.figure.source for pair in found}
        found += [
            Pair(None, column, figure, [])
            for figure in figures()
            if figure.dataset == column.sample.dataset.casefold() and figure.source in cited
            if figure.method in UNREPRODUCED_METHODS
        ]
        yield from (p for p in found if board.metric.name in p.figure.percents or not p.figure.percents)


def published_sheets(boards: Sequence[Board]) -> list[Sheet]:
    found = [(board, list(pairs(board))) for board in boards if board.metric.name in SCORES]
    footnotes = Footnotes()
    return [_sheet(board, own, footnotes) for board, own in found if own]


def _sheet(board: Board, found: list[Pair], footnotes: Footnotes) -> Sheet:
    rows = []
    for pair in found:
        figure, printed = pair.figure, pair.figure.percents.get(board.metric.name)
        ours = cell_entry(board, pair.row, pair.column, footnotes) if pair.row else Entry(NOT_REPRODUCED)
        notes = [figure.note] if figure.note and printed else []
        notes += [f"Published on {' + '.join(figure.views)}."] * bool(
            figure.views and "views" in pair.differences
        )
        rows.append(
            [
                Entry(pair.column.label, footnotes.of_data(pair.column.sample)),
                Entry(pair.method),
                Entry(figure.source.short, (footnotes.mark(figure.source.description),)),
                Entry(", ".join(pair.differences) or ("none known" if pair.row else "")),
                Entry(ours.text, ours.marks, value=ours.value, runs=ours.runs),
                Entry(
                    printed or figure.note, tuple(map(footnotes.mark, notes)), value=float(printed or "nan")
                ),
            ]
        )
    caption = (
        "Ours are mean ± standard deviation (seeds), with rows shuffled and nothing picked by labels. "
        "Where the two differ in views, data or protocol, ours is no reproduction of the published figure. "
        f"{captions.effort_sentence(board.rows)}"
    )
    header = [Entry(text) for text in ("Data", "Method", "Source", "Differs in", "Ours", "Published")]
    title = f"{board.metric.title} beside published figures"
    return Sheet(title, caption, header, rows, footnotes.used_in(rows), text_columns=4)


def published_frame(boards: Sequence[Board]) -> pd.DataFrame:
    lines = []
    for board in (board for board in boards if board.metric.name in SCORES):
        for pair in pairs(board):
            cell = board.cells[pair.row, pair.column] if pair.row else None
            printed = pair.figure.percents.get(board.metric.name)
            lines.append(
                {
                    "method": pair.method,
                    "dataset": pair.column.label,
                    "metric": board.metric.name,
                    "mean": cell.mean if cell and cell.counted else None,
                    "std": cell.spread if cell else None,
                    "seeds": len(cell.counted) if cell else 0,
                    "published": round(float(printed) / 100, 6) if printed else None,
                    "differs_in": ", ".join(pair.differences) if cell else NOT_REPRODUCED,
                    "published_views": "+".join(pair.figure.views),
                    "source": pair.figure.source.description,
                    "note": pair.figure.note,
                    "runs": " ".join(run.id for run in cell.counted) if cell else "",
                }
            )
    return pd.DataFrame(lines)
