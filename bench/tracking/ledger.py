"""What a folder's database holds, known without MLflow, whose import outlasts a small run."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bench.files import atomic, fingerprint
from bench.store.record import Record

DATABASE = "mlflow.db"
FOLDER = "mlflow"
"""Beside the database: the ledger, and the runs' artifacts."""


@dataclass(frozen=True)
class Shown:
    """A record as MLflow is to show it."""

    record: Record
    stale: bool
    with_assignments: bool

    @cached_property
    def id(self) -> str:
        return self.record.id

    @property
    def state(self) -> str:
        """Changes whenever the run has to be written again."""
        return fingerprint([self.record.finished_at, self.stale, self.with_assignments])[:8]


def read_states(results: Path) -> dict[str, str]:
    """By id. None are known if anything else has changed the database since."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        ledger = json.loads((results / FOLDER / "ledger.json").read_bytes())
        if ledger["database"] == _stamp(results):
            return dict(ledger["states"])
    return {}


def write_states(results: Path, states: Mapping[str, str]) -> None:
    with atomic(results / FOLDER / "ledger.json") as stream:
        stream.write(json.dumps({"database": _stamp(results), "states": states}).encode())


def _stamp(results: Path) -> list[int]:
    found = (results / DATABASE).stat()
    return [found.st_size, found.st_mtime_ns]
