"""The ordinary table: methods down, data sets across."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import pandas as pd

from bench.report.cells import cells_of, common_ground, mean_on, ranks_of, usual_machine, with_best
from bench.report.metrics import METRICS, WITHOUT_LABELS, Metric
from bench.report.runs import firsts
from bench.report.selection import Selection
from bench.report.snapshots import selection_sentence
from bench.report.statistics import friedman, half_interval
from bench.report.tables import remarks
from bench.report.tables.table import Entry, Table, counted, naming, number
from bench.store.record import settings_text

NOT_WORSE = "†"


def grid_tables(selection: Selection, metrics: Sequence[Metric] | None) -> list[Table]:
    """By default ACC where there are labels, and label-free scores and costs where there are none."""
    runs = selection.runs
    if metrics:
        return _tables(selection, runs, metrics)
    return [
        *_tables(selection, runs[runs["labelled"]], [METRICS["acc"]]),
        *_tables(selection, runs[~runs["labelled"]], [METRICS[name] for name in WITHOUT_LABELS]),
    ]


def _tables(selection: Selection, runs: pd.DataFrame, metrics: Sequence[Metric]) -> list[Table]:
    """A table a metric, but one for all the metrics of a lone data set."""
    groups = [metrics] if runs["column"].nunique() == 1 else [[metric] for metric in metrics]
    return [grid_table(selection, runs, group) for group in groups if len(runs)]


def grid_table(selection: Selection, runs: pd.DataFrame, metrics: Sequence[Metric]) -> Table:
    boards = {metric: with_best(cells_of(runs, metric), metric) for metric in metrics}
    entries = {
        key: entry for metric, cells in boards.items() for key, entry in _entries(cells, metric).items()
    }
    rows, columns, notes = firsts(runs, "row"), firsts(runs, "column"), _notes(runs, metrics[0])
    frame = pd.concat([cell_frame(cells, metric) for metric, cells in boards.items()], ignore_index=True)
    caption = _caption(selection, runs, boards)
    several, places = len(metrics) > 1, list(product(metrics, columns.itertuples()))
    header = [
        Entry("Method"),
        *(remarks.data_entry(runs, c.column, m.title if several else None) for m, c in places),
    ]
    lines = {}
    for row in rows.itertuples():
        absent = partial(Entry, "not run", method=row.method)
        found = [entries.get((row.row, c.column, m)) or absent(dataset=c.dataset) for m, c in places]
        lines[row.row] = [remarks.method_entry(row), *found]
    first, cells = metrics[0], boards[metrics[0]]
    ground, ranks = common_ground(cells)[0], ranks_of(cells)
    order = rows.assign(rank=ranks.mean(), behind=-first.sign * mean_on(cells, ground))
    if len(ranks):
        header += [Entry("Mean"), Entry("Mean rank")]
        notes.append(_rank_note(columns, ground, ranks))
        for row in order.itertuples():
            lines[row.row] += [
                Entry(first.text(-first.sign * row.behind), -row.behind),
                number(row.rank, ".2f", -1),
            ]
    order = order.sort_values(["position", "competes", "rank", "behind"], ascending=[True, False, True, True])
    title = columns["dataset"].iloc[0] if several else first.title
    return Table(title, caption, header, [lines[row] for row in order.index], notes, frame)


def _entries(cells: pd.DataFrame, metric: Metric) -> dict[tuple[int, int, Metric], Entry]:
    usual = usual_machine(cells) if metric.kind == "cost" else None
    return {
        (cell.row, cell.column, metric): replace(
            remarks.cell_entry(cell, metric, usual),
            place=cell.place,
            sign=NOT_WORSE if cell.best and cell.place != 1 else "",
        )
        for cell in cells.itertuples()
    }


def _caption(selection: Selection, runs: pd.DataFrame, boards: dict[Metric, pd.DataFrame]) -> str:
    sentences = [
        "Mean ± standard deviation (seeds).",
        selection_sentence(selection.query.select, runs["record"]),
        remarks.protocol_sentence(runs),
        remarks.effort_sentence(runs["record"]),
    ]
    if any(cells["place"].notna().any() for cells in boards.values()):
        sentences.append(remarks.PLACES)
    if any(cells["p_value"].notna().any() for cells in boards.values()):
        sentences.append(f"{NOT_WORSE}: near the best, and not shown to be worse ({remarks.SEED_TEST}).")
    return " ".join([*sentences, *remarks.machine_sentences(boards)])


def _notes(runs: pd.DataFrame, metric: Metric) -> list[str]:
    rows, notes = firsts(runs, "row"), remarks.tuning_notes(runs, metric)
    if any(run.uses_class_names for run in rows["record"]):
        notes.append("Rows that use class names are references, and are not ranked.")
    spare = rows.loc[rows["competes"] & ~rows["ranked"], "method"]
    notes += naming("Outside ranks, since a method counts at one effort only:", spare)
    for label, own in runs[[bool(run.preset) for run in runs["record"]]].groupby("method"):
        used = firsts(own, "column").itertuples()
        values = "; ".join(
            f"{run.dataset}: {settings_text(run.record.overrides) or 'defaults'}" for run in used
        )
        notes.append(f"{label} is not ranked. Its settings are, on {values}.")
    columns = firsts(runs, "column").drop_duplicates("clean_dataset")
    rules = columns["record"].map(lambda run: " and ".join(sorted(set(run.scaling))))
    by_rule = [f"{rule} for {', '.join(own)}" for rule, own in columns["clean_dataset"].groupby(rules)]
    return [*notes, f"Scaling: {'; '.join(by_rule) if len(by_rule) > 1 else rules.iloc[0]}."]


def _rank_note(columns: pd.DataFrame, ground: Sequence[int], ranks: pd.DataFrame) -> str:
    n_sets, n_rows = ranks.shape
    note = f"Ranks are of the {n_rows} rows that are rated and complete on {counted(len(ground), 'column')}"
    left_out, used = columns.drop(index=ground)["dataset"], columns.loc[ground, "dataset"]
    if len(left_out):
        note += f" (all but {', '.join(left_out)})" if len(left_out) <= len(used) else f" ({', '.join(used)})"
    if n_sets < len(ground):
        note += f", which count as {counted(n_sets, 'data set')}"
    p_value = friedman(ranks)
    return f"{note}." if pd.isna(p_value) else f"{note}. Friedman's test: p = {p_value:.2g}."


def cell_frame(cells: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    half, ranks = half_interval(cells["std"], cells["seeds"]), ranks_of(cells)
    figures = (
        cells[["plain_method", "plain_dataset"]]
        .set_axis(["method", "dataset"], axis=1)
        .assign(
            metric=metric.name,
            mean=cells["mean"],
            std=cells["std"],
            seeds=cells["seeds"],
            seeds_tried=cells["records"].map(len),
            ci_low=cells["mean"] - half,
            ci_high=cells["mean"] + half,
            best=cells["best"],
            p_value=cells["p_value"],
            mean_rank=cells["row"].map(ranks.mean()),
        )
    )
    return figures.join(pd.DataFrame(map(_conditions, cells.itertuples()), cells.index))


def _conditions(cell: Any) -> dict[str, Any]:
    first = cell.record
    return {
        "status": "; ".join(sorted({run.status for run in cell.records})),
        "reason": "; ".join(sorted({run.reason or "" for run in cell.records if run.status != "ok"})),
        "warnings": "; ".join(sorted({warning for run in cell.records for warning in run.all_warnings})),
        "data_warnings": "; ".join(remarks.data_warnings(cell.records)),
        **{
            name: getattr(first, name)
            for name in ("protocol", "effort", "preset", "corruption", "n_clusters")
        },
        "overrides": settings_text(first.overrides),
        "views": "+".join(first.views),
        "scaling": "+".join(first.scaling),
        **{
            name: getattr(first, name)
            for name in ("majority_floor", "extended", "uses_class_names", "data_note")
        },
        "filled": any(run.filled for run in cell.records),
        "designed_on": cell.designed_on,
        "stale": cell.stale,
        "machine": cell.machine if cell.seeds else "",
        "runs": cell.ids,
    }
