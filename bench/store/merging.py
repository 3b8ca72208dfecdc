"""Joins results folders. Of two records of one run, the more useful stands."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from bench.store.folder import Store
from bench.store.record import Record
from bench.store.sharing import shareable


def merge(sources: Sequence[Path], into: Path, *, records_only: bool = False) -> Counter[str]:
    """Counts the runs `added`, `replaced` and `already there`. Sources are only read."""
    # Every folder is checked before any is written.
    stores = [Store(source) for source in sources]
    trials = [found for store in stores if (found := store.trials())]
    copy = _copy_records if records_only else copy_runs
    pairs = [(store, Store.create(into)) for store in stores]
    pairs += [(store, Store.create(into.expanduser() / "sweeps")) for store in trials]
    return sum((copy(source.records(), source, target) for source, target in pairs), Counter())


def copy_runs(records: Sequence[Record], source: Store, target: Store) -> Counter[str]:
    """With their arrays, models and data."""
    for key in {record.data_key for record in records}:
        if not target.has_data(key) and (facts := source.data_facts(key)):
            target.put_data(key, facts, source.data_arrays(key))
    for request in source.requests():
        target.put_request(request)
    return Counter(_copy_run(record, source, target) for record in records)


def _copy_records(records: Sequence[Record], source: Store, target: Store) -> Counter[str]:
    """Without locks: such a folder is meant for version control, where their files would be clutter."""
    held = {record.id: record for record in target.records()}
    better = [
        record
        for record in map(shareable, records)
        if record.id not in held or _worth(held[record.id], target) < _worth(record, None)
    ]
    target.put_records(better)
    fates = Counter("replaced" if record.id in held else "added" for record in better)
    return fates + Counter({"already there": len(records) - len(better)})


def _copy_run(record: Record, source: Store, target: Store) -> str:
    with target.lock(record.id):
        earlier = target.record(record.id)
        if earlier and _worth(earlier, target) >= _worth(record, source):
            return "already there"
        target.put(record, source.arrays(record.id), source.model(record.id))
    return "replaced" if earlier else "added"


def _worth(record: Record, store: Store | None) -> tuple[bool, bool, bool, float]:
    """A result before a failure; then one with its assignments, then with its model; then the later."""
    ok, finished_at = record.precedence
    if store is None:
        return ok, False, False, finished_at
    return ok, bool(store.arrays(record.id)), store.has_model(record.id), finished_at
