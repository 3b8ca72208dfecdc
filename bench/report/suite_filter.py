"""Find a suite's runs among stored ones, without its data and without importing a method."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from bench.errors import InputError
from bench.record import Record
from bench.suites import DataEntry, Suite, expand, load_preset
from methods.catalogue import catalogue


def of_suite(records: Sequence[Record], suite: Suite, any_method: bool) -> tuple[list[Record], list[str]]:
    """The runs on the suite's data with the suite's settings, and notes that say what it still lacks.

    A user's own methods always join. With `any_method`, so do the other built-in ones, at their defaults.
    """
    asked = defaultdict(list)
    for entry in suite.methods:
        for name in catalogue().keys() & expand([entry.name]):
            asked[name].append(entry.set)
    others: list[dict[str, Any]] = [{}] if any_method or not suite.methods else []
    preset_of = lru_cache(_preset)

    def wanted(run: Record) -> bool:
        tuned = preset_of(run.preset).get(run.method, {}).get(run.dataset, {})
        return run.method_file is not None or any(
            _has_settings(run, own, tuned) for own in asked.get(run.method, others)
        )

    kept = [run for run in records if any(_is_on(run, entry) for entry in suite.datasets) and wanted(run)]
    lacking = [_data_text(entry) for entry in suite.datasets if not any(_is_on(run, entry) for run in kept)]
    if kept and not any_method:
        lacking += sorted(asked.keys() - {run.method for run in kept})
    notes = [
        suite.note,
        f"The suite also asks for these, which have no runs: {', '.join(lacking)}." * bool(lacking),
    ]
    return kept, list(filter(None, notes))


def _preset(name: str | None) -> dict[str, dict[str, dict[str, Any]]]:
    with suppress(InputError):  # A preset's file may have gone since.
        return load_preset(name) if name else {}
    return {}


def _has_settings(run: Record, asked: Mapping[str, Any], tuned: Mapping[str, Any]) -> bool:
    allowed = {**tuned, **asked}
    return all(run.settings.get(name, ...) == value for name, value in asked.items()) and all(
        allowed.get(name, ...) == value for name, value in run.overrides.items()
    )


def _is_on(run: Record, entry: DataEntry) -> bool:
    path = Path(entry.name.casefold())
    return (
        run.dataset.casefold() in (path.name, path.stem)
        and (entry.views is None or {*map(str.casefold, entry.views)} == {*map(str.casefold, run.views)})
        and entry.split == run.split
        and (entry.scaling in (None, "auto") or {entry.scaling} == set(run.scaling))
        and (run.k_source != "user" if entry.clusters is None else entry.clusters == run.n_clusters)
    )


def _data_text(entry: DataEntry) -> str:
    traits = ", ".join(filter(None, ["+".join(entry.views or ()), entry.split]))
    return Path(entry.name).name + (f" ({traits})" if traits else "")
