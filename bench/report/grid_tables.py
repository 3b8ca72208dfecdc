"""The ordinary table: methods down, data sets across."""

from collections.abc import Sequence
from dataclasses import replace

from bench.report import captions
from bench.report.board import Board, Cell
from bench.report.footnotes import Footnotes
from bench.report.grid import Column, Grid, Row, grouped
from bench.report.metrics import METRICS, WITHOUT_LABELS, Metric
from bench.report.sheet import Entry, Sheet

MOST_COLUMNS_OF_A_LONE_METHOD = 6
SUMMARY = [Entry("Mean"), Entry("Mean rank")]


def boards_of(grid: Grid, metrics: Sequence[Metric] | None) -> list[Board]:
    """With no metric named: ACC where there are labels, label-free scores and costs where there are none."""
    if metrics is not None:
        return [Board(grid, metric) for metric in metrics] if grid.columns else []
    labelled = [column for column in grid.columns if column.labelled]
    others = [column for column in grid.columns if not column.labelled]
    wanted = [("acc", labelled), *((name, others) for name in WITHOUT_LABELS)]
    return [Board(grid, METRICS[name], columns) for name, columns in wanted if columns]


def grid_sheets(boards: Sequence[Board]) -> list[Sheet]:
    """A table a metric, but one for all the metrics of a lone data set, or of a lone method on many."""
    if boards and all(_lone_method(board) and board.columns == boards[0].columns for board in boards):
        return [_by_data_set(boards)]
    groups = grouped(boards, lambda board: board.columns[0] if len(board.columns) == 1 else board)
    footnotes = Footnotes()
    bodies = [_body(group, footnotes) for group in groups]
    return [_sheet(group, body, footnotes) for group, body in zip(groups, bodies)]


def summary_first(sheet: Sheet) -> Sheet:
    """For a table that scrolls sideways, and would hide its last columns."""
    count = len(SUMMARY)
    if sheet.header[-count:] != SUMMARY:
        return sheet
    header, *rows = ([line[0], *line[-count:], *line[1:-count]] for line in [sheet.header, *sheet.rows])
    return replace(sheet, header=header, rows=rows)


def _lone_method(board: Board) -> bool:
    return len(board.rows) == 1 and len(board.columns) > MOST_COLUMNS_OF_A_LONE_METHOD


def _by_data_set(boards: Sequence[Board]) -> Sheet:
    footnotes, (row,) = Footnotes(), boards[0].rows
    body = [
        [
            Entry(column.label, footnotes.of_data(column.sample)),
            *(cell_entry(board, row, column, footnotes) for board in boards),
        ]
        for column in boards[0].columns
    ]
    header = [Entry("Data"), *(Entry(board.metric.title) for board in boards)]
    return replace(_sheet(boards, [header, *body], footnotes), title=row.label)


def figure_text(cell: Cell, metric: Metric) -> str:
    spread = "" if cell.spread is None else f" ± {metric.text(cell.spread, like=cell.mean)}"
    count = len(cell.counted) if cell.complete else f"{len(cell.counted)} of {len(cell.runs)}"
    return f"{metric.text(cell.mean)}{spread} ({count})"


def cell_entry(board: Board, row: Row, column: Column, footnotes: Footnotes) -> Entry:
    cell = board.cells.get((row, column))
    if cell is None:
        return Entry("not run")
    marks, ids = footnotes.of_cell(board, row, column), tuple(run.id for run in cell.counted or cell.runs)
    if cell.counted:
        alert = " !" if any(run.warnings for run in cell.counted) else ""
        sign = captions.NOT_WORSE if cell.best and cell.place != 1 else ""
        text = figure_text(cell, board.metric) + alert
        return Entry(text, marks, cell.place == 1, cell.mean, ids, cell.place == 2, sign)
    statuses = ", ".join(sorted({run.status.replace("_", " ") for run in cell.unfinished}))
    lacking = "no labels" if board.metric.kind == "labels" and not column.labelled else "n/a"
    return Entry(statuses or lacking, marks, runs=ids)


def _body(boards: Sequence[Board], footnotes: Footnotes) -> list[list[Entry]]:
    """The header and the rows."""
    first = boards[0]
    places = [(board, column) for board in boards for column in board.columns]
    header = [Entry("Method")]
    for board, column in places:
        header.append(
            Entry(board.metric.title if len(boards) > 1 else column.label, footnotes.of_data(column.sample))
        )
    rows = _best_first(first)
    body = [[Entry(row.label), *(cell_entry(b, row, c, footnotes) for b, c in places)] for row in rows]
    if first.ranks:
        header += SUMMARY
        means = dict(zip(first.ranked_rows, first.means.mean(axis=0).tolist()))
        for row, entries in zip(rows, body):
            if row in means:
                rank = first.mean_ranks[row]
                entries.append(Entry(first.metric.text(means[row]), value=means[row]))
                entries.append(Entry(f"{rank:.2f}", value=rank))
            else:
                entries += [Entry("-"), Entry("-")]
    return [header, *body]


def _best_first(board: Board) -> list[Row]:
    """In a suite's order; then by mean rank, or by the figure of a lone column; then by name."""
    places = board.mean_ranks
    if len(board.columns) == 1 and board.comparable(board.columns[0]):
        places = {row: -board.metric.sign * c.mean for row, c in board.contestants(board.columns[0]).items()}
    return sorted(board.rows, key=lambda row: (row.position, row not in places, places.get(row, 0)))


def _sheet(boards: Sequence[Board], body: list[list[Entry]], footnotes: Footnotes) -> Sheet:
    first = boards[0]
    notes = [*captions.row_notes(first), captions.scaling_note(first.columns)]
    if first.ranks:
        notes.append(captions.rank_note(first))
    title = first.columns[0].label if len(boards) > 1 else first.metric.title
    return Sheet(title, captions.caption(boards), body[0], body[1:], footnotes.used_in(body), notes)
