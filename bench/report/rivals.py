"""One method's runs among the shipped reference records: which of those may join, and the outcome."""

from collections.abc import Sequence

import pandas as pd

from bench.grouping import Names, listed
from bench.report.metrics import Metric
from bench.report.selection import Query, Selection
from bench.report.suite_filter import listed_by, placings_in
from bench.report.tables.leaderboard import interval_text, leaderboard, standings_of
from bench.report.tables.table import counted, naming
from bench.report.tables.text import terminal
from bench.store.record import AXES, Record
from bench.store.selection import Results, matching_names
from bench.store.selection.staleness import split_stale
from bench.suites import Suite


def among_rivals(ours: Sequence[Record], reference: Results, suite: Suite, rivals: Names = None) -> Selection:
    """Our runs, and the reference's of the same column, effort and seeds."""
    method, effort = ours[0].method, ours[0].effort
    seeds, names = {run.seed for run in ours}, {run.key("column"): run.dataset for run in ours}
    wanted = matching_names({run.method for run in reference.records}, "method", listed(rivals)) - {method}
    others = [run for run in reference.records if run.method in wanted and run.row_order == "shuffled"]
    # A suite that lists no rival that the reference has, such as a user's ablation, gets them all.
    eligible = listed_by(suite, others, any_method=bool(rivals)) or listed_by(suite, others, any_method=True)
    current, stale = split_stale(run for run in eligible if not (run.preset or run.uses_class_names))
    joined = [
        run.model_copy(update={"dataset": names[run.key("column")]})
        for run in current
        if run.effort == effort and run.key("column") in names and run.seed in seeds
    ]
    met = {run.key("column") for run in joined}
    alone = {run.dataset: run for run in ours if run.key("column") not in met}
    notes = [f"No rival on {name}: {_why_no_rival(run, reference.records)}." for name, run in alone.items()]
    present = {run.method for run in joined}
    if joined:
        notes += naming("No record on these data:", sorted({run.method for run in current} - present))
    outdated = {run.method for run in stale if run.key("column") in names} - present
    notes += naming("The reference has only an earlier revision of", sorted(outdated))
    records = [*ours, *joined]
    return Selection(records, reference, Query(), suite, placings=placings_in(suite, records), notes=notes)


def _why_no_rival(run: Record, reference: Sequence[Record]) -> str:
    same = [other for other in reference if other.data_digest == run.data_digest]
    if not same and any(other.dataset == run.dataset for other in reference):
        return "the reference has other content or views under this name"
    if not same:
        return "the reference lacks it"
    for axis in [*(name for name in AXES if AXES[name].side == "column"), "effort"]:
        if not (same := [other for other in same if getattr(other, axis) == getattr(run, axis)]):
            return f"the reference has it only with another {axis}"
    return "the reference lacks these seeds, or these rivals"


def outcome(selection: Selection, method: str, metric: Metric | None) -> str:
    """The leaderboard with our games against each row, without another machine's costs; then our place."""
    standings = standings_of(selection, metric)
    rated = standings.lines.dropna(subset="rating").itertuples() if standings else ()
    own = [line for line in rated if line.name == method]
    if not (standings and own):
        lack = f"{method} has no place: it has no result on data where it and a rival may both be rated."
        return "\n".join([*selection.notes, lack])
    line = min(own, key=lambda line: len(line.record.overrides))
    table = selection.titled(leaderboard(selection, standings, line.row), among_others=False)
    interval = (
        "no interval from one data set" if pd.isna(line.rating_low) else f"95% interval {interval_text(line)}"
    )
    place = (
        "no place" if pd.isna(line.place) else f"place {line.place:.0f} of {standings.lines['place'].count()}"
    )
    summary = f"rating {line.rating:.0f} ({interval}), {place}, on {counted(line.datasets, 'data set')}"
    ahead = naming("Ahead of it, but without a place:", standings.unplaced_above(line.row))
    return "\n".join([terminal([table]), f"{line.method}: {summary}.", *ahead])
