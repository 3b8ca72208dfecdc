"""What earlier releases stored differently. Reading changes nothing, so a read-only folder opens too."""

from collections.abc import Iterable
from dataclasses import replace

from bench.errors import InputError
from bench.store.folder import Arrays, Store
from bench.store.merging import copy_runs
from bench.store.record import Record


def prepare_for_runs(store: Store, run_ids: Iterable[str]) -> None:
    """Before a grid starts: of its runs, let those be reused that can be, and no others."""
    trials = store.trials()
    for run_id in run_ids:
        if trials and not store.record(run_id) and (trial := trials.record(run_id)):
            copy_runs([trial], trials, store)
        if (record := store.record(run_id)) and _lost_a_column(store, record):
            # A run without its assignments is repeated.
            (store.folder / "runs" / f"{run_id}.npz").unlink(missing_ok=True)


def _lost_a_column(store: Store, record: Record) -> bool:
    """Release 0.1.0 cut a one-column view down to its sign."""
    facts = store.data_facts(record.data_key) if record.versions.get("bench") == "0.1.0" else None
    return facts is not None and any(view.width == 1 for view in facts.views)


def with_profile(store: Store, record: Record) -> Arrays:
    """The run's arrays. Release 0.1 stored no profile, which is then made from the data, read again."""
    facts, arrays = store.data_facts(record.data_key), store.arrays(record.id)
    if facts is None or "assignments" not in arrays or "profile/effects" in arrays:
        return arrays
    from bench.applied.profiles import profile
    from bench.data.loading import load
    from methods.parts.scalings import rescale

    refusal = f"the run of {record.method} on {record.dataset} holds no profile of its clusters, and"
    advice = "Repeat the run with --force."
    try:
        data = load(facts.source, views=record.views, split=record.split, scaling="unit_rows")
    except InputError as error:
        raise InputError(f"{refusal} its data does not open: {error}. {advice}") from None
    if data.digest != record.data_digest:
        raise InputError(f"{refusal} {facts.source} has changed, or needs the run's options. {advice}")
    views = rescale(
        [replace(view, scalings=()) for view in data.scored.views], store.data_arrays(record.data_key)
    )
    data = data.with_splits([replace(data.scored, views=views)])
    found, centres = profile(data, arrays["assignments"], record.n_clusters)
    return {**arrays, **found, **centres.arrays()}
