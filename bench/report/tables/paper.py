"""The table for a paper: data sets across, metrics under them, a row a method, and the user's method last."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from bench.grouping import grouped
from bench.report.bibtex import cite_key
from bench.report.cells import cells_of, tested, with_best
from bench.report.metrics import WITHOUT_LABELS, Metric, metrics_named
from bench.report.runs import firsts
from bench.report.selection import Selection
from bench.report.snapshots import selection_sentence
from bench.report.standings import Standings
from bench.report.tables import remarks
from bench.report.tables.grid import cell_frame
from bench.report.tables.table import Entry, Table, counted, naming, number

BETTER, WORSE, DESIGNED, FILLED, WARNED, DOUBTFUL_DATA = "•◦†‡!§"
MEANINGS = {
    DESIGNED: "the method was designed on this data set, and is not ranked there",
    FILLED: "absent views were filled",
    WARNED: "a run came with a warning, such as of collapsed clusters",
    "OOT": "out of time",
    "OOM": "out of memory",
    "fail": "the run failed",
    "n/a": "does not apply",
    "–": "not run",
}
OUTCOMES = {"timeout": "OOT", "out_of_memory": "OOM", "failed": "fail"}
PICKED = "picked by labels"


def paper_tables(
    selection: Selection, metrics: Sequence[Metric] | None, ours: str | None = None
) -> list[Table]:
    """By default in ACC and NMI. `ours` names a built-in method to stand as the user's own."""
    runs = selection.asked_runs
    labelled = runs["labelled"].any()
    metrics = metrics or metrics_named(["acc", "nmi"] if labelled else WITHOUT_LABELS[:2])
    if labelled and all(metric.kind == "labels" for metric in metrics):
        runs = runs[runs["labelled"]]
    if runs.empty:
        return []
    runs, notes = _one_setting(runs.assign(own=runs["own"] | (runs["name"] == ours)), metrics[0], selection)
    rows, columns = firsts(runs, "row").sort_values("own", kind="stable"), firsts(runs, "column")
    candidates = rows[rows["own"] & rows["ranked"]]
    proposed = min(
        candidates.index[::-1], key=lambda row: len(rows.at[row, "record"].overrides), default=None
    )
    boards = {metric: cells_of(runs, metric) for metric in metrics}
    entries = {
        (cell.row, cell.column, metric): _entry(cell, metric)
        for metric, cells in boards.items()
        for cell in tested(cells, cells[cells["row"] == proposed], metric).itertuples()
    }
    percent = all(metric.kind == "labels" for metric in metrics)
    warned = {c: remarks.data_warnings(own) for c, own in runs["record"].groupby(runs["column"])}
    header = [Entry("Method")] + [
        Entry(
            metric.short if percent else metric.title, group=label + (DOUBTFUL_DATA if warned[column] else "")
        )
        for column, label in columns["dataset"].items()
        for metric in metrics
    ]
    body = {
        line.row: [
            _name(line, runs),
            *(entries.get((line.row, c, m), Entry("–")) for c in columns.index for m in metrics),
        ]
        for line in rows.itertuples()
    }
    sentences = _sentences(selection, runs, boards, list(body.values()))
    if proposed is not None:
        name, signs = rows.at[proposed, "method"], {entry.sign[:1] for entry in entries.values()}
        p_values = Standings(runs[runs["ranked"]], metrics[0]).against(proposed)["p_value"].dropna()
        if len(p_values):
            header.append(Entry("p"))
            for row, line in body.items():
                line.append(number(p_values.get(row), ".3f"))
            sentences.append(
                f"p: Wilcoxon's test of {name} against the row, by {metrics[0].short} over data sets."
            )
        if signs & {BETTER, WORSE}:
            sentences.append(
                f"{BETTER}/{WORSE}: {name} is better/worse on this data set ({remarks.SEED_TEST})."
            )
    sentences += [
        f"{DOUBTFUL_DATA}{columns.at[c, 'dataset']}: {' '.join(own)}" for c, own in warned.items() if own
    ]
    frames = [cell_frame(with_best(cells, metric), metric) for metric, cells in boards.items()]
    label = "-".join(filter(None, [selection.name, *(metric.name for metric in metrics)]))
    return [
        Table(
            "Clustering results (%)" if percent else "Clustering results",
            " ".join(sentences),
            header,
            list(body.values()),
            notes,
            pd.concat(frames, ignore_index=True),
            label="tab:" + "".join(char if char.isascii() and char.isalnum() else "-" for char in label),
        )
    ]


