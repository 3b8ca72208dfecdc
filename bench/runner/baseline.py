"""Stored scores, and whether fresh runs fall short of them by more than seeds explain."""

import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from bench.errors import InputError
from bench.files import atomic, explain, fingerprint
from bench.grouping import grouped
from bench.store.record import AXES, Identity, Record, RunSpec, settings_text

FORMAT = 1
MIN_SEEDS = 3
STANDARD_ERRORS = 3
MIN_TOLERANCE = 0.02
"""Seeds may all agree where another processor's rounding still moves a few rows."""


_SHARED: dict[str, Any] = {
    name: (field.annotation, field.default)
    for name, field in Identity.model_fields.items()
    if AXES[name].in_baseline
}
if TYPE_CHECKING:
    _Axes = Identity
else:
    _Axes = create_model("_Axes", **_SHARED)


class Cell(_Axes):
    """What fresh and stored runs must share. Revision and default settings are what is being checked."""

    overrides: dict[str, Any] = Field(default_factory=dict)
    dataset: str
    views: list[str]
    split: str | None = None

    @classmethod
    def of(cls, run: RunSpec) -> "Cell":
        return cls(**run.model_dump(include=set(Cell.model_fields)))

    @property
    def id(self) -> str:
        return fingerprint(self.model_dump(include=set(Cell.model_fields)))

    @property
    def label(self) -> str:
        marks = [AXES[name].mark(getattr(self, name)) for name in _SHARED if name != "effort"]
        changes = ", ".join(filter(None, [settings_text(self.overrides), *marks]))
        return f"{self.method} ({changes})" if changes else self.method


class StoredCell(Cell):
    scores: dict[str, list[float]]
    """By metric, a value a seed. Empty where the method does not apply."""


class _File(BaseModel):
    # A file with other keys is somebody else's, and `--update` would lose them.
    model_config = ConfigDict(extra="forbid")

    format: int
    cells: list[StoredCell]


class Finding(NamedTuple):
    cell: Cell
    verdict: Literal["ok", "better", "regression"]
    metric: str | None = None
    stored: float | None = None
    fresh: float | None = None
    tolerance: float | None = None
    reason: str | None = None


def read_baseline(path: Path) -> dict[str, StoredCell]:
    if not path.exists():
        raise InputError(f"there is no baseline at {path}; make it with --update")
    try:
        stored = _File.model_validate_json(path.read_text(encoding="utf-8-sig", errors="replace"))
    except ValidationError as error:
        raise InputError(f"{path} is not a baseline: {explain(error, _File, 'key')[:300]}") from error
    if stored.format > FORMAT:
        raise InputError(f"{path} has format {stored.format}, but this release knows only up to {FORMAT}")
    return {cell.id: cell for cell in stored.cells}


def write_baseline(path: Path, cells: Iterable[StoredCell]) -> None:
    """A line a cell, so that a change reads well in a diff."""
    lines = sorted(json.dumps(cell.model_dump(exclude_defaults=True)) for cell in cells)
    with atomic(path.resolve()) as stream:
        stream.write((f'{{"format": {FORMAT}, "cells": [\n' + ",\n".join(lines) + "\n]}\n").encode())


def summarised(records: Sequence[Record]) -> dict[str, StoredCell]:
    return {
        key: StoredCell(**Cell.of(runs[0]).model_dump(), scores=_scores(runs))
        for key, runs in _by_cell(records).items()
    }


def compare(records: Sequence[Record], baseline: dict[str, StoredCell]) -> list[Finding]:
    findings = []
    for key, runs in _by_cell(records).items():
        cell = baseline[key]
        tolerated = {"ok"} if cell.scores else {"ok", "skipped"}
        if broken := next((run for run in runs if run.status not in tolerated), None):
            findings.append(Finding(cell, "regression", reason=f"{broken.status}: {broken.reason}"))
            continue
        fresh = _scores(runs)
        findings += [_judged(cell, metric, fresh.get(metric)) for metric in cell.scores]
    return findings


def tolerance(stored: Sequence[float], fresh_seeds: int) -> float:
    """Three standard errors of the difference between the two means."""
    spread = stdev(stored) if len(stored) > 1 else 0
    return max(STANDARD_ERRORS * spread * math.sqrt(1 / len(stored) + 1 / fresh_seeds), MIN_TOLERANCE)


def _judged(cell: StoredCell, metric: str, fresh: list[float] | None) -> Finding:
    if fresh is None:
        return Finding(cell, "regression", metric, reason="the fresh runs have no such score")
    before, now = fmean(cell.scores[metric]), fmean(fresh)
    margin = tolerance(cell.scores[metric], len(fresh))
    if now < before - margin:
        return Finding(cell, "regression", metric, before, now, margin)
    return Finding(cell, "better" if now > before + margin else "ok", metric, before, now, margin)


def _by_cell(records: Sequence[Record]) -> dict[str, list[Record]]:
    return {Cell.of(runs[0]).id: runs for runs in grouped(records, lambda run: Cell.of(run).id)}


def _scores(runs: Sequence[Record]) -> dict[str, list[float]]:
    if any(run.status != "ok" for run in runs):
        return {}
    metrics = ["neighbour_agreement"] if runs[0].acc is None else ["acc", "nmi"]
    # A collapsed run has no label-free score, and counts as chance.
    return {metric: [round(getattr(run, metric) or 0, 4) for run in runs] for metric in metrics}
