"""The leaderboard: a line a method, by its rating over the data sets of one track."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from bench.errors import InputError
from bench.report.metrics import METRICS, Metric, time_metric, usual_metric
from bench.report.published import design_note
from bench.report.rating import BASE
from bench.report.runs import firsts
from bench.report.selection import Selection
from bench.report.snapshots import selection_sentence
from bench.report.standings import COSTS, Standings
from bench.report.statistics import MIN_DATA_SETS
from bench.report.tables import remarks
from bench.report.tables.table import Entry, Table, counted, naming, number

MOST_NAMED = 5
_BESIDE = {"label_free": "Label-free", "oracle": "Oracle"}
_FRAME = ("rating", "rating_low", "rating_high", "mean_rank", "datasets", *COSTS, "machine", "place", "mean")
_GAMES = ("wins", "ties", "losses", "p_value")


def standings_of(selection: Selection, metric: Metric | None = None) -> Standings | None:
    """By default in ACC or, without labels, in neighbour agreement. None if there is nothing to rank."""
    if selection.query.select == "oracle":
        raise InputError(
            "the oracle is picked by labels, so it is never ranked. The ordinary leaderboard has its mean "
            "beside the final one, and the grid has each cell"
        )
    runs = selection.asked_runs[selection.asked_runs["ranked"]]
    metric = metric or usual_metric(runs["labelled"].any())
    runs = runs[runs["labelled"]] if metric.kind == "labels" else runs
    has_results = any(run.status != "ok" or metric.of(run) is not None for run in runs["record"])
    return Standings(runs, metric) if has_results else None


def leaderboard_tables(selection: Selection, metrics: Sequence[Metric] | None) -> list[Table]:
    standings = standings_of(selection, metrics[0] if metrics else None)
    return [leaderboard(selection, standings)] if standings else []


def leaderboard(selection: Selection, standings: Standings, ours: int | None = None) -> Table:
    """Each row is tested against the first; or against the row `ours`, and then costs are left out."""
    lines, metric = standings.lines, standings.metric
    focus = next(iter(lines["place"].dropna().index), None) if ours is None else ours
    lines = lines.join(standings.against(focus)) if focus is not None else lines
    beside = [name for name in _BESIDE if name in lines and selection.query.select == "final"]
    costs = [] if ours is not None else [time_metric(standings.runs["record"]), METRICS["peak_memory_mb"]]
    header = ["Method", "Place", "Rating", "95% interval", "Mean rank", "Data sets", f"Mean {metric.short}"]
    header += [*(_BESIDE[name] for name in beside), *(["W / T / L", "p"] if focus is not None else [])]
    header += [cost.title for cost in costs]
    usual = next(iter(lines["machine"].mode()), None)
    rows = []
    for line in lines.itertuples():
        row = _entries(line, standings, beside)
        if focus is not None:
            tally = "-" if line.row == focus or not line.wins + line.ties + line.losses else None
            row.append(
                Entry(
                    tally or f"{line.wins:.0f} / {line.ties:.0f} / {line.losses:.0f}", line.losses - line.wins
                )
            )
            row.append(number(line.p_value, ".2g"))
        apart = [f"Measured on {line.machine}, so not comparable."] if line.machine != usual else []
        for cost in costs:
            value = getattr(line, cost.name)
            row.append(Entry(cost.text(value), -value, notes=apart if pd.notna(value) else ()))
        rows.append(row)
    notes = _notes(selection, standings)
    if costs and usual:
        notes.append(f"Costs are medians over the data sets that all placed rows finished, on {usual}.")
    frame = lines.reindex(columns=["plain_method", *_FRAME, *_BESIDE, *_GAMES])
    frame = frame.rename(columns={"plain_method": "method", "fit_cpu_seconds": "cpu_seconds"})
    frame = frame.assign(track=selection.name or None).reset_index(drop=True)
    caption = _caption(selection, standings, focus, bool(beside))
    return Table(f"Leaderboard by {metric.title}", caption, [*map(Entry, header)], rows, notes, frame)


def interval_text(line: Any) -> str:
    return "-" if pd.isna(line.rating_low) else f"{line.rating_low:.0f} to {line.rating_high:.0f}"


def _entries(line: Any, standings: Standings, beside: Sequence[str]) -> list[Entry]:
    metric, total = standings.metric, standings.n_data_sets
    designed = naming(f"{line.method} is not rated on the data that guided its design:", line.exempt)
    designed = [f"{text} {design_note(line.name)}".strip() for text in designed]
    lost = naming("Lost by a timeout, a failure or lack of memory:", line.unfinished)
    names = line.lacking if len(line.lacking) <= MOST_NAMED else [f"{len(line.lacking)} columns"]
    lacking = naming("No place, for want of a result on", names) or [
        "No place: rated on under half the data sets."
    ]
    partly = [f"Over {line.finished} of the {total} data sets."] if 0 < line.finished < total else []
    means = [getattr(line, name) for name in ("mean", *beside)]
    return [
        Entry(line.method, method=line.method),
        Entry("-", alerts=lacking)
        if pd.isna(line.place) and pd.notna(line.rating)
        else number(line.place, ".0f", -1),
        number(line.rating, ".0f"),
        Entry(interval_text(line), line.rating_low),
        number(line.mean_rank, ".1f", -1),
        Entry(str(line.datasets), line.datasets, notes=[*designed, *lost]),
        *(
            Entry(metric.text(mean), metric.sign * mean, alerts=partly if pd.notna(mean) else ())
            for mean in means
        ),
    ]


def _caption(selection: Selection, standings: Standings, focus: int | None, beside: bool) -> str:
    anchor = "the mean" if standings.anchor is None else standings.rows.at[standings.anchor, "method"]
    sentences = [
        f"Bradley-Terry ratings from games on {counted(standings.n_data_sets, 'data set')}, "
        f"with {anchor} at {BASE}; a lead of 400 is odds of 10 to 1. The better mean wins a game, and a run "
        "that does not finish loses. The interval is from resampling data sets.",
        selection_sentence(selection.query.select, standings.runs["record"]),
        remarks.effort_sentence(standings.runs["record"]),
    ]
    if focus is not None:
        sentences.append(
            f"W / T / L: the wins, ties and losses of {standings.rows.at[focus, 'method']} against the row. "
            f"p: Wilcoxon's signed-rank test of that pair over {MIN_DATA_SETS} data sets or more."
        )
    if beside:
        sentences.append(
            "Label-free: the mean at each run's best snapshot by neighbour agreement. "
            "Oracle: at its best by ACC, as many papers report; labels picked it, and it is never ranked."
        )
    return " ".join(sentences)


def _notes(selection: Selection, standings: Standings) -> list[str]:
    lines, asked = standings.lines, selection.asked_runs
    unrated = lines[
        lines["rating"].isna() & (lines["exempt"].map(len) < len(standings.columns["clean_dataset"].unique()))
    ]
    notes = naming("No rating, for want of games that lead to the others:", unrated["method"])
    notes += naming(
        "Not ranked, as shaped by labels, stale, or counted at its other effort:",
        asked.loc[~asked["ranked"], "method"],
    )
    notes += remarks.tuning_notes(standings.runs, standings.metric)
    columns = firsts(standings.runs, "column")
    notes += naming("No game was played on", columns.drop(index=standings.columns.index)["dataset"])
    for column in standings.columns.itertuples():
        warnings = remarks.data_warnings(
            standings.runs.loc[standings.runs["column"] == column.column, "record"]
        )
        notes += [f"Warning about {column.clean_dataset}: {warning}" for warning in warnings]
    if standings.n_data_sets < MIN_DATA_SETS:
        notes.append(
            f"Under {MIN_DATA_SETS} data sets, resampling understates the doubt; one gives no interval."
        )
    if standings.n_data_sets < len(standings.columns):
        notes.append("The columns and copies of one data set share one game.")
    if len(asked) < len(selection.runs):
        notes.append("Corrupted runs are left out; --corrupt or their suite ranks them.")
    return list(dict.fromkeys(notes))
