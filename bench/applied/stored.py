"""The runs of a results folder, for `export`, `explain` and `predict`."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from bench.applied.explanation import Explanation, stability
from bench.applied.model import assignments
from bench.errors import InputError
from bench.grouping import Names, grouped
from bench.store.folder import Store
from bench.store.migrations import with_profile
from bench.store.record import Record, settings_text
from bench.store.selection import choose_records
from bench.store.selection.naming import DATA_TRAITS, Trait, telling_traits, with_traits

log = logging.getLogger(__name__)

_METHOD_TRAITS: list[Trait] = [
    lambda run: ", ".join(run.marks("row").values()),
    lambda run: "" if run.preset else settings_text(run.overrides),
    lambda run: f"revision {run.revision}",
]
_DATA_TRAITS: list[Trait] = [lambda run: ", ".join(run.marks("column").values()), *DATA_TRAITS]


@dataclass(frozen=True)
class NamedRun:
    """A finished run, under names that tell it from the other chosen ones."""

    method: str
    dataset: str
    record: Record

    def named(self, table: pd.DataFrame) -> pd.DataFrame:
        about = {"method": self.method, "dataset": self.dataset, "seed": self.record.seed}
        return table.assign(**about)[[*about, *table]]


def chosen_runs(
    results: Path | str,
    methods: Names = None,
    datasets: Names = None,
    seed: int | None = None,
    clusters: int | None = None,
    stale: bool = False,
) -> list[NamedRun]:
    records, notes = choose_records(results, methods, datasets, stale)
    for note in notes:
        log.warning("%s", note)
    reasons = [f"{run.method} on {run.dataset}, {run.status}: {run.reason}" for run in records if run.reason]
    records = [record for record in records if record.status == "ok" and record.row_order == "shuffled"]
    if not records:
        lack = f"{results} holds no finished run of these methods and data sets"
        raise InputError(f"{lack} ({reasons[0]})" if reasons else lack)
    for flag, field, wanted in (("--seed", "seed", seed), ("--clusters", "n_clusters", clusters)):
        present = sorted({getattr(record, field) for record in records})
        if wanted not in (None, *present):
            raise InputError(f"no run has {flag} {wanted}; {results} has {', '.join(map(str, present))}")
        records = [record for record in records if wanted in (None, getattr(record, field))]
    method_names = _names(records, lambda run: run.method, _METHOD_TRAITS)
    data_names = _names(records, lambda run: run.dataset, _DATA_TRAITS)
    runs = [NamedRun(method_names[id(run)], data_names[id(run)], run) for run in records]
    return sorted(runs, key=lambda run: (run.dataset, run.method, run.record.seed))


def _names(records: Sequence[Record], name: Trait, traits: Sequence[Trait]) -> dict[int, str]:
    return {
        id(run): with_traits(name(run), own)
        for runs in grouped(records, name)
        for run, own in zip(runs, telling_traits(runs, traits))
    }


def stored_run(store: Store, record: Record) -> tuple[list[str] | None, Mapping[str, np.ndarray]]:
    """The scored rows' ids, and the run's arrays."""
    facts, arrays = store.data_facts(record.data_key), store.arrays(record.id)
    if facts is None or "assignments" not in arrays:
        raise InputError(
            f"{store.folder} has the scores of {record.method} on {record.dataset}, but not its assignments; "
            "repeat the run"
        )
    return facts.ids, arrays


def export(store: Store, record: Record, confidence: bool = False) -> pd.DataFrame:
    """The scored rows' clusters, in the input's order."""
    ids, arrays = stored_run(store, record)
    shares = arrays.get("confidence") if confidence else None
    if confidence and shares is None:
        shares = with_profile(store, record)["profile/confidence"]
    return assignments(ids, arrays["assignments"], shares)


def explain(store: Store, record: Record, others: Sequence[Record] = ()) -> Explanation:
    """Of `others`, those that differ from the record in their seed alone give the stability."""
    clusters = stored_run(store, record)[1]["assignments"]
    pairs = [
        (clusters, found)
        for other in others
        if other.seed != record.seed and other.model_copy(update={"seed": record.seed}).id == record.id
        if (found := store.arrays(other.id).get("assignments")) is not None
    ]
    return replace(Explanation.of(with_profile(store, record), clusters), stability=stability(pairs))
