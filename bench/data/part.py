"""What one array or table adds to a data set, before its rows are matched with the others'."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from bench.data import limits
from bench.errors import InputError
from methods.view import View

CHANNEL_COUNTS = (1, 3, 4)


@dataclass(eq=False)
class Part:
    where: str
    view: View | None = None
    labels: np.ndarray | None = None
    """Any numbers or text."""
    ids: list[str] | None = None
    images: Sequence[Any] | None = None
    split: str | None = "train"
    """None for labels that cover all splits, the training rows first."""
    columns: list[str] | None = None
    faults: dict[int, str] = field(default_factory=dict)
    """Why a column holds no numbers, by position: an error if the column is used."""
    backbone: str | None = None
    scaling: str | None = None
    """Where the automatic rule is not to choose."""
    class_names: Sequence[str] = ()
    """If given, the labels are positions in this list."""
    counted: bool = False
    """Whether the ids merely count the rows, as a data frame's index does."""
    apart: bool = False
    """Whether these labels were given for rows that are matched already, and replace their own."""
    may_have_header: bool = False
    """Whether the first label is a header if there is one too many, such as "species" or pandas' 0."""
    findings: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(next(each for each in (self.view, self.labels, self.ids, self.images) if each is not None))

    @property
    def features(self) -> View:
        """The view of a part that is known to have one."""
        assert self.view is not None
        return self.view

    def with_columns(self, positions: Sequence[int]) -> "Part":
        chosen = slice(positions.start, positions.stop) if isinstance(positions, range) else positions
        return replace(
            self,
            view=replace(self.features, stored=self.features.stored[:, chosen], image_shape=None),
            columns=self.columns and [self.columns[at] for at in positions],
            faults={at: self.faults[old] for at, old in enumerate(positions) if old in self.faults},
            backbone=None,
        )


def as_view(data: Any, name: str, where: object) -> View:
    """A view of a matrix, a single column, or images with their channels first or last."""
    if data.dtype.kind not in "biuf":
        raise InputError(f"{where}: view {name!r} holds {data.dtype.name} values, not real numbers")
    if not 1 <= data.ndim <= 4 or 0 in data.shape:
        raise InputError(
            f"{where}: view {name!r} has shape {data.shape}; expected rows of features or images"
        )
    limits.check_shape(data.shape, f"{where}: view {name!r}")
    if sparse.issparse(data):
        matrix = sparse.csr_array(data.reshape(data.shape[0], -1), copy=True)
        matrix.sum_duplicates()
        return View(name, matrix)
    if not data.dtype.isnative:
        data = data.astype(data.dtype.newbyteorder("="))
    if data.ndim == 1 or (data.ndim > 2 and sum(size > 1 for size in data.shape[1:]) < 2):
        data = data.reshape(len(data), -1)
    if data.ndim == 4 and data.shape[1] not in CHANNEL_COUNTS and data.shape[3] in CHANNEL_COUNTS:
        data = np.moveaxis(data, 3, 1)
    # Methods read whole rows, so these are made contiguous; a mapped file stays on disk as it is.
    return View.of(data if isinstance(data, np.memmap) else np.ascontiguousarray(data), name)
