"""The SQLite database in a results folder."""

import logging
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from bench.files import atomic

log = logging.getLogger(__name__)


def database_uri(path: Path) -> str:
    """Of a path's characters, only `%` and `?` are syntax to SQLAlchemy."""
    return "sqlite:///" + path.resolve().as_posix().replace("%", "%25").replace("?", "%3F")


def open_database(path: Path) -> MlflowClient:
    """Creates it if need be; one that cannot be opened is set aside. The caller holds the folder's lock."""
    if path.exists():
        fault = _damage(path)
        if fault is None:
            try:
                return MlflowClient(database_uri(path))
            except MlflowException as error:
                if "database schema" not in str(error):
                    raise
                fault = "another version of MLflow wrote it"
        aside = path.rename(path.with_name(f"{path.name}.{time.strftime('%Y%m%d-%H%M%S')}.old"))
        log.warning(
            "%s cannot be used (%s): kept as %s, and rebuilt from the records", path, fault, aside.name
        )
    _create(path)
    return MlflowClient(database_uri(path))


def _damage(path: Path) -> str | None:
    try:
        with closing(sqlite3.connect(path, timeout=30)) as connection:
            (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
            tables = connection.execute(
                "SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'"
            ).fetchall()
    except sqlite3.OperationalError:
        raise  # Locked, read-only or out of space: the file itself may be sound.
    except sqlite3.DatabaseError as error:
        return str(error)
    return "it is damaged" if verdict != "ok" or not tables else None


def _create(path: Path) -> None:
    # MLflow's own creation is not atomic: a kill leaves a file that never opens again.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        draft = Path(scratch, path.name)
        MlflowClient(database_uri(draft))
        # SQLite would play an earlier database's journal back into the new one.
        path.with_name(f"{path.name}-journal").unlink(missing_ok=True)
        with atomic(path) as stream:
            stream.write(draft.read_bytes())
