"""Choose the records that a table is about."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from bench.corruptions import Asked, corruptions_named
from bench.errors import InputError, unknown
from bench.locations import REFERENCE
from bench.report.grid import Grid, Placing
from bench.report.metrics import Metric, metrics_named
from bench.report.suite_filter import names_data, of_suite
from bench.store.folder import Store
from bench.store.record import DataFacts, Record
from bench.store.selection.contents import Contents, renamed
from bench.store.selection.staleness import not_superseded, split_stale
from bench.suites import load_suite

Names = str | Sequence[str] | None
Folders = Path | str | Sequence[Path | str]


@dataclass(frozen=True)
class Selection:
    records: list[Record]
    """In both row orders."""
    stale: frozenset[str] = frozenset()
    """The ids of those that are shown although stale."""
    notes: tuple[str, ...] = ()
    suite_metrics: list[Metric] | None = None
    narrowed: bool = False
    placings: Mapping[str, Placing] = field(default_factory=dict)
    corruptions_asked: bool = False
    """Whether the corrupted runs were asked for, and are not just in the folder too."""
    folders: tuple[str, ...] = ()
    """As the user wrote them."""
    options: tuple[str, ...] = ()
    """Those that repeat this choice on the command line."""
    homes: Mapping[str, Store] = field(default_factory=dict)
    """By id, the folder that a record is from."""

    @classmethod
    def read(
        cls,
        results: Folders,
        methods: Names = None,
        datasets: Names = None,
        suite: Path | str | None = None,
        stale: bool = False,
        *,
        corrupt: Asked = (),
        outlive: bool = False,
    ) -> "Selection":
        """With `outlive`, runs of an earlier revision stay until their method has been run again."""
        folders = [str(results)] if isinstance(results, str | Path) else list(map(str, results))
        stored, homes, contents = _read([open_results(folder) for folder in folders])
        asked = None if suite is None else load_suite(suite)
        wanted = _matching({run.method for run in stored}, "method", _listed(methods))
        records = [run for run in stored if run.method in wanted]
        names = [name for name in contents.names if not asked or names_data(asked, name)]
        records, notes = _of_data(records, contents, names, _listed(datasets), stale)
        corruptions = corruptions_named(corrupt) if corrupt else asked.corruptions if asked else None
        records = [run for run in records if corruptions is None or run.corruption in corruptions]
        placings: dict[str, Placing] = {}
        if asked:
            records, placings, lacks = of_suite(
                records, asked, any_method=bool(methods), some_data=bool(datasets)
            )
            notes += lacks
        current, old = split_stale(records)
        kept = old if stale else not_superseded(old, current) if outlive else []
        options = [
            *(("--results", folder) for folder in folders),
            ("--methods", ",".join(_listed(methods))),
            ("--datasets", ",".join(_listed(datasets))),
            ("--suite", str(suite or "")),
            *(("--corrupt", name or "missing=0") for name in corruptions or () if corrupt),
        ]
        return cls(
            [*current, *kept],
            frozenset(record.id for record in kept),
            (*notes, *_stale_notes(old, kept, asked_for=stale)),
            metrics_named(asked.metrics) if asked and asked.metrics else None,
            bool(methods or datasets or suite),
            placings,
            corruptions is not None,
            tuple(folders),
            (*(word for pair in options if pair[1] for word in pair), *["--stale"] * stale),
            homes,
        )

    def store_of(self, record: Record) -> Store:
        return self.homes[record.id]

    def facts_of(self, record: Record) -> DataFacts | None:
        return self.store_of(record).data_facts(record.data_key) if record.id in self.homes else None

    def command(self, name: str, *more: str) -> str:
        return shlex.join(["multiview-bench", name, *self.options, *more])

    def among(self, trials: Sequence[Record]) -> list[Record]:
        """A sweep's runs, less those of methods and data sets that were not asked for."""
        shown = {(run.method, run.dataset) for run in self.records}
        return [run for run in trials if not self.narrowed or (run.method, run.dataset) in shown]

    @cached_property
    def grid(self) -> Grid:
        """Of the shuffled runs, the only ones that are results."""
        shuffled = (record for record in self.records if record.row_order == "shuffled")
        return Grid.of(shuffled, self.stale, self.placings)


def open_results(folder: Path | str) -> Store:
    """`reference` is the shipped results, unless the user has a results folder of that name."""
    shipped = str(folder) == "reference" and not Path("reference/format.json").exists()
    return Store(REFERENCE if shipped else folder)


def is_shipped(store: Store) -> bool:
    return store.folder == REFERENCE.resolve()


def _read(stores: Sequence[Store]) -> tuple[list[Record], dict[str, Store], Contents]:
    found = [(record, store, is_shipped(store)) for store in stores for record in store.records()]
    # Of two records of one run, the user's own stands before the shipped one, which has no arrays.
    found.sort(key=lambda item: (item[0].status == "ok", not item[2], item[0].finished_at))
    standing = dict(sorted({record.id: (record, store) for record, store, _ in found}.items()))
    contents = Contents(
        [record for record, _, _ in found],
        [request for store in stores for request in store.requests()],
        lasting={record.data_digest for record, _, shipped in found if shipped},
    )
    homes = {key: store for key, (_, store) in standing.items()}
    return [record for record, _ in standing.values()], homes, contents


def _of_data(
    records: list[Record], contents: Contents, names: list[str], patterns: list[str], every_content: bool
) -> tuple[list[Record], list[str]]:
    digests = {run.data_digest for run in records}
    addressed = {text: contents.addressed(text) for text in patterns if text not in contents.names}
    if patterns:
        plain = [pattern for pattern in patterns if not addressed.get(pattern)]
        known = {content.name for content in contents.all if content.digest in digests}
        names = sorted(_matching(known, "dataset", plain)) if plain else []
    chosen, notes = contents.latest(names, digests)
    if every_content:
        chosen, notes = [content for content in contents.all if content.name in names], []
    return renamed(records, [*chosen, *(content for own in addressed.values() for content in own)]), notes


def _stale_notes(old: Sequence[Record], kept: Sequence[Record], asked_for: bool) -> list[str]:
    def methods(records: Iterable[Record]) -> str:
        return ", ".join(sorted({record.method for record in records}))

    if asked_for:
        return [f"Rows marked stale come from another revision of their method: {methods(old)}."] * bool(old)
    shown = set(map(id, kept))
    hidden = [record for record in old if id(record) not in shown]
    earlier = f"The runs of {methods(kept)} are of an earlier revision; a new run may give other clusters."
    left = f"Left out: {len(hidden)} stale run(s) of {methods(hidden)}, from another revision"
    return [earlier] * bool(kept) + [f"{left}; --stale shows them."] * bool(hidden)


def _listed(names: Names) -> list[str]:
    return [
        name.strip() for name in (names.split(",") if isinstance(names, str) else names or ()) if name.strip()
    ]


def _matching(known: set[str], kind: str, patterns: Sequence[str]) -> set[str]:
    """Those of the known names that are among these names or globs; all, if there are none."""
    wanted: set[str] = set()
    for pattern in patterns:
        glob = "*" if pattern == "all" else pattern.lower()
        found = [pattern] if pattern in known else [name for name in known if fnmatchcase(name.lower(), glob)]
        if not found:
            raise InputError(f"among these results: {unknown(kind, pattern, sorted(known))}")
        wanted.update(found)
    return wanted if patterns else known
