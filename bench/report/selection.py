"""The runs that a table or a figure is about."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import pandas as pd

from bench.corruptions import Asked, corruptions_named
from bench.errors import InputError, unknown
from bench.grouping import Names, listed
from bench.locations import DEFAULT_RESULTS, SUITES
from bench.report.metrics import Metric, metrics_named
from bench.report.runs import Placing, tidy
from bench.report.snapshots import SELECTS, SNAPSHOT_SCORES, Select, selected
from bench.report.suite_filter import names_data, of_suite, suite_notes
from bench.report.tables.table import Table
from bench.store.record import Record
from bench.store.selection import Results, by_revision
from bench.suites import TRACKS, Suite, load_suite, shipped

Audience = Literal["owner", "others", "readers"]
"""Others get no path or print. Readers also get the names that papers use, in place of those to type."""


@dataclass(frozen=True)
class Query:
    """The options that `table`, `figure` and `report` share."""

    methods: Names = None
    datasets: Names = None
    suite: Path | str | None = None
    stale: bool = False
    corrupt: Asked = ()
    select: Select = "final"


@dataclass(frozen=True)
class Selection:
    records: Sequence[Record]
    results: Results | None = None
    """None for runs that were just made."""
    query: Query = Query()
    suite: Suite | None = None
    stale: frozenset[str] = frozenset()
    placings: Mapping[str, Placing] = field(default_factory=dict)
    notes: Sequence[str] = ()
    audience: Audience = "owner"

    @classmethod
    def of(cls, results: Results, query: Query) -> "Selection":
        if query.select not in SELECTS:
            raise unknown("selection", query.select, SELECTS)
        suite = None if query.suite is None else load_suite(query.suite)
        records, notes = results.matching(
            query.methods, query.datasets, query.stale, lambda name: not suite or names_data(suite, name)
        )
        if query.corrupt or suite:
            asked = corruptions_named(query.corrupt or (suite.corrupt if suite else ()))
            records = [run for run in records if run.corruption in asked]
        placings: dict[str, Placing] = {}
        if suite:
            records, placings, n_others = of_suite(records, suite, any_method=bool(query.methods))
        current, old, stale_notes = by_revision(records, query.stale, results.predates_upgrade)
        records = [*current, *old]
        if suite:
            notes += suite_notes(suite, records, n_others, bool(query.methods), bool(query.datasets))
        stale = frozenset(run.id for run in old)
        return cls(records, results, query, suite, stale, placings, [*notes, *stale_notes])

    def tracks(self) -> list["Selection"]:
        """The shipped results are read a track at a time, and any folder of the user's after them."""
        results, query = self.results, self.query
        if not (results and results.shipped) or query.suite or query.datasets or query.corrupt:
            return [self]
        found = [Selection.of(results, replace(query, suite=t)) for t in TRACKS if t in shipped(SUITES)]
        if own := [run for run in self.records if run.id not in results.shipped]:
            found.append(replace(self, records=own, results=Results(results.own_folders), notes=()))
        return [replace(one, audience=self.audience) for one in found]

    def of_column(self, column: int) -> "Selection":
        """Its rows and its column keep their labels."""
        runs = self.runs[self.runs["column"] == column]
        narrowed = replace(self, query=replace(self.query, datasets=[runs["record"].iloc[0].dataset]))
        vars(narrowed)["runs"] = runs  # It fills the cached property.
        return narrowed

    @property
    def name(self) -> str:
        """Of its suite, if it has one."""
        return Path(self.query.suite or "").stem

    @property
    def title(self) -> str:
        return self.name.replace("_", " ").capitalize() or "Your runs"

    @property
    def is_track(self) -> bool:
        """Whether it is a track of the shipped results, which is shown even if it is empty."""
        return bool(self.results and self.results.shipped) and self.query.suite in TRACKS

    @cached_property
    def in_both_orders(self) -> pd.DataFrame:
        runs = tidy(
            {run.id: selected(run, self.query.select) for run in self.records},
            self.stale,
            self.placings,
            self.results.shipped if self.results else (),
            share=self.audience != "owner",
            display=self.audience == "readers",
        )
        return runs.assign(competes=False, ranked=False) if self.query.select == "oracle" else runs

    @cached_property
    def runs(self) -> pd.DataFrame:
        """The shuffled runs, the only ones that are results."""
        return self.in_both_orders.query("row_order == 'shuffled'")

    @cached_property
    def asked_runs(self) -> pd.DataFrame:
        """Corrupted runs count only with `--corrupt` or a suite, or for want of clean ones."""
        clean = self.runs[self.runs["corruption"] == ""]
        return self.runs if self.query.corrupt or self.suite or clean.empty else clean

    def metrics(self, asked: Names = None) -> list[Metric] | None:
        """Those asked for, else the suite's, else none."""
        names = asked if asked is not None else (self.suite.metrics or None) if self.suite else None
        if names is None:
            return None
        metrics = metrics_named(names)
        if self.query.select == "final":
            return metrics
        held = [metric for metric in metrics if metric.kind == "cost" or metric.name in SNAPSHOT_SCORES]
        if asked is not None and held != metrics:
            raise InputError(f"--select {self.query.select} gives only {', '.join(SNAPSHOT_SCORES)}")
        return held or None

    def titled(self, table: Table, among_others: bool) -> Table:
        """The table with this selection's notes and, among those of other tracks, its name."""
        title = f"{self.title}: {table.title}" if among_others else table.title
        frame = table.frame if self.query.select == "final" else table.frame.assign(select=self.query.select)
        return replace(table, title=title, notes=[*table.notes, *self.notes], frame=frame, caveats=self.notes)

    def command(self, *words: str) -> str:
        """It repeats this choice. RESULTS stands for a folder's path, since a report is passed on."""
        query = self.query
        options = [
            ("--results", _shown_folder(name)) for name in (self.results.folders if self.results else ())
        ]
        options += [
            ("--methods", ",".join(listed(query.methods))),
            ("--datasets", ",".join(listed(query.datasets))),
        ]
        options.append(("--suite", Path(query.suite or "").name))
        if query.corrupt:
            options += [("--corrupt", name or "missing=0") for name in corruptions_named(query.corrupt)]
        flags = [word for pair in options if pair[1] for word in pair]
        return shlex.join(["multiview-bench", *words, *flags, *(["--stale"] if query.stale else [])])


def _shown_folder(name: str) -> str:
    path = Path(name)
    return path.as_posix() if path == DEFAULT_RESULTS or name == path.name else "RESULTS"
