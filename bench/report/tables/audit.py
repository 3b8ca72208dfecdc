"""The row-order audit: the same runs in file order and shuffled, and the difference."""

from collections.abc import Sequence

import pandas as pd

from bench.report.cells import CELL, cells_of
from bench.report.metrics import Metric, usual_metric
from bench.report.selection import Selection
from bench.report.statistics import seed_tests
from bench.report.tables import remarks
from bench.report.tables.table import Entry, Table, number

CAPTION = (
    "The same seeds with rows shuffled and in the file's order. A gain in file order means that the method "
    "profits from how the file is sorted; only the shuffled figure is a result. p is from a paired t-test, "
    "where 3 or more seeds differ."
)


def audit_tables(selection: Selection, metrics: Sequence[Metric] | None) -> list[Table]:
    """By default in ACC, or in neighbour agreement where there are no labels."""
    runs = selection.in_both_orders
    runs = runs[runs.groupby([*CELL, "seed"])["row_order"].transform("size") == 2]
    if metrics and len(runs):
        return [_table(runs, metric) for metric in metrics]
    return [_table(own, usual_metric(labelled)) for labelled, own in runs.groupby("labelled", sort=False)]


def _table(runs: pd.DataFrame, metric: Metric) -> Table:
    shuffled, in_order = (
        cells_of(runs[runs["row_order"] == order], metric) for order in ("shuffled", "file")
    )
    gains = pd.DataFrame(list(in_order["by_seed"]), dtype=float) - pd.DataFrame(
        list(shuffled["by_seed"]), dtype=float
    )
    frame = pd.DataFrame(
        {
            "method": shuffled["plain_method"],
            "dataset": shuffled["plain_dataset"],
            "metric": metric.name,
            "shuffled": shuffled["mean"],
            "file_order": in_order["mean"],
            "difference": gains.mean(axis=1),
            "seeds": gains.count(axis=1),
            "p_value": seed_tests(gains),
            "runs": shuffled["ids"] + " " + in_order["ids"],
        }
    )
    rows = [
        [
            Entry(one.dataset, dataset=one.dataset),
            Entry(one.method, method=one.method),
            *(remarks.cell_entry(cell, metric) for cell in (one, other)),
            Entry(("+" if line.difference >= 0 else "") + metric.text(line.difference), line.difference),
            number(line.p_value, ".2g"),
        ]
        for one, other, line in zip(shuffled.itertuples(), in_order.itertuples(), frame.itertuples())
    ]
    header = [*map(Entry, ("Data", "Method", "Shuffled", "File order", "Difference", "p"))]
    caption = f"{CAPTION} {remarks.effort_sentence(runs['record'])}"
    return Table(f"Row-order audit, {metric.title}", caption, header, rows, frame=frame, text_columns=2)
