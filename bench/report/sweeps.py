"""Sweeps as stored, and what they chose.

Trials are runs in a results folder of their own, `sweeps/` inside the ordinary one, so that no ordinary
table can meet them. `sweeps/plans/ID.json` says which runs competed, and by what score.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from bench.files import atomic, fingerprint
from bench.report.board import Cell
from bench.report.grid import Grid, grouped
from bench.report.metrics import METRICS, Metric
from bench.report.statistics import Ranks
from bench.store.folder import Store
from bench.store.record import Record, settings_text
from bench.store.selection.staleness import split_stale

SCORE = "neighbour_agreement"
log = logging.getLogger(__name__)


def trials_folder(results: Path | str) -> Path:
    return Path(results).expanduser() / "sweeps"


class Sweep(BaseModel):
    score: str
    runs: list[str]
    """In the order of the trials; a tie goes to the earlier."""

    def save(self, results: Path | str) -> None:
        with atomic(trials_folder(results) / "plans" / f"{fingerprint(self.model_dump())}.json") as stream:
            stream.write(self.model_dump_json().encode() + b"\n")


@dataclass(frozen=True, eq=False)
class Trial:
    """One choice of settings and k, over its seeds."""

    score: Cell
    acc: Cell

    @property
    def sample(self) -> Record:
        return self.score.runs[0]


@dataclass(frozen=True, eq=False)
class Search:
    """One method's trials on one data set."""

    method: str
    dataset: str
    score: Metric
    trials: list[Trial]

    @property
    def over_k(self) -> bool:
        return len({trial.sample.n_clusters for trial in self.trials}) > 1

    @cached_property
    def finished(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.score.complete]

    @cached_property
    def chosen(self) -> Trial | None:
        return max(self.finished, key=lambda trial: trial.score.mean, default=None)

    @cached_property
    def upper_bound(self) -> Trial | None:
        """The trial that labels would choose."""
        return max((t for t in self.trials if t.acc.complete), key=lambda trial: trial.acc.mean, default=None)

    @cached_property
    def correlation(self) -> float | None:
        """Spearman's, between the score and ACC over the trials: whether the score can be trusted here."""
        both = np.array([(t.score.mean, t.acc.mean) for t in self.finished if t.acc.complete])
        if len(both) < 3 or not np.ptp(both.round(10), axis=0).all():
            return None
        return float(np.corrcoef(Ranks.of(both.T).table)[0, 1])

    def describe(self, trial: Trial) -> str:
        parts = [f"k={trial.sample.n_clusters}" * self.over_k, settings_text(trial.sample.overrides)]
        return ", ".join(filter(None, parts)) or "defaults"


def searches(records: Sequence[Record], score: str) -> list[Search]:
    """From the runs of one sweep, in its order."""
    metric = METRICS[score]
    records = list({record.id: record for record in records}.values())  # Two names may hold the same data.
    # Trials of different k belong to one data set, so k stays out of its name.
    alike = [record.model_copy(update={"n_clusters": 0}) for record in records]
    names = {(c.sample.data_key, c.sample.protocol): c.label for c in Grid.of(alike).columns}
    return [
        Search(
            runs[0].method,
            names[runs[0].data_key, runs[0].protocol],
            metric,
            [
                Trial(Cell.of(seeds, metric), Cell.of(seeds, METRICS["acc"]))
                for seeds in grouped(runs, lambda run: (settings_text(run.settings), run.n_clusters))
            ],
        )
        for runs in grouped(records, lambda run: (run.data_key, run.protocol, run.method))
    ]


def stored_sweeps(results: Path | str) -> list[tuple[Sweep, list[Record]]]:
    """Each sweep with its current runs. One that a later, larger sweep contains is left out."""
    paths = sorted(trials_folder(results).glob("plans/[!.]*.json"))
    if not paths:
        return []
    current = {record.id: record for record in split_stale(Store(trials_folder(results)).records())[0]}
    sweeps = [sweep for path in paths if (sweep := _read(path))]
    return [
        (sweep, runs)
        for sweep in sweeps
        if not any(other.score == sweep.score and set(sweep.runs) < set(other.runs) for other in sweeps)
        if (runs := [current[run] for run in sweep.runs if run in current])
    ]


def _read(path: Path) -> Sweep | None:
    try:
        return Sweep.model_validate_json(path.read_bytes())
    except ValueError:
        log.warning("%s is damaged and was left out; repeating its sweep replaces it", path)
        return None
