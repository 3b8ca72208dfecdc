"""What sets a stored run's clusters apart, and how far to trust them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from bench.errors import InputError
from bench.store.folder import Arrays, Store
from bench.store.record import DataFacts, Record

FINDINGS = 10


@dataclass(frozen=True, eq=False)
class Explanation:
    """Every table has a row for each cluster that holds rows."""

    sizes: pd.Series
    effects: pd.DataFrame
    """Cohen's d of the cluster against the rest. Columns are (view, feature): every cluster's markers."""
    support: pd.DataFrame
    """By view, the share of the cluster's rows that this view alone puts nearest to its centre."""
    typical: pd.Series
    """The ids of the rows nearest to the cluster's centre."""
    stability: pd.Series | None
    """The mean over other seeds of the greatest Jaccard index with one of their clusters."""

    def findings(self, count: int = FINDINGS) -> pd.DataFrame:
        """cluster, view, feature, effect: the strongest first in each cluster."""
        lines = [
            (cluster, view, feature, effect)
            for cluster, row in self.effects.iterrows()
            for (view, feature), effect in sorted(row.items(), key=lambda item: -abs(item[1]))[:count]
            if effect
        ]
        return pd.DataFrame(lines, columns=["cluster", "view", "feature", "effect"])


def explain(store: Store, record: Record, others: Sequence[Record] = ()) -> Explanation:
    """Of `others`, those that differ from the record in their seed alone give the stability."""
    arrays, (facts, _) = with_profile(store, record), stored_run(store, record)
    clusters, typical = arrays["assignments"], arrays["profile/typical"]
    used, sizes = np.unique(clusters, return_counts=True)
    ids = pd.Series([str(row) if facts.ids is None else facts.ids[row] for row in typical])
    features = pd.MultiIndex.from_arrays(arrays["profile/features"].T.tolist(), names=["view", "feature"])
    repeats = [
        found
        for other in others
        if other.seed != record.seed and other.model_copy(update={"seed": record.seed}).id == record.id
        if (found := store.arrays(other.id).get("assignments")) is not None
    ]
    return Explanation(
        pd.Series(sizes, used),
        pd.DataFrame(arrays["profile/effects"][used], used, features),
        pd.DataFrame(arrays["profile/support"][used], used, arrays["profile/views"].tolist()),
        ids.groupby(clusters[typical]).agg(list),
        pd.Series(stability(clusters, repeats)[used], used) if repeats else None,
    )


def stability(clusters: np.ndarray, repeats: Sequence[np.ndarray]) -> np.ndarray:
    best = []
    for other in repeats:
        shared = sparse.coo_array((np.ones(len(clusters)), (clusters, other))).toarray()
        either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
        best.append((shared / np.maximum(either, 1)).max(axis=1))
    return np.mean(best, axis=0)


def stored_run(store: Store, record: Record) -> tuple[DataFacts, Arrays]:
    facts, arrays = store.data_facts(record.data_key), store.arrays(record.id)
    if facts is None or "assignments" not in arrays:
        raise InputError(
            f"{store.folder} has the scores of {record.method} on {record.dataset}, but not its assignments; "
            "repeat the run"
        )
    return facts, arrays


def with_profile(store: Store, record: Record, centres: bool = False) -> Arrays:
    """The run's arrays. Release 0.1 stored no profile, which is then made from the data, read again."""
    facts, arrays = stored_run(store, record)
    if ("centres/counts" if centres else "profile/effects") in arrays:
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
    found, middles = profile(data, arrays["assignments"], record.n_clusters)
    return {**arrays, **found, **middles.arrays()}
