"""The table for a paper: data sets as groups of columns, metrics under them, the user's method last."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product

from bench.report import captions
from bench.report.bibtex import cite_key
from bench.report.board import Board, Cell, adjusted_p_values
from bench.report.grid import Column, Grid, Row, with_traits
from bench.report.metrics import WITHOUT_LABELS, Metric, metrics_named
from bench.report.published import read_published, was_designed_on
from bench.report.sheet import Entry, Sheet
from bench.report.statistics import LEVEL, MIN_SEEDS
from bench.report.suite_filter import is_own

BETTER, WORSE = "•", "◦"
OUTCOMES = {
    "timeout": ("OOT", "out of time"),
    "out_of_memory": ("OOM", "out of memory"),
    "failed": ("fail", "the run failed"),
    "skipped": ("n/a", "does not apply"),
    "ok": ("n/a", "does not apply"),
    "absent": ("–", "not run"),
}


def paper_boards(grid: Grid, metrics: Sequence[Metric] | None) -> list[Board]:
    """By default two metrics, with which eight data sets fit across a page."""
    labelled = [column for column in grid.columns if column.labelled]
    metrics = metrics or metrics_named(["acc", "nmi"] if labelled else WITHOUT_LABELS[:2])
    columns = labelled if labelled and all(metric.kind == "labels" for metric in metrics) else grid.columns
    return [Board(grid, metric, columns) for metric in metrics] if columns else []


@dataclass(frozen=True)
class Line:
    name: Entry
    cite_key: str | None
    ours: bool
    cells: list[Entry]
    """For each data set, each metric's mean."""
    spreads: list[str]
    """Beside each of `cells`, its standard deviation or nothing."""


@dataclass(frozen=True)
class PaperTable:
    title: str
    sentences: list[str]
    label: str
    data_sets: list[str]
    metrics: list[str]
    lines: list[Line]

    @classmethod
    def of(cls, boards: Sequence[Board], ours: str | None = None) -> "PaperTable":
        """`ours` names a built-in method to stand as the user's own."""
        first = boards[0]

        def own(row: Row) -> bool:
            return row.sample.method == ours or is_own(row.sample)

        # A suite keeps its order. Without one, a method's variants lead up to the method itself.
        rows = sorted(
            first.rows, key=lambda row: (own(row), own(row) and row.position < 0 and not row.traits)
        )
        proposed = min(
            reversed([*filter(own, rows)]), key=lambda row: len(row.sample.overrides), default=None
        )
        signs = _signs(boards, proposed)
        lines = [_line(boards, row, own(row), signs) for row in rows]
        metrics = [board.metric.title.removesuffix(" (%)") for board in boards]
        unit = " (%)" * all(board.metric.kind == "labels" for board in boards)
        return cls(
            f"Clustering results{unit}",
            _sentences(boards, proposed, signs, lines),
            f"tab:{'-'.join(board.metric.name for board in boards).replace('_', '-')}",
            [_data_name(column) for column in first.columns],
            metrics if unit else [board.metric.title for board in boards],
            lines,
        )

    def caption(self, with_spreads: bool) -> str:
        spread = with_spreads and any(any(line.spreads) for line in self.lines)
        return " ".join([f"Mean{' ± standard deviation' * spread} {self.sentences[0]}", *self.sentences[1:]])

    def sheet(self) -> Sheet:
        """For the formats that cannot group columns."""
        header = ["Method", *(f"{data} {metric}" for data in self.data_sets for metric in self.metrics)]
        rows = [[line.name, *line.cells] for line in self.lines]
        return Sheet(self.title, self.caption(with_spreads=False), [*map(Entry, header)], rows)


@cache
def _display_names() -> dict[str, dict[str, str]]:
    return read_published("display_names.toml")


def _method_name(row: Row) -> str:
    shown = row.name if is_own(row.sample) else _display_names()["methods"].get(row.name, row.name)
    return with_traits(shown, row.traits)


def _data_name(column: Column) -> str:
    return with_traits(
        _display_names()["datasets"].get(column.name, column.name), [*column.traits, *column.marks]
    )


def _signs(boards: Sequence[Board], proposed: Row | None) -> dict[Cell, str]:
    """For each cell that could be tested against the proposed method's: how that one differs, if it does."""
    signs = {}
    for board, column in product(boards, boards[0].columns):
        cells = board.contestants(column)
        if proposed in cells and proposed and board.comparable(column):
            own = cells.pop(proposed)
            for cell, p_value in adjusted_p_values(own, list(cells.values())).items():
                ahead = board.metric.sign * (own.mean - cell.mean) > 0
                signs[cell] = "" if p_value >= LEVEL else BETTER if ahead else WORSE
    return signs


def _line(boards: Sequence[Board], row: Row, ours: bool, signs: dict[Cell, str]) -> Line:
    cells, spreads = [], []
    for column in boards[0].columns:
        for board in boards:
            cell, metric = board.cells.get((row, column)), board.metric
            if cell and cell.complete:
                first, second = cell.place == 1, cell.place == 2
                cells.append(
                    Entry(metric.text(cell.mean), (), first, cell.mean, (), second, signs.get(cell, ""))
                )
                spreads.append("" if cell.spread is None else metric.text(cell.spread, like=cell.mean))
            else:
                status = "absent" if cell is None else (cell.unfinished or cell.runs)[0].status
                cells.append(Entry(OUTCOMES[status][0]))
                spreads.append("")
    runs = [run for (own, _), cell in boards[0].cells.items() if own is row for run in cell.runs]
    sign = "†" * any(map(was_designed_on, runs)) + "‡" * any(run.filled for run in runs)
    return Line(Entry(_method_name(row), sign=sign), cite_key(row.sample), ours, cells, spreads)


def _sentences(
    boards: Sequence[Board], proposed: Row | None, signs: dict[Cell, str], lines: list[Line]
) -> list[str]:
    """The first goes on from "Mean"."""
    first = boards[0]
    counts = sorted({len(cell.counted) for cell in first.cells.values() if cell.complete}) or [0]
    seeds = str(counts[0]) if len(counts) == 1 else f"{counts[0]} to {counts[-1]}"
    sentences = [
        f"over {seeds} seed{'s' * (seeds != '1')}, with nothing selected by labels.",
        captions.PLACES,
    ]
    if proposed and signs:
        name = _method_name(proposed)
        sentences.append(f"{BETTER}/{WORSE}: {name} is significantly better/worse ({captions.TEST}).")
    if proposed and len(first.rows) > 1 and counts[0] < MIN_SEEDS:
        sentences.append(f"Cells with under {MIN_SEEDS} seeds are not tested.")
    if held_out := [_data_name(column) for column in first.columns if column.sample.protocol == "held-out"]:
        sentences.append(f"Scored on held-out rows: {', '.join(held_out)}.")
    if any(row.sample.effort == "quick" for row in first.rows):
        sentences.append(captions.effort_sentence(first.rows))
    meanings = {
        "†": "designed while looking at scores on some of these data",
        "‡": "absent views were filled",
    }
    sentences += [
        f"{sign}: {text}." for sign, text in meanings.items() if any(sign in line.name.sign for line in lines)
    ]
    used = {cell.text for line in lines for cell in line.cells}
    if outcomes := [
        f"{code}: {meaning}" for code, meaning in dict(OUTCOMES.values()).items() if code in used
    ]:
        sentences.append(f"{'; '.join(outcomes)}.")
    return sentences + captions.machine_sentences(boards)
