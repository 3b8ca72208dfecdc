"""Joins results folders. Of two records of one run, the more useful stands."""

from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from bench.files import atomic
from bench.report.sweeps import trials_folder
from bench.store.folder import Store
from bench.store.record import Record


def merge(sources: Sequence[Path], into: Path, *, records_only: bool = False) -> Counter[str]:
    """Counts the runs `added`, `replaced` and `already there`. Sources are only read."""
    # Every folder is checked before any is written.
    stores = [Store(source) for source in sources]
    swept = [Store(trials) for source in sources if (trials := trials_folder(source)).is_dir()]
    target = Store.create(into)
    counts: Counter[str] = Counter()
    for store in stores:
        counts += _copy_runs(store, target, records_only)
    for store in swept:
        trials_target = Store.create(trials_folder(into))
        counts += _copy_runs(store, trials_target, records_only)
        for plan in store.folder.glob("plans/[!.]*.json"):
            with atomic(trials_target.folder / "plans" / plan.name) as stream:
                stream.write(plan.read_bytes())
    return counts


def _copy_runs(source: Store, target: Store, records_only: bool) -> Counter[str]:
    records = source.records()
    for key in set() if records_only else {record.data_key for record in records}:
        if not target.has_data(key) and (facts := source.data_facts(key)):
            target.put_data(key, facts, source.data_arrays(key))
    for request in [] if records_only else source.requests():
        target.put_request(request)
    return Counter(_copy_run(record, source, target, records_only) for record in records)


def _copy_run(record: Record, source: Store, target: Store, records_only: bool) -> str:
    # A folder of records alone is meant for version control, where lock files would be clutter.
    with nullcontext() if records_only else target.lock(record.id):
        earlier = target.record(record.id)
        if earlier and _worth(earlier, target) >= _worth(record, None if records_only else source):
            return "already there"
        if records_only:
            target.put(record)
        else:
            target.put(record, source.arrays(record.id), source.model(record.id))
    return "replaced" if earlier else "added"


def _worth(record: Record, store: Store | None) -> tuple[bool, bool, bool, float]:
    """A result before a failure; then one with its assignments, then with its model; then the later."""
    ok, finished_at = record.precedence
    if store is None:
        return ok, False, False, finished_at
    return ok, bool(store.arrays(record.id)), store.has_model(record.id), finished_at
