"""Which stored runs a command means: by name, of each file's latest content, and of each method as it is."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from bench import __version__
from bench.errors import InputError, unknown
from bench.grouping import Names, listed
from bench.locations import REFERENCE
from bench.store.folder import Store
from bench.store.record import Record
from bench.store.selection.contents import Contents, renamed
from bench.store.selection.staleness import not_superseded, split_stale

Folders = Path | str | Sequence[Path | str]


def choose_records(
    results: Folders, methods: Names = None, datasets: Names = None, stale: bool = False
) -> tuple[list[Record], list[str]]:
    """The runs that `--methods`, `--datasets` and `--stale` ask for, and notes on those left out."""
    records, notes = Results(results).matching(methods, datasets, every_content=stale)
    current, old, more = by_revision(records, stale, outlives=lambda run: True)
    return [*current, *old], [*notes, *more]


class Results:
    """One or more results folders, read as one."""

    def __init__(self, folders: Folders) -> None:
        self.folders = [str(folders)] if isinstance(folders, str | Path) else list(map(str, folders))
        stores = {folder: _open(folder) for folder in self.folders}
        self.own_folders = [name for name, store in stores.items() if store.folder != REFERENCE.resolve()]
        found = [
            (record, store, name in self.own_folders)
            for name, store in stores.items()
            for record in store.records()
        ]
        # Of two records of one run, the user's own stands before the shipped one, which has no arrays.
        found.sort(key=lambda item: (item[0].status == "ok", item[2], item[0].finished_at))
        standing = dict(sorted({item[0].id: item for item in found}.items()))
        self.records = [record for record, _, _ in standing.values()]
        self.stores = {run: store for run, (_, store, _) in standing.items()}
        self.shipped = {run for run, (_, _, own) in standing.items() if not own}
        self._contents = Contents(
            [record for record, _, _ in found],
            [request for store in stores.values() for request in store.requests()],
            lasting={record.data_digest for record, _, own in found if not own},
        )

    def predates_upgrade(self, run: Record) -> bool:
        """Whether it is the user's run of a built-in method, made by another release."""
        own = run.method_file is None and run.id not in self.shipped
        return own and run.versions.get("bench", __version__) != __version__

    def matching(
        self,
        methods: Names,
        datasets: Names,
        every_content: bool = False,
        usual: Callable[[str], bool] = lambda name: True,
    ) -> tuple[list[Record], list[str]]:
        """Records, and notes on earlier contents. `usual` chooses among the data sets if none is named."""
        wanted = matching_names({run.method for run in self.records}, "method", listed(methods))
        records = [run for run in self.records if run.method in wanted]
        contents, patterns, digests = self._contents, listed(datasets), {run.data_digest for run in records}
        addressed = {text: contents.addressed(text) for text in patterns if text not in contents.names}
        plain = [pattern for pattern in patterns if not addressed.get(pattern)]
        known = {content.name for content in contents.all if content.digest in digests}
        names = matching_names(known, "dataset", plain) if plain else set()
        if not patterns:
            names = set(filter(usual, known))
        chosen, notes = contents.latest(names, digests)
        if every_content:
            chosen, notes = [content for content in contents.all if content.name in names], []
        return renamed(records, [*chosen, *(one for own in addressed.values() for one in own)]), notes


def _open(folder: str) -> Store:
    """`reference` is the shipped results, unless the user has a results folder of that name."""
    shipped = folder == "reference" and not Path("reference/format.json").exists()
    return Store(REFERENCE if shipped else folder)


def by_revision(
    records: Sequence[Record], stale: bool, outlives: Callable[[Record], bool]
) -> tuple[list[Record], list[Record], list[str]]:
    """The current runs, the stale ones to keep, and notes.

    A stale run that `outlives` its revision stays until its method has been run again on its data.
    """
    current, old = split_stale(records)
    if stale:
        note = f"Rows marked stale come from another revision of their method: {_methods(old)}."
        return current, old, [note] if old else []
    kept, notes = not_superseded(filter(outlives, old), current), []
    if kept:
        notes.append(
            f"The runs of {_methods(kept)} are of an earlier revision; a new run may give other clusters."
        )
    shown = set(map(id, kept))
    if hidden := [run for run in old if id(run) not in shown]:
        notes.append(
            f"Left out: {len(hidden)} stale run(s) of {_methods(hidden)}, from another revision; "
            "--stale shows them."
        )
    return current, kept, notes


def _methods(records: Sequence[Record]) -> str:
    return ", ".join(sorted({record.method for record in records}))


def matching_names(known: set[str], kind: str, patterns: Sequence[str]) -> set[str]:
    """Those of the known names that are among these names or globs; all, if there are none."""
    wanted: set[str] = set()
    for pattern in patterns:
        glob = "*" if pattern == "all" else pattern.lower()
        found = [pattern] if pattern in known else [name for name in known if fnmatchcase(name.lower(), glob)]
        if not found:
            raise InputError(f"among these results: {unknown(kind, pattern, sorted(known))}")
        wanted.update(found)
    return wanted if patterns else known
