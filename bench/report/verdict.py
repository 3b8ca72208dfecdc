"""In a few sentences: which method is best, how sure that is, and at what cost."""

import math
from dataclasses import dataclass

from bench.report import captions
from bench.report.board import Board
from bench.report.grid import Column
from bench.report.grid_tables import figure_text
from bench.report.leaderboard import interval_text, seconds_text
from bench.report.rating import RESAMPLES
from bench.report.standings import AMPLE_DATA_SETS, Standing, Standings
from bench.report.statistics import MIN_SEEDS


@dataclass(frozen=True)
class Finding:
    question: str
    answer: str
    detail: str


def verdict(standings: Standings) -> list[Finding]:
    """Empty where there is nothing to compare, or no labels to judge by."""
    placed = [line for line in standings.lines if line.place] if standings.rows else []
    if len(placed) < 2 or standings.board.metric.kind != "labels":
        return []
    first, second = placed[:2]
    cost = _cost(placed)
    if len(standings.data_sets) > 1:
        return [_best(standings, placed), _sureness(standings, first, second), *cost]
    return (
        [*_on_one_column(standings.board, standings.columns[0]), *cost] if len(standings.columns) == 1 else []
    )


def _best(standings: Standings, placed: list[Standing]) -> Finding:
    first = placed[0]
    detail = (
        f"Rated {first.rating:.0f} (95% interval {interval_text(first)}) by {standings.board.metric.title} "
        f"on {len(first.data_sets)} data sets, among {len(placed)} placed methods."
    )
    if first.designed_on:
        detail += (
            f" It was designed while looking at {len(first.designed_on)} of these sets, which favours it."
        )
    return Finding("Best", ", ".join(line.row.label for line in placed if line.place == 1), detail)


def _sureness(standings: Standings, first: Standing, second: Standing) -> Finding:
    wins, ties, losses = standings.tally(first.row, second.row)
    detail = (
        f"Against the next, {second.row.label} ({second.rating:.0f}), it wins {wins}, ties {ties} and loses "
        f"{losses}."
    )
    if above := [line.row.label for line in standings.lines if line.rating > first.rating + 1]:
        detail += f" Rated higher, but on too few data sets for a place: {', '.join(above)}."
    if len(first.data_sets) < AMPLE_DATA_SETS:
        return Finding("How sure", f"Not very: only {len(first.data_sets)} data sets", detail)
    share = math.floor(100 * standings.share_first(first.row))
    return Finding(
        "How sure",
        f"First in {share}% of resamples",
        f"Data sets were drawn anew {RESAMPLES} times. {detail}",
    )


def _on_one_column(board: Board, column: Column) -> list[Finding]:
    cells = board.contestants(column)
    if not (best := [row for row, cell in cells.items() if cell.place == 1]):
        return []
    score = figure_text(cells[best[0]], board.metric)
    figure = f"{board.metric.title} {score} on {column.label}, among {len(cells)} methods."
    close = [row.label for row, cell in cells.items() if cell.best and cell.place != 1]
    if any(cell.untested for cell in cells.values()):
        answer, detail = "Not tested against all", f"The test needs {MIN_SEEDS} seeds of each method."
    else:
        answer = f"{len(close)} may be as good" if close else "Ahead of the rest"
        detail = f"On this data set alone ({captions.TEST})."
    if close:
        detail += f" Not shown to be worse: {', '.join(close)}."
    return [
        Finding("Best", ", ".join(row.label for row in best), figure),
        Finding("How sure", answer, detail),
    ]


def _cost(placed: list[Standing]) -> list[Finding]:
    first = placed[0]
    if math.isnan(first.cpu_seconds):
        return []
    detail = f"Median CPU time on {first.machine}."
    alike = [line for line in placed if line.machine == first.machine]
    if cheaper := [line for line in alike if line.cpu_seconds < first.cpu_seconds]:
        rival = cheaper[0]
        detail += f" The best cheaper method there is {rival.row.label}: "
        detail += f"place {rival.place}, {seconds_text(rival)} s."
    return [Finding("At what cost", f"{seconds_text(first)} s a fit", detail)]
