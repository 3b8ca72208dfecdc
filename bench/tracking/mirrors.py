"""Copies records to the folder's database and to a team's server. Neither can stop a grid."""

import logging
import re
import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from bench.store.folder import Store
from bench.store.record import Record
from bench.tracking.glance import not_in

if TYPE_CHECKING:
    from mlflow import MlflowClient

    from bench.tracking.mirror import Mirror

DATABASE = "mlflow.db"
WAKE_SECONDS = 0.2
"""On Windows, Ctrl-C does not end a wait without a limit."""
log = logging.getLogger(__name__)


@dataclass
class _Target:
    name: str
    lock: str
    connect: "Callable[[], MlflowClient]"
    shared: bool = False
    mirror: "Mirror | None" = None
    """None while it is out of reach."""


class Mirrors:
    def __init__(self, store: Store, tracking_uri: str | None = None, *, local: bool = True) -> None:
        self.store = store
        self._interrupted = self._connected = False
        self.targets = [_Target(str(store.folder / DATABASE), "mlflow", self._local)] if local else []
        if uri := tracking_uri:
            without_password = re.sub(r"//[^/]*@", "//", uri)
            self.targets.append(_Target(without_password, "mlflow-server", lambda: self._remote(uri), True))

    def _local(self) -> "MlflowClient":
        from bench.tracking.database import open_database

        return open_database(self.store.folder / DATABASE)

    @staticmethod
    def _remote(uri: str) -> "MlflowClient":
        from mlflow import MlflowClient

        return MlflowClient(uri)

    def may_be_behind(self) -> bool:
        """False only where it is sure that `catch_up` has nothing to send."""
        if not self.targets or any(target.shared for target in self.targets):
            return bool(self.targets)
        return not_in(self.store.folder / DATABASE, self.store.records()) != []

    def catch_up(self, grid: Collection[str] | None = None) -> bool:
        """Connect where needed, and send all that is missing. True if nothing is left."""
        if grid is not None and not self.may_be_behind():
            return True
        for target in self.targets:
            self._tolerating(target, partial(self._catch_up, grid=grid))
        return all(target.mirror for target in self.targets)

    def log(self, run_id: str) -> None:
        if record := self.store.record(run_id):
            for target in self.targets:
                if not self._connected:
                    self._tolerating(target, partial(self._catch_up, grid=[run_id]))
                elif target.mirror:
                    self._tolerating(target, partial(self._send, records=[record]))
            self._connected = True

    def _catch_up(self, target: _Target, grid: Collection[str] | None) -> None:
        from bench.tracking.mirror import Mirror

        records = self.store.records()
        if target.shared and grid is not None:
            records = [record for record in records if record.id in grid]
        with self.store.lock(target.lock):
            target.mirror = target.mirror or Mirror(target.connect(), self.store, target.shared)
            pending = None if target.shared else not_in(self.store.folder / DATABASE, records)
            if pending is None:
                pending = list(target.mirror.pending(records))
        if len(pending) > 100:
            log.info("Copying %d runs to %s", len(pending), target.name)
        self._send(target, pending)

    def _send(self, target: _Target, records: Sequence[Record]) -> None:
        for record in records:
            if target.mirror and not self._interrupted:
                with self.store.lock(target.lock):
                    target.mirror.send(record)

    def _tolerating(self, target: _Target, step: Callable[[_Target], None]) -> None:
        """In a thread, which Ctrl-C does not reach: SQLAlchemy prints a traceback when it is interrupted."""

        def attempt() -> None:
            try:
                step(target)
            except Exception as error:
                target.mirror = None
                if not self._interrupted:
                    _warn(target, error)

        thread = threading.Thread(target=attempt, daemon=True)
        try:
            thread.start()
            while thread.is_alive():
                thread.join(WAKE_SECONDS)
        except KeyboardInterrupt:
            self._interrupted = True
            raise


def _warn(target: _Target, error: Exception) -> None:
    while (deeper := error.__cause__ or error.__context__) and isinstance(deeper, Exception):
        error = deeper
    log.warning(
        "Cannot log to %s (%s). Nothing is lost: the next run or `python -m bench sync` catches up.",
        target.name,
        " ".join(str(error).split())[:200],
    )
