"""Find a suite's runs among stored ones, without its data and without importing a method."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from bench.errors import InputError
from bench.grouping import grouped
from bench.report.runs import Placing, is_outside
from bench.store.record import Record
from bench.store.selection.naming import with_traits
from bench.suites import DataEntry, MethodEntry, Suite, expand, load_preset
from methods.catalogue import catalogue

Entries = list[tuple[int, MethodEntry]]
"""Each with its place in the suite."""


def of_suite(
    records: Sequence[Record], suite: Suite, any_method: bool
) -> tuple[list[Record], dict[str, Placing], int]:
    """The runs that the suite asks for, their places by id, and how many others its methods have there."""
    on_data = list({id(run): run for entry in suite.datasets for run in _runs_on(records, entry)}.values())
    kept = listed_by(suite, on_data, any_method)
    methods = {run.method for run in kept}
    kept = _preferring(kept, lambda run: run.effort == suite.effort)
    kept = _preferring(kept, lambda run: run.precision == "float32")
    kept = _preferring(kept, lambda run: bool(suite.preset) or not run.preset)
    return kept, placings_in(suite, kept), sum(run.method in methods for run in on_data) - len(kept)


def listed_by(suite: Suite, records: Iterable[Record], any_method: bool = False) -> list[Record]:
    """The runs of the suite's methods and settings, on any data.

    Methods that are not built in join at their defaults. With `any_method`, so do the other built-in ones.
    """
    kept = []
    for runs, entries in _by_method(records, suite):
        defaults = [run for run in runs if _has_settings(run, {})]
        if entries:
            kept += [run for run in runs if _entry_of(run, entries)]
        elif is_outside(runs[0]):
            kept += defaults or runs
        elif any_method or not suite.methods:
            kept += defaults
    return kept


def placings_in(suite: Suite, records: Sequence[Record]) -> dict[str, Placing]:
    """By id."""
    places = reversed(list(enumerate(suite.datasets)))
    columns = {id(run): place for place, entry in places for run in _runs_on(records, entry)}
    placings = {}
    for runs, entries in _by_method(records, suite):
        for run in runs:
            place, entry = _entry_of(run, entries) or (-1, None)
            label, latex = (entry.label, entry.latex) if entry else (None, None)
            placings[run.id] = Placing(place, columns.get(id(run), -1), label, latex)
    return placings


def names_data(suite: Suite, name: str) -> bool:
    return any(_is_named(name, entry) for entry in suite.datasets)


def suite_notes(
    suite: Suite, kept: Sequence[Record], n_others: int, some_methods: bool, some_data: bool
) -> list[str]:
    """Where the user chose among the methods or the data sets, the others are not lacking."""
    notes = [suite.note] if suite.note else []
    lacking = [_data_text(entry) for entry in suite.datasets if not (some_data or _runs_on(kept, entry))]
    if kept and not some_methods:
        lacking += sorted(_expected_methods(suite) - {run.method for run in kept})
    if lacking:
        notes.append(f"Incomplete: the suite also asks for these, which have no runs: {', '.join(lacking)}.")
    if n_others:
        notes.append(f"Left out: {n_others} run(s) with settings or an effort that the suite does not list.")
    return notes


def _expected_methods(suite: Suite) -> set[str]:
    """The built-in ones. Few data sets suit those that use class names, so a glob does not expect them."""
    patterns = [entry.name.lower() for entry in suite.methods]
    built_in = set(expand(patterns)) & catalogue().keys()
    return {name for name in built_in if name in patterns or not catalogue()[name].info.uses_class_names}


def _by_method(records: Iterable[Record], suite: Suite) -> Iterator[tuple[list[Record], Entries]]:
    """Each method's runs, with the suite's entries for it."""
    listed = [(place, entry, expand([entry.name])) for place, entry in enumerate(suite.methods)]
    for runs in grouped(records, lambda run: (run.method, run.method_reference)):
        yield (
            runs,
            [(place, entry) for place, entry, names in listed if any(_is_method(runs[0], n) for n in names)],
        )


def _entry_of(run: Record, entries: Entries) -> tuple[int, MethodEntry] | None:
    """The first that asks for this run; but one that names the row goes before a glob that covers it too."""
    fitting = [(place, entry) for place, entry in entries if _has_settings(run, entry.set)]
    return min(fitting, key=lambda item: (item[1].label is None, item[0]), default=None)


def _is_method(run: Record, name: str) -> bool:
    def spelt(reference: str) -> str:
        # The suite's path is relative and the record's absolute, so the file's name and the class must do.
        return Path(reference).name.replace(":", ".")

    return name == run.method or spelt(name) == spelt(run.method_reference)


def _preferring(runs: Iterable[Record], wanted: Callable[[Record], bool]) -> list[Record]:
    """Those that are wanted; but all if none is, as after `run --suite NAME --effort quick`."""
    runs = list(runs)
    return list(filter(wanted, runs)) or runs


def _preset(name: str | None) -> dict[str, dict[str, dict[str, Any]]]:
    with suppress(InputError):  # A preset's file may have gone since.
        return load_preset(name) if name else {}
    return {}


def _has_settings(run: Record, asked: Mapping[str, Any]) -> bool:
    allowed = {**_preset(run.preset).get(run.method, {}).get(run.dataset, {}), **asked}
    return all(run.settings.get(name, ...) == value for name, value in asked.items()) and all(
        allowed.get(name, ...) == value for name, value in run.overrides.items()
    )


def _is_named(name: str, entry: DataEntry) -> bool:
    path = Path(entry.name.casefold())
    return name.casefold() in (path.name, path.stem)


def _runs_on(records: Sequence[Record], entry: DataEntry) -> list[Record]:
    names = {name for name in {run.dataset for run in records} if _is_named(name, entry)}
    runs = [
        run
        for run in records
        if run.dataset in names
        and (entry.views is None or {*map(str.casefold, entry.views)} == {*map(str.casefold, run.views)})
        and entry.split == run.split
        and (entry.scaling in (None, "auto") or {entry.scaling} == set(run.scaling))
        and (
            run.k_source not in ("user", "estimated")
            if entry.clusters is None
            else entry.clusters == run.n_clusters
        )
    ]
    # Records do not say which views and scaling are the data's own: take all views, and the usual scaling.
    most_views = max((len(run.views) for run in runs), default=0)
    by_scaling = grouped(
        (run for run in runs if len(run.views) == most_views), lambda run: tuple(run.scaling)
    )
    return [run for own in by_scaling if len(own) == max(map(len, by_scaling)) for run in own]


def _data_text(entry: DataEntry) -> str:
    return with_traits(Path(entry.name).name, ["+".join(entry.views or ()), entry.split or ""])
