"""`bench.cluster`: from data to clusters, what sets them apart, and a model."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from bench.applied.associations import associations, confounding, descriptions
from bench.applied.explanation import Explanation
from bench.applied.fitting import cluster_counts, fitted
from bench.applied.model import Model, assignments, device_named
from bench.applied.profiles import profile, task_of
from bench.applied.saving import save
from bench.applied.survival import Survival, found_survival, named_survival
from bench.data.annotated import annotate
from bench.data.dataset import Dataset
from bench.data.loading import load
from bench.errors import InputError
from bench.grouping import listed
from bench.heartbeat import working
from bench.method_lookup import by_setting, configured, find_method
from methods.base import Context
from methods.model import Fit
from methods.parts.joint_components import JointComponents

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Clusters:
    """What `bench.cluster` found. Arrays have a value for each row, in the input's order.

    Attributes:
        labels: Each row's cluster, from 0.
        confidence: From 0 to 1. It ranks rows, and is no probability.
        alternatives: Other groupings that the data supports, each like `labels`.
        associations: `annotation`, `test`, `effect` and the corrected `p`.
        cluster_counts: If k was estimated, (k, score) of the estimate and then of the runners-up.
        warnings: What could make these clusters misleading.
        model: What assigns new rows.

    Examples:
        >>> import numpy as np, bench
        >>> found = bench.cluster(np.array([[0.0], [1], [9], [10]]), method="kmeans_concat", clusters=2)
        >>> found.table.groupby("cluster").size().tolist()
        [2, 2]
    """

    labels: np.ndarray
    confidence: np.ndarray
    alternatives: list[np.ndarray]
    associations: pd.DataFrame
    cluster_counts: list[tuple[int, float]]
    warnings: list[str]
    model: Model
    source: Any
    data: Dataset
    fit: Fit
    explanation: Explanation
    survival: list[Survival]

    def __repr__(self) -> str:
        return f"<Clusters: {self.summary}>"

    @property
    def summary(self) -> str:
        count, name = len(self.explanation.sizes), self.fit.method.info.name
        found = f"{count} clusters by {name}" if count > 1 else "one cluster"
        return f"{len(self.labels):,} rows of {self.data.name} in {found}"

    @property
    def table(self) -> pd.DataFrame:
        """`id`, `cluster`, `confidence`, and `alternative_1` and so on."""
        others = {f"alternative_{number}": each for number, each in enumerate(self.alternatives, 1)}
        return assignments(self.data.train.ids, self.labels, self.confidence).assign(**others)

    @property
    def markers(self) -> pd.DataFrame:
        """`cluster`, `view`, `feature` and `effect` (Cohen's d), the strongest first in each cluster."""
        return self.explanation.findings()

    @cached_property
    def other_explanations(self) -> list[Explanation]:
        return [Explanation.of(profile(self.data, each)[0], each) for each in self.alternatives]

    @cached_property
    def embedding(self) -> np.ndarray:
        """The views' principal components, side by side."""
        return JointComponents.of(self.fit.given).embed(self.fit.given)

    def predict(self, new: Any, **options: Any) -> np.ndarray:
        """The cluster of each new row, as `Model.predict` gives it."""
        return self.model.predict(new, **options)

    def annotate(self, cells: Any) -> None:
        """Give an AnnData or MuData `cluster` and `cluster_confidence` in obs, and `X_multiview` in obsm."""
        annotate(cells, self.data.train.ids, self.labels, self.confidence, self.embedding)

    def save(self, path: Path | str, refits: int = 2) -> None:
        """Write what `multiview-bench cluster --output` writes.

        Args:
            path: A folder for the tables, the page and the model; `X.npz` for the model alone; `X.csv` for
                the clusters alone; or `X.h5ad` or `X.h5mu` for a copy of the input file with the clusters.
            refits: Fits on parts of the rows, which give the page each cluster's stability.
        """
        save(self, Path(path).expanduser(), refits)


def cluster(
    data: Any,
    *,
    method: Any = "concord",
    clusters: int | Literal["auto"] | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    alternatives: int = 2,
    survival: str | Sequence[str] | None = None,
    **options: Any,
) -> Clusters:
    """Cluster one data set in this process. Nothing is written until you call `save`.

    Args:
        data: Whatever `bench.load` takes, or its result.
        method: A name, a class or `file.py:Class`.
        clusters: How many. By default it is the card's number, and otherwise estimated.
        seed: With the same seed, `run` and the estimators give the same labels.
        settings: The method's.
        alternatives: The most other groupings to give. Concord has them.
        survival: The annotations of time and event, where their names do not tell.
        **options: Those of `bench.load`.

    Returns:
        The clusters, with their `labels`, `markers` and `associations`, and `predict` and `save`.

    Examples:
        >>> import bench, numpy
        >>> points = numpy.array([[0, 0], [0, 1], [9, 8], [9, 9]])
        >>> bench.cluster(points, method="kmeans_concat", clusters=2)
        <Clusters: 4 rows of data in 2 clusters by kmeans_concat>
    """
    for name, value in (("seed", seed), ("alternatives", alternatives)):
        if not (isinstance(value, Integral) and 0 <= value < 2**31):
            raise InputError(f"{name} must be a whole number of 0 or more, not {value!r}")
    with working("Reading the data"):
        found = find_method(method)
        chosen = configured(found.cls, by_setting("settings", settings))
        device = device_named(options.get("device"))
        source, data = data, load(data, **options)
    warnings: list[str] = []

    def warn(*texts: str) -> None:
        for text in texts:
            warnings.append(text)
            log.warning("%s: %s", data.name, text)

    warn(*data.warnings)
    if data.test is not None:
        warn(f"the {len(data.test):,} test rows are left out; use `predict`, or --split test")
        data = replace(data, test=None)
    notes = pd.DataFrame() if data.train.annotations is None else data.train.annotations
    endpoints = [named_survival(notes, listed(survival))] if survival else found_survival(notes)
    asked = (data.n_clusters or "auto") if clusters is None else clusters
    counts = cluster_counts(task_of(data.train), asked, chosen)
    k, estimated = counts[0][0], not np.isnan(counts[0][1])
    runners_up = f"Runners-up: {', '.join(f'{k} ({score:.3f})' for k, score in counts[1:]) or 'none'}."
    if estimated and k == 1:
        warn(f"no groups were found, so there is one cluster; --clusters K makes more. {runners_up}")
    elif estimated:
        log.info("Estimated %d clusters, with a score of %.3f. %s", *counts[0], runners_up)
    context = Context(seed, device, alternatives=alternatives)
    done = fitted(chosen, task_of(data.train, k), context)
    with working("Explaining the clusters"):
        model = Model.of(data, done, found.reference if done.method is chosen else None)
        arrays, own = profile(data, done.labels, k, model.fitted.centres)[0], done.confidence()
        warn(*context.warnings, *confounding(data, done.labels))
        return Clusters(
            labels=done.labels,
            confidence=arrays["profile/confidence"] if own is None else own,
            alternatives=done.alternatives[:alternatives],
            associations=associations(descriptions(data), done.labels, endpoints),
            cluster_counts=counts if estimated else [],
            warnings=warnings,
            model=model,
            source=source,
            data=data,
            fit=done,
            explanation=Explanation.of(arrays, done.labels),
            survival=endpoints,
        )
