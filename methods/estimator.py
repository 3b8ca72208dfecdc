"""Any method as a scikit-learn estimator: a thin face on `bench.load` and the fitted model."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from bench.applied.fitting import cluster_counts, fitted
from bench.applied.model import Model, declining
from bench.applied.profiles import task_of
from bench.data.loading import load
from bench.data.new_rows import load_like
from bench.data.request import Request
from bench.errors import InputError
from bench.method_lookup import configured, find_method
from methods.base import Context, Method, Task
from methods.catalogue import catalogue
from methods.concord import Concord
from methods.model import has_memberships
from methods.parts.joint_components import JointComponents

_DEFAULT = Concord()
_ADVICE = re.compile(r";[^;]*--[a-z][^;]*")


class _ViewsClusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    n_clusters: int | Literal["auto"]
    scaling: str
    random_state: int | np.random.RandomState | None
    device = "cpu"

    def _method(self) -> Method:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster a list or dict of views, one matrix, or an AnnData or MuData. `y` is ignored."""
        method, (views, options) = self._method(), self._checked(X, reset=True)
        with _without_flags():
            data = load(views, scaling=None if self.scaling == "auto" else self.scaling, **options)
        k = cluster_counts(task_of(data.train), self.n_clusters, method)[0][0]
        done = fitted(method, task_of(data.train, k), Context(self._seed(), self.device))
        for message in (*data.warnings, *done.context.warnings):
            warnings.warn(_ADVICE.sub("", message), stacklevel=2)
        self.model_, self.components_ = Model.of(data, done), JointComponents.of(done.given)
        self.labels_, self.details_ = done.labels, dict(done.clustering.details)
        self.ids_ = None if data.train.ids is None else np.array(data.train.ids, object)
        self.n_clusters_ = k or len(np.unique(done.labels))
        self.n_features_in_ = sum(view.measured.width for view in data.train.views)
        self._n_features_out = sum(axes.shape[1] for axes in self.components_.axes)
        return self

    @available_if(lambda self: self._method().info.inductive)
    def predict(self, X: Any) -> np.ndarray:
        """The clusters of new rows, which are prepared as the fitted ones were."""
        task = self._new_rows(X)
        with declining(self._method().info.name):
            return self.model_.fitted.assign(task, Context(self.model_.seed, self.device))

    @available_if(lambda self: has_memberships(self._method()))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Memberships that sum to 1 in each row. They rank rows by certainty, but are not calibrated."""
        task = self._new_rows(X)
        if self.n_clusters_ == 1:
            return np.ones((task.n_samples, 1), np.float32)
        with declining(name := self._method().info.name):
            shares = self.model_.fitted.memberships(task, Context(self.model_.seed, self.device))
        if shares is None:
            raise ValueError(f"{name} has no memberships with these settings")
        return shares

    def transform(self, X: Any) -> np.ndarray:
        """Each view's leading principal components, side by side, scaled so that the views count alike."""
        task, centres = self._new_rows(X), self.model_.fitted.centres
        return self.components_.embed(task, centres.as_rows() if centres else None)

    def _new_rows(self, X: Any) -> Task:
        check_is_fitted(self)
        views, options = self._checked(X, reset=False)
        if isinstance(views, list | tuple):
            names = [facts.name for facts in self.model_.views]
            if len(views) != len(names):
                raise ValueError(f"the fit had the views {names}; give them all, or some of them in a dict")
            views = dict(zip(names, views))
        with _without_flags():
            data = load_like(views, self.model_.views, self.model_.preparation, Request.of(options))
        return task_of(data.train)

    def _checked(self, X: Any, reset: bool) -> tuple[Any, dict[str, Any]]:
        """The views, and how to load them. A single matrix gets scikit-learn's usual checks."""
        if hasattr(X, "obs"):
            return X, {}
        if isinstance(X, pd.DataFrame) and reset:
            validate_data(self, X, skip_check_array=True)
        elif not _are_views(X):
            rows = 2 if reset else 1
            X = validate_data(
                self, X, reset=reset, accept_sparse="csr", allow_nd=True, ensure_min_samples=rows
            )
        return X, {"verbatim": True}

    def _seed(self) -> int:
        state = check_random_state(self.random_state)
        return int(self.random_state) if isinstance(self.random_state, Integral) else state.randint(2**31 - 1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.transformer_tags.preserves_dtype = True, ["float32"]
        return tags


@contextmanager
def _without_flags() -> Iterator[None]:
    """An estimator has none of the options that the loader's messages advise."""
    try:
        yield
    except InputError as error:
        raise InputError(_ADVICE.sub("", str(error))) from None


def _are_views(X: Any) -> bool:
    """Rather than one array, or a list of its rows."""
    if isinstance(X, list | tuple):
        return not X or isinstance(X[0], pd.Series) or np.ndim(X[0]) > 1
    return isinstance(X, Mapping | pd.DataFrame | pd.Series) and not sparse.issparse(X)


class MultiviewClustering(_ViewsClusterer):
    """Any method as a scikit-learn clusterer and transformer.

    Views are arrays, sparse matrices or data frames. Frames are matched by index and by column name. A row
    that is all NaN in a view, or that is not in its index, lacks that view.

    Args:
        method: A method's name, or any `Method` class or instance.
        n_clusters: A number, or "auto" to estimate it.
        settings: The method's. `set_params(method__NAME=...)` changes one.
        effort: "quick" takes the method's short schedule.
        scaling: "auto" scales as the command line does; use "none" for embeddings.
        device: Where a deep method runs.
        random_state: With the same whole number, `cluster` and `run` give the same labels.

    Attributes:
        labels_: Each row's cluster.
        ids_: The rows' ids as text, in that order, or None where rows are known by their numbers.
        n_clusters_: The number of clusters that was used.
        details_: The method's own findings, such as the weights of the views.

    Examples:
        >>> sizes = np.array([[1.0], [1.1], [5.0], [5.2]])
        >>> colours = np.array([[0, 1], [0, 1], [1, 0], [1, 0]])
        >>> labels = MultiviewClustering("kmeans_concat", 2).fit_predict([sizes, colours])
        >>> bool(labels[0] == labels[1] != labels[2] == labels[3])
        True
    """

    def __init__(
        self,
        method: str | Method | type[Method] = "concord",
        n_clusters: int | Literal["auto"] = 8,
        *,
        settings: Mapping[str, Any] | None = None,
        effort: Literal["quick", "full"] = "full",
        scaling: str = "auto",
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

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `deep`, also each of the method's settings, as `method__NAME`."""
        params = super().get_params(deep=False)
        if deep:
            # A fault in the parameters is for `fit` to report.
            with suppress(ValueError, TypeError):
                params |= {f"settings__{name}": value for name, value in dict(self.settings or {}).items()}
                params |= {f"method__{name}": value for name, value in self._method()}
        return params

    def set_params(self, **params: Any) -> Self:
        """`method__NAME` and `settings__NAME` both change one of the method's settings."""
        nested = {key: params.pop(key) for key in list(params) if key.startswith(("method__", "settings__"))}
        super().set_params(**params)
        before = self.get_params() if nested else {}
        if changed := {
            key.partition("__")[2]: value for key, value in nested.items() if before.get(key, ...) != value
        }:
            configured(type(self._method()), changed)
            self.settings = dict(self.settings or {}) | changed
        return self

    def _method(self) -> Method:
        method, settings = self.method, dict(self.settings or {})
        if self.effort not in ("quick", "full"):
            raise ValueError(f"effort must be 'quick' or 'full', not {self.effort!r}")
        if isinstance(method, Method):
            settings = method.model_dump(exclude_unset=True) | settings
            method = type(method)
        if isinstance(method, str) and method.lower() in catalogue():
            method = method.lower()
        if not (isinstance(method, str) or callable(method)):
            raise ValueError(f"method must be a name, or a Method class or instance, not {method!r}")
        cls = method if isinstance(method, type) and issubclass(method, Method) else find_method(method).cls
        return configured(cls, {**(cls.quick if self.effort == "quick" else {}), **settings})


class ConcordClustering(_ViewsClusterer):
    """`MultiviewClustering` for `Concord`, whose settings are the parameters after `random_state`.

    Attributes:
        view_reliance_: Each view's share of the evidence for the clusters.

    Examples:
        >>> ConcordClustering(3, neighbours=5)
        ConcordClustering(n_clusters=3, neighbours=5)
    """

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 8,
        *,
        scaling: str = "auto",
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

    @property
    def view_reliance_(self) -> np.ndarray:
        views = [facts.name for facts in self.model_.views]
        return np.array([self.details_.get("view_reliance", {}).get(name, 1 / len(views)) for name in views])
