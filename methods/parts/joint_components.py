"""One space for all views, whatever the method: each view's principal components, side by side."""

from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import PCA

from methods.base import Info, Task
from methods.parts.filling import completed
from methods.view import View, nonzero

COMPONENTS = 30
FITTED_ROWS = 3000
BLOCK_ROWS = 2048


@dataclass(frozen=True, eq=False)
class JointComponents:
    """Each view's components have a total variance of 1, so that the views count alike."""

    means: list[np.ndarray]
    axes: list[np.ndarray]

    @classmethod
    def of(cls, task: Task) -> "JointComponents":
        means, axes = [], []
        for view, has in zip(task.views, task.present.T):
            rows = np.random.default_rng(0).permutation(np.flatnonzero(has))[:FITTED_ROWS]
            points = view.matrix(rows)
            pca = PCA(max(min(COMPONENTS, min(points.shape) - view.is_sparse), 1), random_state=0)
            with np.errstate(invalid="ignore"):  # A constant view has no shares of variance.
                pca.fit(points if min(points.shape) > 1 else view[rows])
            means.append(pca.mean_)
            axes.append(pca.components_.T / nonzero(np.sqrt(np.nan_to_num(pca.explained_variance_.sum()))))
        return cls(means, axes)

    def embed(self, task: Task, donors: Task | None = None) -> np.ndarray:
        """Absent views are filled from the nearest one of `donors`, or else from the task's own rows."""
        points, info = self._project(task), Info("components", "")
        whole = (
            completed(points, info, self._project(donors), neighbours=1)
            if donors
            else completed(points, info)
        )
        return np.hstack([view[:] for view in whole.views])

    def _project(self, task: Task) -> Task:
        views = []
        for view, mean, axes in zip(task.views, self.means, self.axes):
            blocks = (view.matrix(slice(at, at + BLOCK_ROWS)) for at in range(0, len(view), BLOCK_ROWS))
            views.append(View(view.name, np.vstack([block @ axes for block in blocks]) - mean @ axes))
        return Task(views, 0, present=task.present)
