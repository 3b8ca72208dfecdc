"""Choose the records that a table is about."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from bench.errors import InputError, unknown
from bench.record import Record
from bench.report.grid import Grid, grouped
from bench.report.suite_filter import of_suite
from bench.revisions import file_revision
from bench.store import Store
from bench.suites import load_suite
from methods.catalogue import catalogue

Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Selection:
    records: list[Record]
    """In both row orders."""
    stale: frozenset[str] = frozenset()
    """The ids of those that are shown although stale."""
    notes: tuple[str, ...] = ()
    metrics: list[str] | None = None
    """Those that the suite asks for."""
    narrowed: bool = False

    @classmethod
    def read(
        cls,
        results: Path | str,
        methods: Names = None,
        datasets: Names = None,
        suite: Path | str | None = None,
        stale: bool = False,
    ) -> "Selection":
        records = matching(matching(Store(results).records(), "method", methods), "dataset", datasets)
        notes: list[str] = []
        metrics = None
        if suite is not None:
            asked = load_suite(suite)
            metrics = asked.metrics
            records, notes = of_suite(records, asked, any_method=bool(methods))
        current, old = split_stale(records)
        if old:
            notes.append(_stale_note(old, shown=stale))
        marked = frozenset(record.id for record in old if stale)
        narrowed = bool(methods or datasets or suite)
        return cls(records if stale else current, marked, tuple(notes), metrics, narrowed)

    def among(self, trials: Sequence[Record]) -> list[Record]:
        """A sweep's runs, less those of methods and data sets that were not asked for."""
        shown = {(run.method, run.dataset) for run in self.records}
        return [run for run in trials if not self.narrowed or (run.method, run.dataset) in shown]

    @cached_property
    def grid(self) -> Grid:
        """Of the shuffled runs, the only ones that are results."""
        return Grid.of((record for record in self.records if record.row_order == "shuffled"), self.stale)


def split_stale(records: Iterable[Record]) -> tuple[list[Record], list[Record]]:
    """The records of each method as it is now, and those of its other revisions."""
    current: list[Record] = []
    stale: list[Record] = []
    for runs in grouped(records, lambda record: (record.method, record.method_file)):
        revisions = _current_revisions(runs)
        for record in runs:
            (current if record.revision in revisions else stale).append(record)
    return current, stale


def _current_revisions(runs: Sequence[Record]) -> set[str]:
    newest = max(runs, key=lambda record: record.finished_at)
    if newest.method_file is None and newest.method in catalogue():
        return {str(catalogue()[newest.method].info.revision)}
    if newest.method_file is not None and Path(newest.method_file).is_file():
        ending = f"+{file_revision(Path(newest.method_file))}"
        return {record.revision for record in runs if record.revision.endswith(ending)}
    return {newest.revision}


def _stale_note(stale: Sequence[Record], shown: bool) -> str:
    methods = ", ".join(sorted({record.method for record in stale}))
    if shown:
        return f"Rows marked stale come from another revision of their method: {methods}."
    return f"Left out: {len(stale)} stale run(s) of {methods}, from another revision; --stale shows them."


def matching(records: Sequence[Record], field: str, patterns: Names) -> list[Record]:
    """The records whose `method` or `dataset` is one of these names or globs."""
    if not patterns:
        return list(records)
    known = sorted({getattr(record, field) for record in records})
    wanted: set[str] = set()
    for pattern in patterns.split(",") if isinstance(patterns, str) else patterns:
        glob = "*" if pattern == "all" else pattern.strip().lower()
        found = [pattern] if pattern in known else [name for name in known if fnmatchcase(name.lower(), glob)]
        if not found:
            raise InputError(f"among these results: {unknown(field, pattern, known)}")
        wanted.update(found)
    return [record for record in records if getattr(record, field) in wanted]
