"""Stored runs' clusters as one long table: method, dataset, seed, id, cluster."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd

from bench.applied.explanation import stored_run, with_profile
from bench.errors import InputError
from bench.report.selection import Names, Selection
from bench.store.folder import Store
from bench.store.record import Record

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class NamedRun:
    """A finished run, under names that tell it from the other chosen ones."""

    method: str
    dataset: str
    record: Record

    @property
    def about(self) -> dict[str, str | int]:
        return {"method": self.method, "dataset": self.dataset, "seed": self.record.seed}

    def frame(
        self, ids: Sequence[str] | None, clusters: np.ndarray, confidence: np.ndarray | None = None
    ) -> pd.DataFrame:
        rows = np.arange(len(clusters)) if ids is None else list(ids)
        frame = pd.DataFrame({**self.about, "id": rows, "cluster": clusters})
        return frame if confidence is None else frame.assign(confidence=confidence.astype(np.float32))


def chosen_runs(
    results: Path | str,
    methods: Names = None,
    datasets: Names = None,
    seed: int | None = None,
    clusters: int | None = None,
    stale: bool = False,
) -> list[NamedRun]:
    selection = Selection.read(results, methods, datasets, None, stale, outlive=True)
    for note in selection.notes:
        log.warning("%s", note)
    records = [record for record in selection.records if record.status == "ok"]
    if not records:
        raise InputError(f"{results} holds no finished run of these methods and data sets")
    for flag, field, wanted in (("--seed", "seed", seed), ("--clusters", "n_clusters", clusters)):
        present = sorted({getattr(record, field) for record in records})
        if wanted not in (None, *present):
            raise InputError(f"no run has {flag} {wanted}; {results} has {', '.join(map(str, present))}")
        records = [record for record in records if wanted in (None, getattr(record, field))]
    grid = replace(selection, records=records).grid
    method_uses = Counter(row.sample.method for row in grid.rows)
    return [
        NamedRun(row.label if method_uses[record.method] > 1 else record.method, column.label, record)
        for column in grid.columns
        for row in grid.rows
        for record in grid.runs.get((row, column), ())
    ]


def stored_assignments(
    store: Store, runs: Sequence[NamedRun], confidence: bool = False
) -> Iterator[pd.DataFrame]:
    """A frame a run, of the scored rows in the input's order."""
    for run in runs:
        facts, arrays = stored_run(store, run.record)
        shares = arrays.get("confidence") if confidence else None
        if confidence and shares is None:
            shares = with_profile(store, run.record)["profile/confidence"]
        yield run.frame(facts.ids, arrays["assignments"], shares)


def write_csv(frames: Iterable[pd.DataFrame], stream: BinaryIO) -> int:
    """Returns the number of rows."""
    count = 0
    for number, frame in enumerate(frames):
        for name in frame:
            if frame[name].dtype.kind not in "iuf":
                # A spreadsheet would run such text as a formula.
                risky = frame[name].str.match(r"\s*[=+@-]") & ~frame[name].str.fullmatch(r"[+-][0-9.]+")
                frame[name] = frame[name].mask(risky, "'" + frame[name])
        frame.to_csv(stream, header=not number, index=False, lineterminator="\n")
        count += len(frame)
    return count
