"""Any scikit-learn clusterer as a `Method`."""

import warnings
from typing import Any, ClassVar

import numpy as np
from pydantic import create_model
from sklearn.utils import get_tags

from methods.base import Clustering, Context, Info, Method, Task
from methods.parts.joining import joined

_SET_BY_THE_RUN = ("n_clusters", "random_state")


class _OnJoinedViews(Method):
    estimator_class: ClassVar[Any]

    def fit(self, task: Task, context: Context) -> Clustering:
        estimator = self.estimator_class()
        given = {count_parameter(estimator): task.n_clusters, "random_state": context.seed}
        known = estimator.get_params(deep=False)
        estimator.set_params(**self.model_dump(), **{name: given[name] for name in given if name in known})
        points = joined(task.views)
        if not isinstance(points, np.ndarray) and not get_tags(estimator).input_tags.sparse:
            points = points.toarray()
        labels = np.asarray(estimator.fit_predict(points))
        if (noise := labels < 0).any():
            context.warn(f"{noise.sum()} rows that were marked as noise are scored as one cluster")
        return Clustering(np.where(noise, labels.max() + 1, labels))


def count_parameter(estimator: Any) -> str:
    """Mixtures call their clusters components."""
    mixture = get_tags(estimator).estimator_type == "density_estimator"
    return "n_components" if mixture else "n_clusters"


def as_method(estimator_class: Any) -> type[Method]:
    """Its plain parameters become settings; k and the seed come from the run."""
    estimator = estimator_class()
    settings: dict[str, Any] = {
        name: (Any, default)
        for name, default in estimator.get_params(deep=False).items()
        if name not in (*_SET_BY_THE_RUN, count_parameter(estimator))
        and isinstance(default, str | int | float | None)
        and default not in (np.inf, -np.inf)
    }
    with warnings.catch_warnings():
        # HDBSCAN's `copy` is also the name of a method that pydantic has deprecated.
        warnings.filterwarnings("ignore", "Field name .* shadows")
        method = create_model(estimator_class.__name__, __base__=_OnJoinedViews, **settings)
    method.estimator_class = estimator_class
    finds_k = count_parameter(estimator) not in estimator.get_params(deep=False)
    method.info = Info(estimator_class.__name__, estimator_class.__module__, revision=2, finds_k=finds_k)
    return method
