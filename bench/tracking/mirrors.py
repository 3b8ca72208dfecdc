"""Copies records to the folder's database and to a team's server. Neither can stop a grid."""

import logging
import re
import sqlite3
import threading
from collections.abc import Collection, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

from bench.errors import InputError
from bench.heartbeat import WAKE_SECONDS, working
from bench.store.folder import Store
from bench.store.selection import Results
from bench.store.selection.staleness import split_stale
from bench.tracking.ledger import DATABASE, Shown, read_states, write_states

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from sqlalchemy import Engine

log = logging.getLogger(__name__)


class _Target:
    name: str
    local = False
    secret = False
    """Whether its address holds a password, which an error may quote in pieces."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.failed = self.stopped = False

    def send(self, batch: Sequence[Shown], check: bool) -> None:
        raise NotImplementedError

    def copy(self, client: "MlflowClient", batch: Sequence[Shown]) -> None:
        from bench.tracking.mirror import Mirror

        mirror = Mirror(client, self.store, self.local, batch)
        for done, shown in enumerate(batch):
            if self.stopped:
                raise InterruptedError
            with working(f"Copied {done:,} of {len(batch):,} runs to {self.name}") if done else nullcontext():
                mirror.send(shown)


class _Database(_Target):
    local = True

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.name = str(store.folder / DATABASE)
        self.engine: Engine | None = None

    def send(self, batch: Sequence[Shown], check: bool) -> None:
        """With `check`, the database is opened even if nothing is missing from it."""
        folder, path = self.store.folder, self.store.folder / DATABASE
        with self.store.lock("mlflow"):
            if not (check or self._missing(batch)):
                return
            from mlflow import MlflowClient

            from bench.tracking.database import database_uri, open_database

            if self.engine is None or self.failed or not path.exists():
                self.engine = open_database(path)
            try:
                states, missing = read_states(folder), self._missing(batch)
                self.copy(MlflowClient(database_uri(path)), missing)
                write_states(folder, states | {shown.id: shown.state for shown in missing})
            finally:
                # An open connection would go on writing to a database that has since been replaced.
                self.engine.dispose()

    def _missing(self, batch: Sequence[Shown]) -> list[Shown]:
        states = read_states(self.store.folder)
        return [shown for shown in batch if states.get(shown.id) != shown.state]


class _Server(_Target):
    def __init__(self, store: Store, uri: str) -> None:
        super().__init__(store)
        self.uri, self.name, self.announced = uri, public_address(uri), False
        self.secret = self.name != uri

    def send(self, batch: Sequence[Shown], check: bool) -> None:
        from mlflow import MlflowClient

        if re.match(r"https?://[^/?#]*[/?#].*@|https?://.*[?#]", self.uri):
            # Part of a password would be taken for the host, and the rest be sent there.
            raise InputError("write `/`, `?` and `#` in a password as %2F, %3F and %23, and give no query")
        client = MlflowClient(self.uri)
        if not self.announced:
            log.warning("Sending %s to %s", "all runs" if check else "this grid's runs", self.name)
            self.announced = True
        with self.store.lock("mlflow-server"):
            self.copy(client, batch)


class Mirrors:
    def __init__(
        self, store: Store, tracking_uri: str | None = None, *, local: bool = True, assignments: bool = False
    ) -> None:
        """With `assignments`, the server too gets each run's clusters with their row ids."""
        self.store, self.assignments = store, assignments
        self.targets: list[_Target] = [_Database(store)] if local else []
        if tracking_uri:
            self.targets.append(_Server(store, tracking_uri))

    def log(self, run_id: str) -> None:
        """A run that has just ended."""
        if record := self.store.record(run_id):
            for target in self.targets:
                if not target.failed:
                    _try(target, [Shown(record, False, target.local or self.assignments)], check=False)

    def catch_up(self, grid: Collection[str] | None = None) -> bool:
        """Send all that is missing, but to a server only the runs of `grid`. True if nothing is left."""
        if not self.targets:
            return True
        with working("Bringing MLflow up to date"):
            results = Results(self.store.folder)
            current = {record.id for record in split_stale(results.matching(None, None)[0])[0]}
            asked = set(results.stores if grid is None else grid)
            for target in self.targets:
                batch = [
                    Shown(record, run_id not in current, target.local or self.assignments)
                    for run_id, record in zip(results.stores, results.records)
                    if target.local or run_id in asked
                ]
                _try(target, batch, check=grid is None)
        return not any(target.failed for target in self.targets)


def public_address(uri: str) -> str:
    """Without a user, a password or a query. Where those cannot be told from the host, without that too."""
    scheme, slashes, rest = uri.partition("://") if "://" in uri else ("", "", uri)
    user, _, place = rest.rpartition("@")
    return scheme + slashes + ("..." if re.search("[?#;]", user) else re.split("[?#;]", place)[0])


def _try(target: _Target, batch: Sequence[Shown], check: bool) -> None:
    """In a thread, which Ctrl-C does not reach: SQLAlchemy prints a traceback when it is interrupted."""

    def attempt() -> None:
        try:
            target.send(batch, check)
            target.failed = False
        except Exception as error:
            if not (target.stopped or target.failed):
                _warn(target, error)
            target.failed = True

    thread = threading.Thread(target=attempt, daemon=True)
    try:
        thread.start()
        while thread.is_alive():
            thread.join(WAKE_SECONDS)
    except KeyboardInterrupt:
        target.stopped = True
        raise


def _warn(target: _Target, error: Exception) -> None:
    while (deeper := error.__cause__ or error.__context__) and isinstance(deeper, Exception):
        error = deeper
    cause = " ".join(str(error).split())[:200]
    if target.secret and not isinstance(error, InputError):
        cause = getattr(error, "strerror", None) or type(error).__name__
    may_pass = isinstance(error, ConnectionError | TimeoutError | sqlite3.OperationalError)
    advice = "Once it answers" if may_pass else "Once you have mended that"
    log.warning(
        "Cannot log to %s (%s). Nothing is lost. %s, `multiview-bench sync` sends what is missing.",
        *(target.name, cause, advice),
    )
