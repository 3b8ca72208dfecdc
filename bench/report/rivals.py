"""One method's runs among the shipped reference records: which of those may join, and the outcome."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bench.report.grid import Grid, Row, grouped
from bench.report.leaderboard import data_sets_text, interval_text, leaderboard_sheet
from bench.report.metrics import Metric
from bench.report.selection import Selection
from bench.report.sheet import Entry, Sheet
from bench.report.standings import Standings
from bench.report.suite_filter import listed_by, placings_in
from bench.store.record import AXES, Record
from bench.store.selection.staleness import split_stale
from bench.suites import Suite


def among_rivals(ours: Sequence[Record], reference: Sequence[Record], suite: Suite) -> Selection:
    """Our runs, and the reference's on the same content, scaling, protocol, corruption, k and seeds."""
    method, effort = ours[0].method, ours[0].effort
    seeds = {run.seed for run in ours}
    names = {run.key("column"): run.dataset for run in ours}
    others = [run for run in reference if run.method != method and run.row_order == "shuffled"]
    # A suite that lists no rival that the reference has, such as a user's ablation, gets them all.
    listed = listed_by(suite, others) or listed_by(suite.model_copy(update={"methods": []}), others)
    current, stale = split_stale(run for run in listed if not (run.preset or run.uses_class_names))
    candidates = [run for run in current if run.effort == effort]
    joined, short = [], []
    same_data = (run for run in candidates if run.key("column") in names and run.seed in seeds)
    for runs in Grid.of(same_data).runs.values():
        # One seed that did not finish stands for its cell, and the others were never run.
        if {run.seed for run in runs} == seeds or any(run.status != "ok" for run in runs):
            joined += [run.model_copy(update={"dataset": names[run.key("column")]}) for run in runs]
        else:
            short += runs
    records = [*ours, *joined]
    selection = Selection(records, placings=placings_in(suite, records), corruptions_asked=True)
    notes = _missing(selection.grid, method, reference, candidates, short)
    if outdated := {run.method for run in stale} - {run.method for run in current}:
        notes.append(f"The reference has only an earlier revision of {', '.join(sorted(outdated))}.")
    return replace(selection, notes=tuple(notes))


def _missing(
    grid: Grid,
    method: str,
    reference: Sequence[Record],
    candidates: Sequence[Record],
    short: Sequence[Record],
) -> list[str]:
    notes = []
    met = {column for row, column in grid.runs if row.sample.method != method}
    for column in (column for column in grid.columns if column not in met):
        notes.append(f"No rival on {column.label}: {_why_no_rival(column.sample, reference)}.")
    if short:
        most = max(run.seed for run in short) + 1
        lacking = ", ".join(sorted({run.method for run in short}))
        notes.append(f"Left out for missing seeds: cells of {lacking}. Try --seeds {most}.")
    gaps = {
        row.label: [c.label for c in grid.columns if c in met and (row, c) not in grid.runs]
        for row in grid.rows
    }
    for labels in grouped((label for label in gaps if gaps[label]), lambda label: tuple(gaps[label])):
        notes.append(f"Missing for {', '.join(labels)}: {', '.join(gaps[labels[0]])}.")
    named = {run.method for run in [*grid.records, *short]}
    if met and (absent := {run.method for run in candidates} - named):
        notes.append(f"Missing on all these data: {', '.join(sorted(absent))}.")
    return notes


def _why_no_rival(run: Record, reference: Sequence[Record]) -> str:
    same = [other for other in reference if other.data_digest == run.data_digest]
    if not same:
        named = any(other.dataset == run.dataset for other in reference)
        return (
            "the reference has other content or views under this name" if named else "the reference lacks it"
        )
    for axis in [*(name for name in AXES if AXES[name].side == "column"), "effort"]:
        if not (same := [other for other in same if getattr(other, axis) == getattr(run, axis)]):
            return f"the reference has it only with another {axis}"
    return "the reference lacks these seeds, or these rivals"


@dataclass(frozen=True)
class Comparison:
    selection: Selection
    method: str
    metric: Metric | None = None

    @cached_property
    def standings(self) -> Standings:
        return Standings.of(self.selection.grid, self.metric, with_corrupted=True)

    @cached_property
    def row(self) -> Row | None:
        """Of a method with variants, the one nearest its defaults. None if it has no result to rank."""
        own = [row for row in self.standings.rows if row.sample.method == self.method]
        return min(own, key=lambda row: len(row.sample.overrides), default=None)

    @property
    def has_rivals(self) -> bool:
        row = self.row
        rivals = [other for other in self.standings.rows if other.sample.method != self.method]
        return row is not None and any(sum(self.standings.tally(row, rival)) for rival in rivals)

    def summary(self) -> str:
        (line,) = (line for line in self.standings.lines if line.row is self.row)
        placed = sum(other.place is not None for other in self.standings.lines)
        rating = f"rating {line.rating:.0f}"
        interval = (
            "no interval from one data set" if math.isnan(line.low) else f"95% interval {interval_text(line)}"
        )
        place = f"place {line.place} of {placed}" if line.place else "no place"
        return f"{line.row.label}: {rating} ({interval}), {place}, on {data_sets_text(line.data_sets)}."

    def sheet(self) -> Sheet:
        """The leaderboard with our games against each row, and without another machine's times."""
        assert self.row
        board = leaderboard_sheet(self.standings, with_times=False)
        rows = []
        for line, entries in zip(self.standings.rated_lines, board.rows):
            tally = " / ".join(map(str, self.standings.tally(self.row, line.row)))
            rows.append([*entries, Entry("-" if line.row is self.row else tally)])
        return replace(
            board,
            caption=f"{board.caption} W / T / L: wins, ties and losses of {self.row.label} against each row.",
            header=[*board.header, Entry("W / T / L")],
            rows=rows,
            notes=[*board.notes, *self.selection.notes],
        )
