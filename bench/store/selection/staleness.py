"""Which runs are of their method as it is now."""

from collections.abc import Hashable, Iterable, Sequence

from bench.grouping import grouped
from bench.revisions import is_current
from bench.store.record import Record


def split_stale(records: Iterable[Record]) -> tuple[list[Record], list[Record]]:
    """The records of each method as it is now, and those of its other revisions."""
    current: list[Record] = []
    stale: list[Record] = []
    for runs in grouped(records, lambda record: (record.method, record.method_file)):
        newest = _newest_revision(runs)
        valid: list[Record] = []
        for run in runs:
            known = is_current(run)
            (valid if (run.revision == newest if known is None else known) else stale).append(run)
        # Releases hash a user's file differently, so the same code may have run under two revisions.
        last = _newest_revision(valid) if valid else None
        redone = {_work(run) for run in valid if run.revision == last}
        for run in valid:
            (current if run.revision == last or _work(run) not in redone else stale).append(run)
    return current, stale


def not_superseded(stale: Iterable[Record], current: Iterable[Record]) -> list[Record]:
    """Where a method has finished on some data only at earlier revisions, the runs of the newest of those."""
    redone = {_work(run) for run in current if run.status == "ok"}
    groups = grouped((run for run in stale if run.status == "ok" and _work(run) not in redone), _work)
    return [
        run
        for runs in groups
        for newest in [_newest_revision(runs)]
        for run in runs
        if run.revision == newest
    ]


def _work(run: Record) -> Hashable:
    return run.method, run.key("column")


def _newest_revision(runs: Sequence[Record]) -> str:
    return max(runs, key=lambda record: record.finished_at).revision
