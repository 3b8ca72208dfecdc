"""The interface that every clusterer implements."""

import sys
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from methods.context import Context, exact_convolutions, forked_torch_generators
from methods.info import Info
from methods.naming import Naming
from methods.view import View, Views

__all__ = ["Clustering", "Context", "Declined", "Info", "Method", "Model", "Task", "View", "Views"]

Model = Mapping[str, np.ndarray]
"""All that `predict` needs, as named arrays: it can be stored and read back without pickle."""
EMBEDDING_CELLS = 2**25
"""Above this many rows x clusters no embedding is kept: at ImageNet's size it would take 5 GB."""


class Declined(Exception):
    """The method does not apply to this task. The run is `skipped`, with this message as its reason.

    Examples:
        >>> class NeedsThreeViews(Method):
        ...     info = Info(name="three", source="an example", min_views=3)
        ...
        ...     def fit(self, task, context): ...
        >>> NeedsThreeViews().run(Task.of([np.eye(4)], 2), Context())
        Traceback (most recent call last):
        methods.base.Declined: needs at least 3 views, got 1
    """


@dataclass(frozen=True, eq=False)
class Task:
    """Row-aligned views and the number of clusters. There is no field for labels.

    Examples:
        >>> task = Task.of([np.zeros((5, 2)), np.zeros((5, 3))], n_clusters=2)
        >>> task.n_samples, task.widths
        (5, [2, 3])
    """

    views: Views
    n_clusters: int
    naming: Naming | None = None
    """Given only to a method whose info sets `uses_class_names`."""
    present: np.ndarray = field(default_factory=lambda: np.empty((0, 0), bool))
    """n x V booleans: which rows have which views. All true unless the info sets `takes_absent_views`."""

    def __post_init__(self) -> None:
        if not self.present.size and self.views:
            object.__setattr__(self, "present", np.broadcast_to(True, (self.n_samples, len(self.views))))

    @classmethod
    def of(cls, arrays: Sequence[Any], n_clusters: int) -> "Task":
        """A task from dense or sparse matrices, or from stacks of images, that have the same rows."""
        views = [View.of(array, f"view{number}") for number, array in enumerate(arrays, 1)]
        if len({len(view) for view in views}) != 1:
            raise ValueError(f"views need equal row counts, but have {[len(view) for view in views]}")
        return cls(views, n_clusters)

    @property
    def n_samples(self) -> int:
        return len(self.views[0])

    @property
    def widths(self) -> list[int]:
        return [view.width for view in self.views]

    def take(self, rows: np.ndarray) -> "Task":
        """These rows in this order."""
        naming = self.naming and self.naming.take(rows)
        views = [view.take(rows) for view in self.views]
        return replace(self, views=views, naming=naming, present=self.present[rows])


@dataclass(frozen=True, eq=False)
class Clustering:
    """What a fit found. Only the labels are required.

    Examples:
        >>> Clustering(np.array([0, 0, 1]), details={"rounds": 7}).details
        {'rounds': 7}
    """

    labels: np.ndarray
    """Each row's cluster, from 0."""
    model: Model | None = None
    embedding: np.ndarray | None = None
    """The learned representation, a row for each row, for the report's plots."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Small findings that JSON can hold, such as view weights. They go on the record."""
    pictures: Mapping[str, np.ndarray] = field(default_factory=dict)
    """A few images a name, m x C x H x W in [0, 1], such as reconstructions."""
    confidence: np.ndarray | None = None
    """Each row's membership of its cluster, in [0, 1], from a method that has memberships."""
    alternatives: Sequence[np.ndarray] = ()
    """Other labellings of the rows, best first. They never count in a benchmark."""


class Method(BaseModel):
    """A clusterer. Its fields are its settings: typed, with defaults, ranges and descriptions.

    Examples:
        >>> class Halves(Method):
        ...     info = Info(name="halves", source="an example")
        ...     column: int = 0
        ...
        ...     def fit(self, task, context):
        ...         values = np.asarray(task.views[0])[:, self.column]
        ...         return Clustering((values > np.median(values)).astype(int))
        >>> Halves().run(Task.of([[[1], [2], [8], [9]]], 2), Context()).labels.tolist()
        [0, 0, 1, 1]
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    info: ClassVar[Info]
    quick: ClassVar[Mapping[str, Any]] = {}
    """The settings of the short schedule."""
    search_space: ClassVar[Mapping[str, Sequence[Any]]] = {}
    """The values that a label-free sweep may try."""
    later_settings: ClassVar[tuple[str, ...]] = ()
    """Settings with no effect on the stage given to `pretrain`. Runs that differ in them share it."""

    @abstractmethod
    def fit(self, task: Task, context: Context) -> Clustering:
        """Cluster the task's rows. Every method defines this.

        Args:
            task: The views and the number of clusters.
            context: The seed and the device, and the channel for progress, curves and snapshots.

        Returns:
            Each row's cluster and, from an inductive method, the model that `predict` needs.
        """

    def predict(self, model: Model, task: Task, context: Context) -> np.ndarray:
        """The clusters of the task's rows under a fitted model. Inductive methods override this."""
        raise NotImplementedError(f"{self.info.name} cannot assign new rows")

    def memberships(self, model: Model, task: Task, context: Context) -> np.ndarray | None:
        """n x k shares that sum to 1 in each row and peak at `predict`'s cluster, if the method has such."""
        return None

    def memory_needed(self, task: Task) -> int:
        """A lower estimate in bytes, from methods whose need is superlinear, to skip hopeless runs."""
        return 0

    def check(self, task: Task) -> None:
        """Raise `Declined` if the method does not apply. Cheap: it looks at shapes only."""
        info, count = self.info, len(task.views)
        if count < info.min_views:
            raise Declined(f"needs at least {info.min_views} views, got {count}")
        if info.max_views is not None and count > info.max_views:
            raise Declined(f"takes at most {info.max_views} views, got {count}")
        if info.inputs == "images" and any(view.image_shape is None for view in task.views):
            raise Declined("needs image views")
        if info.uses_class_names and task.naming is None:
            raise Declined("needs class names and a CLIP view")

    @classmethod
    def at_effort(cls, effort: Literal["quick", "full"], **settings: Any) -> Self:
        """The method with its short schedule or its full one, and with `settings` over those."""
        return cls(**{**(cls.quick if effort == "quick" else {}), **settings})

    def first_stage_settings(self) -> dict[str, Any] | None:
        """All the settings that the first stage may depend on, or None if runs cannot share one."""
        return self.model_dump(mode="json", exclude=set(self.later_settings)) if self.later_settings else None

    def run(self, task: Task, context: Context) -> Clustering:
        """`fit`, checked and seeded."""
        self.check(task)
        with _seeded(context):
            result = self.fit(task, context)
        if isinstance(result, Clustering):
            context.end_stage(result.labels)
        return result

    def assign(self, model: Model, task: Task, context: Context) -> np.ndarray:
        """`predict`, seeded."""
        with _seeded(context):
            return self.predict(model, task, context)


@contextmanager
def _seeded(context: Context) -> Iterator[None]:
    # A method that uses torch has imported it by now, and any other must not pay for it.
    if "torch" not in sys.modules:
        yield
        return
    import torch

    with forked_torch_generators(context.device), exact_convolutions():
        torch.manual_seed(context.seed)
        yield