def _one_setting(runs: pd.DataFrame, metric: Metric, selection: Selection) -> tuple[pd.DataFrame, list[str]]:
    """Of a method's settings that no suite lists, its defaults; without them, or for the oracle, the best."""
    rows = firsts(runs, "row")
    free = [row for row in rows.itertuples() if row.position < 0 and not (row.stale or row.record.preset)]
    notes = []
    for variants in grouped(free, lambda row: row.record.key("row")):
        if len(own := rows.loc[[row.row for row in variants]]) == 1:
            continue
        defaults = [row for row, run in own["record"].items() if not run.overrides]
        if defaults and selection.query.select != "oracle":
            kept = defaults[0]
        else:
            cells = cells_of(runs[runs["row"].isin(own.index)], metric)
            merits = cells.groupby("row")["merit"].agg(["count", "mean"])
            kept = merits.sort_values(["count", "mean"], ascending=False).index[0]
            if metric.kind == "labels":
                runs, chosen = runs.copy(), runs["row"] == kept
                runs.loc[chosen, ["method", "plain_method"]] += f" ({PICKED})"
                runs.loc[chosen, ["competes", "ranked"]] = False
        runs = runs[~runs["row"].isin(own.index.drop(kept))]
        notes.append(
            f"Shown is one of the {len(own)} settings of {own['name'].iloc[0]}; a suite can list more."
        )
    return runs, notes


def _name(line: Any, runs: pd.DataFrame) -> Entry:
    filled = any(run.filled for run in runs.loc[runs["row"] == line.row, "record"])
    return replace(remarks.method_entry(line), sign=FILLED if filled else "", cite=cite_key(line))


def _entry(cell: Any, metric: Metric) -> Entry:
    if not cell.complete:
        outcomes = ("out_of_memory" if run.skipped_for_memory else run.status for run in cell.records)
        return Entry(next(filter(None, map(OUTCOMES.get, outcomes)), "n/a"))
    signs = {
        BETTER if cell.gap > 0 else WORSE: cell.apart,
        DESIGNED: cell.designed_on and metric.kind != "cost",
        WARNED: any(run.all_warnings for run in cell.records),
    }
    return Entry(
        metric.text(cell.mean),
        place=cell.place,
        sign="".join(sign for sign, holds in signs.items() if holds),
        spread="" if pd.isna(cell.std) else metric.text(cell.std, like=cell.mean),
    )


def _sentences(
    selection: Selection, runs: pd.DataFrame, boards: dict[Metric, pd.DataFrame], body: list[list[Entry]]
) -> list[str]:
    cells = next(iter(boards.values()))
    counts = sorted(set(cells.loc[cells["complete"], "seeds"])) or [0]
    seeds = counted(counts[0], "seed") if len(counts) == 1 else f"{counts[0]} to {counts[-1]} seeds"
    sentences = [f"Means over {seeds}.", selection_sentence(selection.query.select, runs["record"])]
    if cells["place"].notna().any():
        sentences.append(remarks.PLACES)
    held_out = [run.clean_dataset for run in runs.itertuples() if run.record.protocol == "held-out"]
    sentences += naming("Scored on held-out rows:", held_out)
    if any(run.effort == "quick" for run in runs["record"]):
        sentences.append(remarks.effort_sentence(runs["record"]))
    sentences += remarks.machine_sentences(boards)
    used = {code for line in body for entry in line for code in (entry.text, *entry.sign)}
    return sentences + [f"{code}: {meaning}." for code, meaning in MEANINGS.items() if code in used]
