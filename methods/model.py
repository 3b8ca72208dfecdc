"""The one way from scaled views to clusters: fill, shuffle, fit, and later assign.

The runner, `cluster`, `predict` and the estimators all come through here, so a seed gives them the same
labels. Rows go in, and labels come out, in the caller's order.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from methods.base import Clustering, Context, Method, Task
from methods.parts.cluster_means import Centres
from methods.parts.filling import DONOR_PREFIX, completed, donor_arrays, donors_from
from methods.parts.shuffling import shuffle_order

Section = Callable[[str], AbstractContextManager[Any]]
"""Entered around the steps "fill", "fit" and "predict", for a caller who measures them."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows as a method is given them: filled, and then shuffled."""

    task: Task
    order: np.ndarray
    """The caller's row behind each of them."""

    @classmethod
    def shuffled(cls, task: Task, seed: int, shuffle: bool = True) -> "Rows":
        order = shuffle_order(task.n_samples, seed) if shuffle else np.arange(task.n_samples)
        return cls(task.take(order), order)

    def restore(self, values: np.ndarray) -> np.ndarray:
        """A value for each of these rows, in the caller's order."""
        return values[np.argsort(self.order)]

    def labels(self, found: Any, step: str) -> np.ndarray:
        """What a method returned, checked and in the caller's order."""
        labels, n_rows = np.asarray(found), len(self.order)
        if labels.shape != (n_rows,):
            raise ValueError(f"{step} returned labels of shape {labels.shape} for {n_rows} rows")
        limit = max(n_rows, self.task.n_clusters)
        if labels.dtype.kind not in "iub" or labels.min() < 0 or labels.max() > limit:
            raise ValueError(f"{step} must return cluster numbers, as integers from 0")
        return self.restore(labels.astype(np.int32))

    def confidence(self, found: Any) -> np.ndarray:
        values, n_rows = np.asarray(found, np.float32), len(self.order)
        # Shares may pass 1 by rounding.
        if values.shape != (n_rows,) or not ((values >= 0) & (values <= 1.01)).all():
            raise ValueError(f"confidence must be a number from 0 to 1 for each of the {n_rows} rows")
        return self.restore(values.clip(max=1))


@dataclass(frozen=True, eq=False)
class FittedModel:
    """What assigns new rows. They must be scaled as the fitted rows were."""

    method: Method
    n_clusters: int
    arrays: Mapping[str, np.ndarray] = field(repr=False)
    """All that is stored: the method's own, and `donors.*` if rows had to be filled for it."""
    centres: Centres | None = field(default=None, repr=False)
    """They give a confidence where the method has none, and fill absent views where there are no donors."""

    def assign(self, task: Task, context: Context) -> np.ndarray:
        rows = self._rows(task, context)
        return rows.labels(self.method.assign(self._own_arrays, rows.task, context), "predict")

    def assign_with_confidence(self, task: Task, context: Context) -> tuple[np.ndarray, np.ndarray]:
        if (shares := self.memberships(task, context)) is not None:
            return shares.argmax(axis=1).astype(np.int32), shares.max(axis=1).clip(0, 1).astype(np.float32)
        assert self.centres is not None
        labels = self.assign(task, context)
        return labels, self.centres.confidence(task, labels)

    def memberships(self, task: Task, context: Context) -> np.ndarray | None:
        if not has_memberships(self.method):
            return None
        rows = self._rows(task, context)
        shares = self.method.memberships(self._own_arrays, rows.task, context)
        return None if shares is None else rows.restore(np.asarray(shares))

    @property
    def _own_arrays(self) -> dict[str, np.ndarray]:
        return {name: array for name, array in self.arrays.items() if not name.startswith(DONOR_PREFIX)}

    def _rows(self, task: Task, context: Context) -> Rows:
        """Filled from what was fitted, so that no new row is filled from another."""
        task, info = replace(task, n_clusters=self.n_clusters), self.method.info
        if not needs_filling(self.method, task):
            task = completed(task, info)
        elif donors := donors_from(self.arrays):
            task = completed(task, info, donors)
        else:
            assert self.centres is not None
            task = completed(task, info, self.centres.as_rows(), neighbours=1)
        return Rows.shuffled(task, context.seed)


@dataclass(frozen=True, eq=False)
class Fit:
    """A method's result on some rows. What was not needed for the labels is computed only on request."""

    method: Method
    context: Context
    given: Task
    """The fitted rows before filling."""
    rows: Rows
    held_out: Rows | None
    filled: bool
    """Whether the shared rule filled absent views, of the fitted rows or the held-out ones."""
    clustering: Clustering
    """As the method returned it, and so in the order of `rows`."""
    labels: np.ndarray

    @property
    def alternatives(self) -> list[np.ndarray]:
        return [self.rows.labels(labels, "fit") for labels in self.clustering.alternatives]

    def assign_held_out(self, section: Section = nullcontext) -> np.ndarray:
        assert self.held_out is not None
        with section("predict"):
            found = self.method.assign(self.clustering.model or {}, self.held_out.task, self.context)
        return self.held_out.labels(found, "predict")

    def confidence(self) -> np.ndarray | None:
        """The method's own, if it has one: of the held-out rows if there are any, else of the fitted ones."""
        result, rows = self.clustering, self.held_out or self.rows
        if rows is self.rows and result.confidence is not None:
            return rows.confidence(result.confidence)
        if (
            result.model is None
            or (shares := self.method.memberships(result.model, rows.task, self.context)) is None
        ):
            return None
        return rows.confidence(np.asarray(shares).max(axis=1))

    def model(self, centres: Centres | None = None) -> FittedModel:
        """Rows are kept only if others were filled from them: new rows must then be filled alike."""
        arrays = {name: _plain(value) for name, value in (self.clustering.model or {}).items()}
        donors = donor_arrays(self.given) if arrays and self.filled else {}
        return FittedModel(self.method, self.given.n_clusters, arrays | donors, centres)


def fit(
    method: Method,
    task: Task,
    context: Context,
    held_out: Task | None = None,
    *,
    shuffle: bool = True,
    section: Section = nullcontext,
) -> Fit:
    """Fill, shuffle and fit. `held_out` rows are filled from the fitted ones, and the fit never sees them."""
    tasks = [task] if held_out is None else [task, held_out]
    with section("fill"):
        # Before the shuffle, so that all methods and seeds get the same values.
        whole = [completed(each, method.info, task) for each in tasks]
    rows, *others = [Rows.shuffled(each, context.seed, shuffle) for each in whole]
    with _global_seed(context.seed), section("fit"):
        result = method.run(rows.task, context)
    if not isinstance(result, Clustering):
        raise TypeError(f"fit returned {type(result).__name__}, not a Clustering")
    filled = any(needs_filling(method, each) for each in tasks)
    labels = rows.labels(result.labels, "fit")
    return Fit(method, context, task, rows, others[0] if others else None, filled, result, labels)


def needs_filling(method: Method, task: Task) -> bool:
    return not (method.info.takes_absent_views or task.present.all())


def has_memberships(method: Method) -> bool:
    return type(method).memberships is not Method.memberships


@contextmanager
def _global_seed(seed: int) -> Iterator[None]:
    """A user's method may draw from NumPy's global generator."""
    state = np.random.get_state()
    np.random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(state)


def _plain(value: Any) -> np.ndarray:
    array = np.asarray(value)
    if array.dtype.hasobject:
        raise TypeError(f"a fitted model holds arrays of numbers only, not {type(value).__name__}")
    return array
