"""Any estimator that takes a list of views, as those of iMML and mvlearn do, as a `Method`."""

from inspect import signature
from pkgutil import resolve_name
from typing import Any, ClassVar

import numpy as np

from methods.base import Clustering, Context, Task
from methods.parts.extras import FromLibrary


class OnListOfViews(FromLibrary):
    """A subclass sets `info` and `estimator`. Its settings are passed on by name, with k and the seed.

    `fit_predict` gets dense arrays. If the info sets `takes_absent_views`, absent rows are NaN.
    """

    estimator: ClassVar[str]
    """As `package.module:Class`. It is imported only for a run, so the package may be missing."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if hasattr(cls, "estimator"):
            cls.libraries = (cls.estimator.partition(":")[0],)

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
