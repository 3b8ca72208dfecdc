"""The row-order audit: the same runs in file order and shuffled, and the difference."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bench.report import captions
from bench.report.board import Cell
from bench.report.grid import Column, Grid, Row
from bench.report.grid_tables import figure_text
from bench.report.metrics import METRICS, Metric
from bench.report.sheet import Entry, Sheet
from bench.report.statistics import MIN_SEEDS, paired_p
from bench.store.record import Record


@dataclass(frozen=True)
class Twins:
    """The seeds that have a figure in both orders."""

    row: Row
    column: Column
    metric: Metric
    shuffled: Cell
    in_file_order: Cell
    failures: list[str]

    @property
    def gains(self) -> np.ndarray:
        return np.subtract(self.in_file_order.values, self.shuffled.values)

    @property
    def p_value(self) -> float | None:
        enough = len(self.gains) >= MIN_SEEDS
        return paired_p(self.in_file_order.values, self.shuffled.values) if enough else None


def twins(records: Sequence[Record], metrics: Sequence[Metric] | None) -> Iterator[Twins]:
    """By default in ACC, or in neighbour agreement where there are no labels."""
    grid = Grid.of(records) if any(record.row_order == "file" for record in records) else Grid.of([])
    for column in grid.columns:
        for row in grid.rows:
            runs = grid.runs.get((row, column), [])
            if any(run.row_order == "file" for run in runs):
                for metric in metrics or [METRICS["acc" if column.labelled else "neighbour_agreement"]]:
                    yield _paired(row, column, runs, metric)


def _paired(row: Row, column: Column, runs: list[Record], metric: Metric) -> Twins:
    scored = [run for run in runs if metric.of(run) is not None]
    orders = [{run.seed: run for run in scored if run.row_order == order} for order in ("shuffled", "file")]
    seeds = sorted(orders[0].keys() & orders[1].keys())
    shuffled, in_file_order = (
        Cell(
            [own[s] for s in seeds],
            [own[s] for s in seeds],
            {s: getattr(own[s], metric.field) for s in seeds},
        )
        for own in orders
    )
    failures = sorted({f"{run.status}: {run.reason}" for run in runs if run.status != "ok"})
    return Twins(row, column, metric, shuffled, in_file_order, failures)


def audit_sheets(found: Sequence[Twins]) -> list[Sheet]:
    metrics = dict.fromkeys(pair.metric for pair in found)
    return [_sheet(metric, [pair for pair in found if pair.metric == metric]) for metric in metrics]


def _sheet(metric: Metric, found: Sequence[Twins]) -> Sheet:
    caption = (
        "The same seeds with rows shuffled and in the file's order. A gain in file order means that the "
        "method profits from how the file is sorted; only the shuffled figure is a result. "
        f"p is from a paired t-test, which needs {MIN_SEEDS} seeds. "
        f"{captions.effort_sentence([pair.row for pair in found])}"
    )
    header = [Entry(text) for text in ("Data", "Method", "Shuffled", "File order", "Difference", "p")]
    rows = [[Entry(pair.column.label), Entry(pair.row.label), *_entries(pair)] for pair in found]
    notes = [f"{p.row.label} on {p.column.label}, {failure}" for p in found for failure in p.failures]
    return Sheet(f"Row-order audit, {metric.title}", caption, header, rows, notes=notes, text_columns=2)


def _entries(pair: Twins) -> list[Entry]:
    if not len(pair.gains):
        return [Entry("no pair")] * 2 + [Entry("-")] * 2
    metric, gain = pair.metric, float(pair.gains.mean())
    difference = metric.text(gain) if metric.text(gain).startswith("-") else f"+{metric.text(gain)}"
    if len(pair.gains) > 1:
        difference += f" ± {metric.text(pair.gains.std(ddof=1))}"
    both = [
        Entry(figure_text(cell, metric), value=cell.mean, runs=tuple(run.id for run in cell.counted))
        for cell in (pair.shuffled, pair.in_file_order)
    ]
    p_value = Entry("-") if pair.p_value is None else Entry(f"{pair.p_value:.2g}", value=pair.p_value)
    return [*both, Entry(difference, value=gain), p_value]


def audit_frame(found: Sequence[Twins]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "method": pair.row.label,
            "dataset": pair.column.label,
            "metric": pair.metric.name,
            "shuffled": pair.shuffled.mean,
            "file_order": pair.in_file_order.mean,
            "difference": pair.gains.mean(),
            "seeds": len(pair.gains),
            "p_value": pair.p_value,
            "runs": " ".join(run.id for run in [*pair.shuffled.counted, *pair.in_file_order.counted]),
        }
        for pair in found
        if len(pair.gains)
    )
