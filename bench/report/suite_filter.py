"""Find a suite's runs among stored ones, without its data and without importing a method."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from bench.errors import InputError
from bench.report.grid import Placing, grouped
from bench.store.record import Record
from bench.suites import DataEntry, MethodEntry, Suite, expand, load_preset
from methods.catalogue import catalogue

Entries = list[tuple[int, MethodEntry]]
"""Each with its place in the suite."""


def of_suite(
    records: Sequence[Record], suite: Suite, any_method: bool, some_data: bool = False
) -> tuple[list[Record], dict[str, Placing], list[str]]:
    """The runs that the suite asks for, their places by id, and notes on what it lacks and leaves out.

    A user's own methods join at their defaults. With `any_method`, so do the other built-in ones.
    With `some_data`, the user chose among the data sets, so the others are not lacking.
    """
    on_data = {id(run): run for entry in suite.datasets for run in _runs_on(records, entry)}.values()
    kept, n_eligible = [], 0
    for runs, entries in _by_method(on_data, suite):
        own = is_own(runs[0])
        if entries:
            kept += [run for run in runs if _entry_of(run, entries)]
        elif own or any_method or not suite.methods:
            defaults = [run for run in runs if _has_settings(run, {})]
            kept += runs if own and not defaults else defaults
        else:
            continue
        n_eligible += len(runs)
    kept = _preferring(kept, lambda run: run.effort == suite.effort)
    kept = _preferring(kept, lambda run: run.precision == "float32")
    kept = _preferring(kept, lambda run: bool(suite.preset) or not run.preset)
    return kept, placings_in(suite, kept), _notes(suite, kept, n_eligible - len(kept), any_method, some_data)


def listed_by(suite: Suite, records: Iterable[Record]) -> list[Record]:
    """The runs of the suite's methods and settings, on any data; if it lists none, those at defaults."""
    return [
        run
        for runs, entries in _by_method(records, suite)
        for run in runs
        if (_entry_of(run, entries) if suite.methods else _has_settings(run, {}))
    ]


def placings_in(suite: Suite, records: Sequence[Record]) -> dict[str, Placing]:
    """By id."""
    places = reversed(list(enumerate(suite.datasets)))
    columns = {id(run): place for place, entry in places for run in _runs_on(records, entry)}
    placings = {}
    for runs, entries in _by_method(records, suite):
        for run in runs:
            place, entry = _entry_of(run, entries) or (-1, None)
            placings[run.id] = Placing(place, columns.get(id(run), -1), entry.label if entry else None)
    return placings


def is_own(run: Record) -> bool:
    """Whether the method is a user's, not a built-in one."""
    return run.method_file is not None or run.method_reference != run.method


def names_data(suite: Suite, name: str) -> bool:
    return any(_is_named(name, entry) for entry in suite.datasets)


def _notes(
    suite: Suite, kept: Sequence[Record], n_others: int, any_method: bool, some_data: bool
) -> list[str]:
    lacking = [_data_text(entry) for entry in suite.datasets if not (some_data or _runs_on(kept, entry))]
    if kept and not any_method:
        lacking += sorted(_expected_methods(suite) - {run.method for run in kept})
    notes = [
        suite.note,
        f"The suite also asks for these, which have no runs: {', '.join(lacking)}." * bool(lacking),
        f"Left out: {n_others} run(s) with settings or an effort that the suite does not list."
        * bool(n_others),
    ]
    return list(filter(None, notes))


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
    traits = ", ".join(filter(None, ["+".join(entry.views or ()), entry.split]))
    return Path(entry.name).name + (f" ({traits})" if traits else "")
