"""The rows that are clustered, as points in each view, with their neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from methods.base import Task
from methods.concord.diffusion import neighbour_graph
from methods.concord.directions import Directions, principal_axes
from methods.concord.discriminant import whitened
from methods.concord.screening import screen
from methods.view import View, nonzero

DONORS = 5


@dataclass(frozen=True, eq=False)
class Sample:
    """Every field but the first covers only the views that passed the screen."""

    stand_ins: list[int | None]
    """For each view of the task, the view that stands for it, or None."""
    directions: dict[int, Directions]
    """By the view's position in the task."""
    points: list[np.ndarray]
    """Unit rows, or zeros where a row lacks the view."""
    present: np.ndarray
    neighbours: int

    @classmethod
    def of(cls, task: Task, components: int, neighbours: int, seed: int) -> "Sample":
        """The task's rows must be in random order."""
        held = [np.flatnonzero(column) for column in task.present.T]
        directions = {
            position: Directions.fit(view.take(rows), components, seed)
            for position, (view, rows) in enumerate(zip(task.views, held))
            if len(rows)
        }
        points = {
            position: project(fitted, task.views[position], task.present[:, position])
            for position, fitted in directions.items()
        }
        stand_ins = screen(task, points, seed)
        used = [position for position, stand_in in enumerate(stand_ins) if stand_in == position]
        directions = {position: directions[position] for position in used}
        return cls(stand_ins, directions, [points[v] for v in used], task.present[:, used], neighbours)

    @cached_property
    def filled(self) -> list[np.ndarray]:
        return fill(self.points, self.present, self.points, self.present)

    @cached_property
    def joined(self) -> np.ndarray:
        return side_by_side(self.filled)

    @cached_property
    def view_graphs(self) -> list[sparse.csr_array]:
        return [neighbour_graph(view, self.neighbours) for view in self.points]

    @cached_property
    def mean_graph(self) -> sparse.csr_array:
        """A row has as much weight in it however few views it has."""
        scale = sparse.diags_array(nonzero(self.present.sum(axis=1)).astype(np.float32) ** -0.5)
        return scale @ sum(self.view_graphs) @ scale

    @cached_property
    def joined_graph(self) -> sparse.csr_array:
        return neighbour_graph(self.joined, self.neighbours)

    def shared(self, size: int, seed: int) -> np.ndarray:
        """Regularised multiset CCA: the leading directions of the whitened views, weighted by eigenvalue."""
        stacked = np.hstack([whitened(view, 1.0) for view in self.filled])
        components = stacked @ principal_axes(stacked, size, seed)
        return components * np.linalg.norm(components, axis=0)

    def graph(self, shared: np.ndarray) -> sparse.csr_array:
        """Neighbours in the views one by one, in all at once, and in what the views share."""
        return self.mean_graph + self.joined_graph + neighbour_graph(shared, self.neighbours)


def project(directions: Directions, view: View, present: np.ndarray) -> np.ndarray:
    return directions(view) * present[:, None]


def fill(
    points: Sequence[np.ndarray], present: np.ndarray, donors: Sequence[np.ndarray], donated: np.ndarray
) -> list[np.ndarray]:
    """An absent view becomes the mean over the donors that have it and are most alike in the other views.

    The mean is not scaled to unit length: the less the donors agree, the less it counts.
    """
    lacking = np.flatnonzero(~present.all(axis=1))
    if not lacking.size:
        return list(points)
    filled = [view.copy() for view in points]
    alike = np.hstack([view[lacking] for view in points]) @ np.hstack(list(donors)).T
    for view, given, rows, columns in zip(filled, donors, ~present[lacking].T, donated.T):
        among, count = alike[rows][:, columns], min(DONORS, columns.sum())
        nearest = np.argpartition(among, -count, axis=1)[:, -count:]
        weights = np.zeros_like(among)
        np.put_along_axis(weights, nearest, np.take_along_axis(among, nearest, axis=1) > 0, axis=1)
        view[lacking[rows]] = sparse.csr_array(weights) @ given[columns] / count
    return filled


def side_by_side(points: Sequence[np.ndarray]) -> np.ndarray:
    return normalize(np.hstack(points))
