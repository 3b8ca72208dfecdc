"""Any method as a scikit-learn estimator, for use without the harness."""

import warnings
from collections.abc import Mapping
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from methods.base import Clustering, Context, Declined, Method, Task
from methods.catalogue import catalogue
from methods.concord import Concord
from methods.concord.count import estimate_clusters
from methods.estimator_input import Layout
from methods.parts.filling import completed, donor_arrays, donors_from
from methods.parts.scaling_rules import automatic_rule, fit_scaling
from methods.parts.shuffling import shuffle_order
from methods.view import Scaling, View

_DEFAULT = Concord()


class _ViewsClusterer(ClusterMixin, BaseEstimator):
    n_clusters: int | Literal["auto"]
    scaling: Literal["auto", "none"]
    random_state: int | np.random.RandomState | None
    device = "cpu"

    def _method(self) -> Method:
        raise NotImplementedError

    def fit(self, views: Any, y: Any = None) -> Self:
        """`y` is ignored."""
        method = self._method()
        if self.scaling not in ("auto", "none"):
            raise ValueError(f"scaling must be 'auto' or 'none', not {self.scaling!r}")
        layout, task = Layout.of(views)
        scalings = [
            self._scaling_of(view.take(np.flatnonzero(has))) for view, has in zip(task.views, task.present.T)
        ]
        task, context = _scaled(task, scalings), Context(self._seed(), self.device)
        task = Task(task.views, self._cluster_count(task, context.seed), present=task.present)
        order = self._order(task.n_samples, context.seed)
        try:
            result = method.run(completed(task, method.info).take(order), context)
        except Declined as reason:
            raise ValueError(f"{method.info.name} {reason}") from None
        for message in context.warnings:
            warnings.warn(message, stacklevel=2)
        self.layout_, self.scalings_, self.widths_, self.seed_ = layout, scalings, task.widths, context.seed
        self.donors_ = donor_arrays(task) if method.info.inductive else {}
        self.n_clusters_, self.labels_ = task.n_clusters, np.asarray(result.labels)[np.argsort(order)]
        self._keep(result)
        return self

    def _keep(self, result: Clustering) -> None:
        self.model_, self.details_ = dict(result.model or {}), dict(result.details)

    @available_if(lambda self: self._method().info.inductive)
    def predict(self, views: Any) -> np.ndarray:
        return self._applied(self._method().assign, views)

    @available_if(lambda self: type(self._method()).memberships is not Method.memberships)
    def predict_proba(self, views: Any) -> np.ndarray:
        """Memberships that sum to 1 in each row. They rank rows by certainty, but are not calibrated."""
        return self._applied(self._method().memberships, views)

    def _applied(self, step: Any, views: Any) -> np.ndarray:
        check_is_fitted(self)
        task = _scaled(self.layout_.read(views, self.n_clusters_), self.scalings_)
        order, info = self._order(task.n_samples, self.seed_), self._method().info
        task = completed(task, info, donors_from(self.donors_)).take(order)
        if (found := step(self.model_, task, Context(self.seed_, self.device))) is None:
            raise ValueError(f"{info.name} has no memberships with these settings")
        return found[np.argsort(order)]

    def _cluster_count(self, task: Task, seed: int) -> int:
        if self.n_clusters == "auto":
            return estimate_clusters(task.views, task.present, seed)[0][0]
        return int(check_scalar(self.n_clusters, "n_clusters", Integral, min_val=1, max_val=task.n_samples))

    def _order(self, n_rows: int, seed: int) -> np.ndarray:
        return shuffle_order(n_rows, seed)

    def _scaling_of(self, view: View) -> Scaling:
        return fit_scaling(automatic_rule(view) if self.scaling == "auto" else self.scaling, view)

    def _seed(self) -> int:
        state = check_random_state(self.random_state)
        return int(self.random_state) if isinstance(self.random_state, Integral) else state.randint(2**31 - 1)


class MultiviewClustering(_ViewsClusterer):
    """Cluster a list or dict of views, or one matrix, with a built-in method's name or any `Method`.

    Views are arrays, sparse matrices or data frames. Frames are matched by index and by column name, and
    `labels_` follows the first view's rows. A row that is all NaN in a view lacks that view.
    `scaling="auto"` scales as the command line does; use "none" for embeddings. `settings` are the method's.

    After `fit`: `labels_`, `n_clusters_` and the method's `details_`.
    """

    def __init__(
        self,
        method: str | Method | type[Method] = "concord",
        n_clusters: int | Literal["auto"] = 8,
        *,
        settings: Mapping[str, Any] | None = None,
        effort: Literal["quick", "full"] = "full",
        scaling: Literal["auto", "none"] = "auto",
        device: str = "cpu",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.method = method
        self.n_clusters = n_clusters
        self.settings = settings
        self.effort = effort
        self.scaling = scaling
        self.device = device
        self.random_state = random_state

    def _method(self) -> Method:
        method, settings = self.method, dict(self.settings or {})
        if self.effort not in ("quick", "full"):
            raise ValueError(f"effort must be 'quick' or 'full', not {self.effort!r}")
        if isinstance(method, Method):
            return method.at_effort(self.effort, **method.model_dump(exclude_unset=True) | settings)
        if isinstance(method, type) and issubclass(method, Method):
            return method.at_effort(self.effort, **settings)
        if (entry := catalogue().get(str(method).lower())) is None:
            raise ValueError(f"unknown method {method!r}; choose from: {', '.join(catalogue())}")
        return entry.load().at_effort(self.effort, **settings)


class ConcordClustering(_ViewsClusterer):
    """`MultiviewClustering` for `Concord`, whose settings are the parameters after `random_state`.

    After `fit` it also has `view_reliance_`, one share for each view.
    """

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 8,
        *,
        scaling: Literal["auto", "none"] = "auto",
        random_state: int | np.random.RandomState | None = None,
        components: int = _DEFAULT.components,
        neighbours: int = _DEFAULT.neighbours,
        starts: int = _DEFAULT.starts,
        rounds: int = _DEFAULT.rounds,
        swaps: int = _DEFAULT.swaps,
        confidence: float = _DEFAULT.confidence,
        ridge: float = _DEFAULT.ridge,
        max_rows: int = _DEFAULT.max_rows,
    ) -> None:
        self.n_clusters = n_clusters
        self.scaling = scaling
        self.random_state = random_state
        self.components = components
        self.neighbours = neighbours
        self.starts = starts
        self.rounds = rounds
        self.swaps = swaps
        self.confidence = confidence
        self.ridge = ridge
        self.max_rows = max_rows

    def _method(self) -> Method:
        return Concord(**{name: getattr(self, name) for name in Concord.model_fields})

    def _order(self, n_rows: int, seed: int) -> np.ndarray:
        """Concord draws its own samples of the rows."""
        return np.arange(n_rows)

    def _keep(self, result: Clustering) -> None:
        super()._keep(result)
        self.view_reliance_ = np.array(list(result.details["view_reliance"].values()))


def _scaled(task: Task, scalings: list[Scaling]) -> Task:
    views = [view.scaled(scaling) for view, scaling in zip(task.views, scalings)]
    return Task(views, task.n_clusters, present=task.present)
