"""The leaderboard: a line a method, by its rating over all data sets."""

import math
from collections.abc import Sequence

import pandas as pd

from bench.report import captions
from bench.report.footnotes import Footnotes
from bench.report.metrics import METRICS
from bench.report.rating import BASE
from bench.report.sheet import Entry, Sheet
from bench.report.standings import AMPLE_DATA_SETS, ANCHOR, Standing, Standings

HEADER = (
    "Method",
    "Place",
    "Rating",
    "95% interval",
    "Mean rank",
    "Data sets",
    "Designed on",
    "CPU time (s)",
)


def leaderboard_frame(standings: Standings) -> pd.DataFrame:
    frame = pd.DataFrame(
        {
            "method": line.row.label,
            "rating": round(line.rating, 3),
            "rating_low": round(line.low, 3),
            "rating_high": round(line.high, 3),
            "mean_rank": line.mean_rank,
            "datasets": len(line.data_sets),
            "cpu_seconds": line.cpu_seconds,
        }
        for line in standings.lines
    )
    return frame.sort_values("rating", ascending=False, kind="stable", ignore_index=True)


def leaderboard_sheet(standings: Standings, with_times: bool = True) -> Sheet:
    footnotes = Footnotes()
    shown = slice(None if with_times else -1)
    rows = [_entries(line, standings.machine, footnotes)[shown] for line in standings.rated_lines]
    anchor = ANCHOR if standings.anchor else f"the mean, for want of {ANCHOR},"
    caption = (
        f"Bradley-Terry ratings from games between the methods on {data_sets_text(standings.data_sets)}, "
        f"with {anchor} at {BASE}; a lead of 400 is odds of 10 to 1. The better mean wins a game, "
        "and a run that does not finish loses. The interval is from resampling data sets. "
        f"{captions.effort_sentence(standings.rows)}"
    )
    title = f"Leaderboard by {standings.board.metric.title}"
    notes = _notes(standings) + (_time_notes(standings) if with_times else [])
    return Sheet(title, caption, [*map(Entry, HEADER[shown])], rows, footnotes.used_in(rows), notes)


def data_sets_text(names: Sequence[str]) -> str:
    return f"{len(names)} data set{'s' * (len(names) != 1)}"


def interval_text(line: Standing) -> str:
    return "-" if math.isnan(line.low) else f"{line.low:.0f} to {line.high:.0f}"


def seconds_text(line: Standing) -> str:
    return "-" if math.isnan(line.cpu_seconds) else METRICS["fit_cpu_seconds"].text(line.cpu_seconds)


def _entries(line: Standing, usual_machine: str | None, footnotes: Footnotes) -> list[Entry]:
    def naming(sentence: str, data_sets: list[str]) -> tuple[str, ...]:
        return (footnotes.mark(f"{sentence} {', '.join(data_sets)}."),) if data_sets else ()

    def figure(value: float, form: str) -> Entry:
        return Entry("-") if math.isnan(value) else Entry(format(value, form), value=value)

    count, designed = len(line.data_sets), len(line.designed_on)
    lost = naming("Lost by a timeout, a failure or lack of memory:", line.unfinished)
    guided = naming(f"{line.row.sample.method} was designed while looking at its scores on", line.designed_on)
    elsewhere = line.machine not in (None, usual_machine)
    apart = (footnotes.mark(f"Measured on {line.machine}, so not comparable."),) if elsewhere else ()
    return [
        Entry(line.row.label),
        figure(line.place or math.nan, ".0f"),
        figure(line.rating, ".0f"),
        Entry(interval_text(line), value=line.low),
        figure(line.mean_rank, ".1f"),
        Entry(f"{count} ({len(line.unfinished)} lost)" if lost else str(count), lost, value=count),
        Entry(f"{designed} of them" if designed else "", guided, value=designed),
        Entry(seconds_text(line), apart, value=line.cpu_seconds),
    ]


def unplaced_notes(standings: Standings) -> list[str]:
    lines, notes = standings.lines, []
    if unlinked := [line.row.label for line in lines if math.isnan(line.rating)]:
        notes.append(
            f"No rating, as no chain of shared data sets leads to the others: {', '.join(unlinked)}."
        )
    if few := [line.row.label for line in standings.rated_lines if line.place is None]:
        notes.append(f"No place, with results on fewer than {standings.needed} data sets: {', '.join(few)}.")
    return notes


def _notes(standings: Standings) -> list[str]:
    lines, notes = standings.rated_lines, unplaced_notes(standings)
    if len(standings.data_sets) < AMPLE_DATA_SETS:
        notes.append(
            f"Under {AMPLE_DATA_SETS} data sets, resampling understates the doubt; one gives no interval."
        )
    if len({len(line.data_sets) for line in lines}) > 1:
        notes.append(
            "Rows differ in their data sets; a rank among fewer rivals is stretched to the whole field."
        )
    if outside := [row.label for row in standings.board.rows if not row.ranked]:
        notes.append(
            f"Not ranked, as shaped by labels, stale, or counted at its other effort: {', '.join(outside)}."
        )
    if standings.n_corrupted_left_out:
        notes.append("Corrupted runs are left out; --corrupt or their suite ranks them.")
    elif corruptions := sorted({column.sample.corruption or "" for column in standings.columns} - {""}):
        notes.append(f"Corrupted columns share the weight of their data set: {', '.join(corruptions)}.")
    return notes


def machine_notes(standings: Standings) -> list[str]:
    """For the CSV, which cannot mark a cell."""
    apart = [line.row.label for line in standings.lines if line.machine not in (None, standings.machine)]
    return [f"Timed on another machine than the rest, so not comparable: {', '.join(apart)}."] * bool(apart)


def _time_notes(standings: Standings) -> list[str]:
    timed = sorted({column.name for column in standings.timed_columns})
    where = "its data sets" if timed == standings.data_sets else f"those it has of {', '.join(timed)}"
    note = f"CPU time is a finished fit's, the median over {where}, on {standings.machine}."
    return [note] if standings.machine else []
