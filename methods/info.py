"""What a method says about itself. Free of heavy imports, so that listing methods is instant."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Info:
    """A method's name, its source and what it can do.

    Built-in methods give literals only: the catalogue reads them without importing the file.

    Examples:
        >>> Info(name="ours", source="Our paper, 2026", min_views=2).inductive
        False
    """

    name: str
    source: str
    """Authors, venue and year."""
    revision: int = 1
    """Raise it when the same settings and seed would give another result; older runs become stale."""
    inputs: Literal["features", "images"] = "features"
    """`features` takes every view, images flattened or as they are; `images` takes image views only."""
    min_views: int = 1
    max_views: int | None = None
    inductive: bool = False
    """Whether `predict` assigns new rows."""
    batch_dependent: bool = False
    """Whether a row's prediction depends on the rows that it is predicted with."""
    uses_class_names: bool = False
    """Such a method is a reference row, outside the label-blind ranking."""
    cost: Literal["linear", "quadratic", "cubic"] = "linear"
    """How fit time grows with the number of rows, at fixed settings."""
    departures: tuple[str, ...] = ()
    """Where this implementation differs from its source."""
    takes_absent_views: bool = False
    """Such a method gets zeros in absent rows, with `task.present`; any other gets them filled."""
    finds_k: bool = False
    """Whether it finds the number of clusters itself. Where none is known, `task.n_clusters` is then 0."""
