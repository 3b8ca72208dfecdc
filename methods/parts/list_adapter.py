"""Any estimator that takes a list of views, as those of iMML and mvlearn do, as a `Method`."""

from importlib.util import find_spec
from inspect import signature
from pkgutil import resolve_name
from typing import ClassVar

import numpy as np

from methods.base import Clustering, Context, Declined, Method, Task


class OnListOfViews(Method):
    """A subclass sets `info` and `estimator`. Its settings are passed on by name, with k and the seed.

    `fit_predict` gets dense arrays. If the info sets `takes_absent_views`, absent rows are NaN.
    """

    estimator: ClassVar[str]
    """As `package.module:Class`. It is imported only for a run, so the package may be missing."""
    extra: ClassVar[str | None] = None
    """The extra of this project that installs the package."""

    def check(self, task: Task) -> None:
        package = self.estimator.partition(":")[0].partition(".")[0]
        if find_spec(package) is None:
            if self.extra is None:
                raise Declined(f"needs the package {package}")
            raise Declined(f"needs the extra {self.extra}: in a clone, pip install '.[{self.extra}]'")
        super().check(task)
        # Importing now keeps it out of the fit's time and memory, and any torch that it brings gets seeded.
        resolve_name(self.estimator)

    def fit(self, task: Task, context: Context) -> Clustering:
        estimator_class = resolve_name(self.estimator)
        from_run = {"n_clusters": int(task.n_clusters), "random_state": context.seed}
        known = signature(estimator_class).parameters
        estimator = estimator_class(
            **self.model_dump(), **{name: value for name, value in from_run.items() if name in known}
        )
        arrays = [np.asarray(view, np.float64) for view in task.views]
        for array, has in zip(arrays, task.present.T):
            array[~has] = np.nan
        labels = np.asarray(estimator.fit_predict(arrays))
        embedding = getattr(estimator, "embedding_", None)
        by_row = embedding is not None and len(embedding) == len(labels)
        return Clustering(labels, embedding=embedding if by_row else None)
