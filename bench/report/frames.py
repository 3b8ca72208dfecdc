"""Tables as data: one line a cell, with unrounded figures and the ids of their runs."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from bench.report.board import Board, Cell, machine
from bench.report.published import was_designed_on
from bench.report.statistics import half_interval
from bench.store.record import settings_text


def cell_frame(boards: Sequence[Board]) -> pd.DataFrame:
    """Only a table with corrupted or filled runs has the columns that say so."""
    frame = pd.DataFrame([line for board in boards for line in _lines(board)])
    unused = len(frame) and not (frame["corruption"].notna().any() or frame["filled"].any())
    return frame.drop(columns=["corruption", "filled"]) if unused else frame


def _lines(board: Board) -> Iterator[dict[str, Any]]:
    for row in board.rows:
        for column in board.columns:
            if cell := board.cells.get((row, column)):
                yield {
                    "method": row.label,
                    "dataset": column.label,
                    "metric": board.metric.name,
                    **_figures(cell),
                    "mean_rank": board.mean_ranks.get(row),
                    **_conditions(cell),
                    "stale": row.stale,
                    "corruption": column.sample.corruption,
                    "filled": any(run.filled for run in cell.runs),
                }


def _figures(cell: Cell) -> dict[str, Any]:
    half = half_interval(cell.values)
    return {
        "mean": cell.mean if cell.counted else None,
        "std": cell.spread,
        "seeds": len(cell.counted),
        "seeds_tried": len(cell.runs),
        "ci_low": None if half is None else cell.mean - half,
        "ci_high": None if half is None else cell.mean + half,
        "best": cell.best,
        "p_value": cell.p_value,
    }


def _conditions(cell: Cell) -> dict[str, Any]:
    first = cell.runs[0]
    return {
        "status": "; ".join(sorted({run.status for run in cell.runs})),
        "reason": "; ".join(sorted({run.reason or "" for run in cell.unfinished})),
        "warnings": "; ".join(sorted({warning for run in cell.runs for warning in run.warnings})),
        "protocol": first.protocol,
        "effort": first.effort,
        "overrides": settings_text(first.overrides),
        "preset": first.preset,
        "views": "+".join(first.views),
        "scaling": "+".join(first.scaling),
        "n_clusters": first.n_clusters,
        "majority_floor": cell.counted[0].majority_floor if cell.counted else None,
        "extended": first.extended,
        "uses_class_names": first.uses_class_names,
        "designed_on": was_designed_on(first),
        "data_note": first.data_note,
        "machine": "; ".join(sorted({machine(run) for run in cell.counted})),
        "runs": " ".join(run.id for run in cell.counted or cell.runs),
    }


def csv(frame: pd.DataFrame) -> str:
    def inert(value: Any) -> Any:
        # A spreadsheet would run such text as a formula.
        risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{value}" if risky else value

    return frame.map(inert).to_csv(index=False, lineterminator="\n")
