"""The SQLite database in a results folder."""

import logging
import sqlite3
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import mlflow
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from sqlalchemy import Engine

from bench.errors import InputError
from bench.files import atomic, checksum
from bench.locations import cache_dir

ARTIFACT_ROOT = "mlflow-artifacts:/runs"
"""The server finds these in the folder that it is given, so no path is stored and the folder can be moved."""
OUR_MARK = int.from_bytes(b"mvbe")
"""As SQLite's application id, it tells a database that we made from a user's own."""
log = logging.getLogger(__name__)


def database_uri(path: Path) -> str:
    """Of a path's characters, only `%` and `?` are syntax to SQLAlchemy."""
    return "sqlite:///" + path.resolve().as_posix().replace("%", "%25").replace("?", "%3F")


def open_database(path: Path) -> Engine:
    """Creates it if need be; one of ours that cannot be used is set aside. The caller holds the lock."""
    if path.exists() and (fault := _fault(path)):
        aside = path.rename(path.with_name(f"{path.name}.{time.strftime('%Y%m%d-%H%M%S')}.old"))
        log.warning("%s cannot be used (%s): kept as %s, and rebuilt", path, fault, aside.name)
    if not path.exists():
        # SQLite would play an earlier database's journal back into the new one.
        path.with_name(f"{path.name}-journal").unlink(missing_ok=True)
        with atomic(path) as stream:
            stream.write(_empty_database())
    return SqlAlchemyStore(database_uri(path), ARTIFACT_ROOT).engine


def _fault(path: Path) -> str | None:
    """MLflow is tried on a copy, since on opening it alters a database that it finds incomplete."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        try:
            with closing(sqlite3.connect(path, timeout=30)) as connection:
                if (
                    connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",)
                    or not path.stat().st_size
                ):
                    return "it is damaged"
                (mark,) = connection.execute("PRAGMA application_id").fetchone()
                with closing(sqlite3.connect(copy := Path(scratch, "copy.db"))) as other:
                    connection.backup(other)
        except sqlite3.OperationalError:
            raise  # Locked, read-only or out of space: the file itself may be sound.
        except sqlite3.DatabaseError as error:
            return str(error)
        before = checksum(copy)
        with suppress(Exception):  # From MLflow, Alembic or SQLAlchemy, by how the schema differs.
            SqlAlchemyStore(database_uri(copy), ARTIFACT_ROOT).engine.dispose()
            if checksum(copy) == before:
                return None
    fault = "this version of MLflow did not write it"
    if mark != OUR_MARK:
        raise InputError(f"{fault}, and it may be your own, so it is left alone; move it away")
    return fault


def _empty_database() -> bytes:
    """MLflow's own creation takes seconds, and a kill leaves a file that never opens again."""
    kept = cache_dir() / "mlflow" / f"empty-{mlflow.__version__}.db"
    if kept.is_file():
        return kept.read_bytes()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        draft = Path(scratch, "draft.db")
        SqlAlchemyStore(database_uri(draft), ARTIFACT_ROOT).engine.dispose()
        with closing(sqlite3.connect(draft)) as connection:
            connection.execute(f"PRAGMA application_id = {OUR_MARK}")
        content = draft.read_bytes()
    with suppress(InputError), atomic(kept) as stream:
        stream.write(content)
    return content
