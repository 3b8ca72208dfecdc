"""Our figures beside the published ones, and how faithful each method is."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from bench.report.cells import cells_of
from bench.report.metrics import METRICS, Metric
from bench.report.published import SCORES, Figure, figures, figures_beside
from bench.report.selection import Selection
from bench.report.snapshots import selection_sentence
from bench.report.tables import remarks
from bench.report.tables.table import Entry, Table
from methods.catalogue import catalogue
from methods.info import Info


def _pairs(runs: pd.DataFrame, metric: Metric) -> Iterator[tuple[Any, Figure]]:
    cells = cells_of(runs, metric).sort_values(["column", "row"]).itertuples() if len(runs) else ()
    for cell in cells:
        for figure in figures_beside(cell.record):
            if metric.name in figure.percents or not figure.percents:
                yield cell, figure


def published_tables(selection: Selection, metrics: Sequence[Metric] | None) -> list[Table]:
    runs = selection.runs[selection.runs["labelled"]]
    found = {m: list(_pairs(runs, m)) for m in metrics or [METRICS["acc"]] if m.name in SCORES}
    return [_table(selection, runs, metric, pairs) for metric, pairs in found.items() if pairs]


def _table(
    selection: Selection, runs: pd.DataFrame, metric: Metric, pairs: Sequence[tuple[Any, Figure]]
) -> Table:
    rows, lines = [], []
    names = {column: remarks.data_entry(runs, column) for column in {cell.column for cell, _ in pairs}}
    for cell, figure in pairs:
        printed, differences = figure.percents.get(metric.name), figure.differences(cell.record)
        notes = [figure.note] if figure.note and printed else []
        if figure.views and "views" in differences:
            notes.append(f"Published on {' + '.join(figure.views)}.")
        rows.append(
            [
                names[cell.column],
                Entry(cell.method, method=cell.method),
                Entry(figure.source.short, notes=[figure.source.description]),
                Entry(", ".join(differences) or "none known"),
                remarks.cell_entry(cell, metric),
                Entry(printed or figure.note, float(printed or "nan"), notes=notes),
            ]
        )
        lines.append(
            {
                "method": cell.plain_method,
                "dataset": cell.plain_dataset,
                "metric": metric.name,
                **{name: getattr(cell, name) for name in ("mean", "std", "seeds")},
                "published": round(float(printed) / 100, 6) if printed else None,
                "differs_in": ", ".join(differences),
                "published_views": "+".join(figure.views),
                "source": figure.source.description,
                "note": figure.note,
                "runs": cell.ids,
            }
        )
    caption = (
        "Ours are mean ± standard deviation (seeds), with rows shuffled. "
        f"{selection_sentence(selection.query.select, runs['record'])} "
        "Where the two differ in views, data or protocol, ours is no reproduction of the published figure. "
        f"{remarks.effort_sentence(runs['record'])}"
    )
    header = [*map(Entry, ("Data", "Method", "Source", "Differs in", "Ours", "Published"))]
    title = f"{metric.title} beside published figures"
    return Table(title, caption, header, rows, frame=pd.DataFrame(lines), text_columns=4)


def fidelity_tables(selection: Selection, metrics: Sequence[Metric] | None) -> list[Table]:
    """One line a built-in method, always in ACC."""
    compared = _comparisons(selection.runs)
    published = {figure.method for figure in figures() if figure.percents}
    frame = pd.DataFrame(
        {
            "method": name,
            "source": entry.info.source,
            "input": _input(entry.info),
            "cost": entry.info.cost,
            "acc": compared.get(name)
            or ("not run on data with a published figure" if name in published else "no published figure"),
            "departures": " ".join(entry.info.departures) or "None.",
        }
        for name, entry in catalogue().items()
    )
    caption = (
        "Ours is the mean over seeds at the default settings and full effort. In brackets is what sets the "
        "published experiment apart; the table with --published has each source."
    )
    header = [
        "Method",
        "Source",
        "Input",
        "Cost in n",
        "ACC (%), ours / published",
        "Departures from the source",
    ]
    rows = [[*map(Entry, line)] for line in frame.to_numpy().tolist()]
    return [Table("Methods", caption, [*map(Entry, header)], rows, frame=frame, text_columns=len(header))]


def _input(info: Info) -> str:
    low, high = info.min_views, info.max_views
    views = f"{low}+ views" if high is None else f"{low} to {high} views" if low < high else f"{low} view(s)"
    return f"{info.inputs}, {views}{', class names' if info.uses_class_names else ''}"


def _comparisons(runs: pd.DataFrame) -> dict[str, str]:
    """By method: a figure for each data set, from the source that comes nearest to our run."""
    found = []
    for cell, figure in _pairs(runs, METRICS["acc"]):
        run, differences = cell.record, figure.differences(cell.record)
        if figure.percents and cell.complete and run.effort == "full" and not (run.overrides or cell.stale):
            # Of equally near figures the highest comes first, so that the choice never flatters us.
            distance = len(set(differences) - {"tuning"}), -float(figure.percents["acc"])
            text = f"{cell.dataset} {METRICS['acc'].text(cell.mean)} / {figure.percents['acc']}"
            found.append(
                (cell.name, cell.dataset, distance, f"{text} ({', '.join(differences) or 'none known'})")
            )
    nearest = pd.DataFrame(sorted(found), columns=["name", "dataset", "distance", "text"])
    return nearest.drop_duplicates(["name", "dataset"]).groupby("name")["text"].agg("; ".join).to_dict()
