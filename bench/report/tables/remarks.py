"""What tables say about their figures: sentences for captions, and footnotes for cells and columns."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from bench.report.cells import usual_machine
from bench.report.metrics import Metric
from bench.report.published import backbone_note
from bench.report.runs import firsts
from bench.report.statistics import LEVEL, MIN_SEEDS
from bench.report.tables.table import Entry, naming
from bench.store.record import Record

PLACES = "Bold: the best mean. Underlined: the second."
SEED_TEST = f"paired t-test by seed at {LEVEL:.0%}, where {MIN_SEEDS} or more seeds differ"
EXTENDED = "The method has no predict: held-out rows got their cluster from the shared extension rule."
DESIGNED = "Unranked: the method was designed while looking at its scores on this data set, or on a copy."
FILLED = "The method needs whole rows: absent views came from the shared filling, by nearest neighbours."
PROTOCOLS = {
    "transductive": "transductive (the fitted rows are scored)",
    "held-out": "held-out (fitted on the training split, scored on the test split)",
}
LONGEST = 240


def protocol_sentence(runs: pd.DataFrame) -> str:
    columns = firsts(runs, "column")
    held_out = [line.clean_dataset for line in columns.itertuples() if line.record.protocol == "held-out"]
    if len(held_out) in (0, len(columns)):
        return f"Protocol: {PROTOCOLS['held-out' if held_out else 'transductive']}."
    return naming(f"Protocol: transductive, but {PROTOCOLS['held-out']} for", held_out)[0]


def effort_sentence(records: Iterable[Record]) -> str:
    efforts = {record.effort for record in records}
    if efforts == {"quick"}:
        return "Effort: quick, which is not the papers' schedule."
    if "quick" in efforts:
        return "Effort: full, but for rows marked quick, which is not the papers' schedule."
    return "Effort: full."


def machine_sentences(boards: Mapping[Metric, pd.DataFrame]) -> list[str]:
    costs = [cells[cells["seeds"] > 0] for metric, cells in boards.items() if metric.kind == "cost"]
    if not costs or costs[0].empty:
        return []
    if costs[0]["machine"].nunique() == 1:
        return [f"Measured on {usual_machine(costs[0])}."]
    return [f"Most were measured on {usual_machine(costs[0])}; costs of other machines are not compared."]


def method_entry(row: Any) -> Entry:
    return Entry(row.method, method=row.method, latex=row.latex)


def tuning_notes(runs: pd.DataFrame, metric: Metric) -> list[str]:
    rows = firsts(runs[runs["ranked"] & (runs["position"] < 0)], "row")
    varied = rows.loc[rows.duplicated("name"), "name"] if metric.kind == "labels" else []
    return naming("Whoever takes the best of a method's settings here has picked it by labels:", varied)


def run_alerts(records: Iterable[Record]) -> list[str]:
    """Why runs have no figure, and their warnings."""
    found = []
    for run in records:
        if run.status != "ok":
            found.append(f"{run.status}: {run.reason}")
        found += [f"warning: {warning}" for warning in run.all_warnings]
    return [text if len(text) <= LONGEST else f"{text[:LONGEST]}..." for text in dict.fromkeys(found)]


def data_warnings(records: Iterable[Record]) -> list[str]:
    return sorted({warning for run in records for warning in run.data_warnings})


def data_entry(runs: pd.DataFrame, column: int, text: str | None = None) -> Entry:
    """A column's name, with all that must be said of its data."""
    own = runs[runs["column"] == column]
    first, label = own["record"].iloc[0], own["dataset"].iloc[0]
    notes = [first.data_note, backbone_note(first), *(f"warning: {w}" for w in data_warnings(own["record"]))]
    return Entry(text or label, notes=list(filter(None, notes)), dataset=label)


def figure_text(cell: Any, metric: Metric) -> str:
    spread = "" if pd.isna(cell.std) else f" ± {metric.text(cell.std, like=cell.mean)}"
    count = cell.seeds if cell.complete else f"{cell.seeds} of {len(cell.records)}"
    return f"{metric.text(cell.mean)}{spread} ({count})"


def cell_entry(cell: Any, metric: Metric, machine: str | None = None) -> Entry:
    """A line of `cells_of`, with no mark of its place. A cost from another than `machine` is marked."""
    about = {"alerts": run_alerts(cell.records), "method": cell.method, "dataset": cell.dataset}
    if not cell.seeds:
        statuses = sorted({run.status.replace("_", " ") for run in cell.records} - {"ok"})
        lack = "no labels" if metric.kind == "labels" and not cell.labelled else "no score"
        return Entry(", ".join(statuses) or lack, **about)
    remarks = {
        EXTENDED: cell.record.extended,
        FILLED: any(run.filled for run in cell.counted),
        DESIGNED: cell.designed_on and metric.kind != "cost",
        "Seeds that were measured on another machine are left out.": machine
        and not cell.complete
        and not cell.lost,
        f"Measured on {cell.machine}.": machine not in (None, cell.machine),
    }
    alert = " !" if any(run.all_warnings for run in cell.counted) else ""
    notes = [text for text, holds in remarks.items() if holds]
    return Entry(figure_text(cell, metric) + alert, metric.sign * cell.mean, notes=notes, **about)
