"""Which records a folder's database holds, read without MLflow, whose import outlasts a small run."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from bench.store.record import Record

_LIVE_RUNS = """
    SELECT id.value, runs.status != 'RUNNING', finished.value FROM runs
    JOIN tags AS id ON id.run_uuid = runs.run_uuid AND id.key = 'id'
    JOIN tags AS finished ON finished.run_uuid = runs.run_uuid AND finished.key = 'finished_at'
    WHERE runs.lifecycle_stage = 'active'
"""


def not_in(database: Path, records: Sequence[Record]) -> list[Record] | None:
    """Those that are not there exactly once and whole. None if the file cannot be read in this way."""
    try:
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
            rows = connection.execute(_LIVE_RUNS).fetchall()
    except sqlite3.Error:
        return None
    held: dict[str, list[tuple[bool, str]]] = {}
    for run_id, ended, finished_at in rows:
        held.setdefault(run_id, []).append((ended, finished_at))
    return [record for record in records if held.get(record.id) != [(True, repr(record.finished_at))]]
