"""What must be said beside a figure, numbered so that a cell stays short."""

import re
from collections import defaultdict
from collections.abc import Sequence

from bench.report.board import Board, Cell, machine
from bench.report.grid import Column, Row
from bench.report.published import backbone_note, was_designed_on
from bench.report.sheet import Entry
from bench.store.record import Record

EXTENDED = "The method has no predict: held-out rows got their cluster from the shared extension rule."
DESIGNED = "The method's defaults were chosen while looking at its scores on this data set."
FILLED = "The method needs whole rows: absent views came from the shared filling, by nearest neighbours."
LONGEST = 240


class Footnotes:
    """Messages that differ only in their numbers share a footnote."""

    def __init__(self) -> None:
        self._marks: dict[str, str] = {}
        self._messages: dict[str, dict[str, str]] = defaultdict(dict)

    def mark(self, message: str, place: str = "") -> str:
        """`place` names the cell; a message given without one is never merged with another."""
        kind = re.sub(r"\d+(\.\d+)?", "#", message) if place else message
        mark = self._marks.setdefault(kind, str(len(self._marks) + 1))
        self._messages[mark].setdefault(message, place)
        return mark

    def _text(self, mark: str) -> str:
        (message, place), *others = self._messages[mark].items()
        return f"{message} (for {place}; other runs differ in the numbers)" if others else message

    def used_in(self, rows: Sequence[Sequence[Entry]]) -> dict[str, str]:
        marks = {mark for row in rows for entry in row for mark in entry.marks}
        return {mark: self._text(mark) for mark in sorted(marks, key=int)}

    def of_data(self, run: Record) -> tuple[str, ...]:
        return tuple(self.mark(note) for note in (run.data_note, backbone_note(run)) if note)

    def of_runs(self, runs: Sequence[Record], place: str) -> tuple[str, ...]:
        """Why runs have no figure, and their warnings."""
        found = [f"{run.status}: {run.reason}" for run in runs if run.status != "ok"]
        found += [f"warning: {warning}" for run in runs for warning in run.warnings]
        return tuple(sorted({self.mark(_clipped(message), place) for message in found}, key=int))

    def of_cell(self, board: Board, row: Row, column: Column) -> tuple[str, ...]:
        cell = board.cells[row, column]
        marks = {*self.of_runs(cell.runs, f"{row.label} on {column.label}")}
        return tuple(sorted(marks | set(map(self.mark, _standing_notes(board, cell))), key=int))


def _standing_notes(board: Board, cell: Cell) -> list[str]:
    if not cell.counted:
        return []
    first, notes = cell.counted[0], []
    if first.extended:
        notes.append(EXTENDED)
    if any(run.filled for run in cell.counted):
        notes.append(FILLED)
    if board.metric.kind != "cost" and was_designed_on(first):
        notes.append(DESIGNED)
    if len(board.machines) > 1:
        notes.append(f"Measured on {machine(first)}.")
        if len({machine(run) for run in cell.runs if run.status == "ok"}) > 1:
            notes.append("Seeds measured on other hardware, threads or start method are left out.")
    return notes


def _clipped(message: str) -> str:
    return message if len(message) <= LONGEST else f"{message[:LONGEST]}..."
