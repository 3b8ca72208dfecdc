"""What one array or table adds to a data set, before its rows are matched with the others'."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from bench.data import limits
from bench.errors import InputError
from methods.view import View

CHANNEL_COUNTS = (1, 3, 4)
LIKELY_COUNTS = "likely counts"
"""As a scaling: the automatic rule, told that whole numbers are counts."""


@dataclass(eq=False)
class Part:
    where: str
    view: View | None = None
    labels: np.ndarray | None = None
    """Any numbers or text; NaN or empty text for a row without a label."""
    ids: list[str] | None = None
    images: Sequence[Any] | None = None
    split: str | None = "train"
    """None for labels that cover all splits, the training rows first."""
    columns: list[str] | None = None
    faults: dict[int, str] = field(default_factory=dict)
    """Why a column holds no numbers, by position: an error if the column is used."""
    levels: dict[int, np.ndarray] = field(default_factory=dict)
    """The texts of the columns to encode, by position. The view holds indexes into them."""
    cell: Callable[[int, int], str] | None = None
    """Where a row and column of the stored view lie in its file, if not at those numbers."""
    present: np.ndarray | None = None
    """Which rows have the view, if not all do."""
    mask: np.ndarray | None = None
    """Which rows have which of the views in use, as `--mask` gives it."""
    annotations: dict[str, Any] = field(default_factory=dict)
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
    """Whether the first label is a header if it fits no row, such as "species" or pandas' 0."""
    findings: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(
            next(
                each
                for each in (self.view, self.labels, self.mask, self.ids, self.images)
                if each is not None
            )
        )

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
            levels={at: self.levels[old] for at, old in enumerate(positions) if old in self.levels},
            cell=lambda row, column: self.place_of(row, positions[column]),
            backbone=None,
        )

    def place_of(self, row: int, column: int) -> str:
        if self.cell:
            return self.cell(row, column)
        return f"row {row + 1}, column {repr(self.columns[column]) if self.columns else column + 1}"

    def taken(self, order: np.ndarray) -> "Part":
        """These rows in this order; -1 makes a row that lacks the view and the label."""
        found = order >= 0
        part = replace(self, present=found if self.present is None else found & self.present[order])
        if self.view is not None:
            part.view = self.view.take(np.maximum(order, 0))
        if self.labels is not None:
            none = "" if self.labels.dtype.kind == "U" else np.nan
            part.labels = self.labels[order] if found.all() else np.where(found, self.labels[order], none)
        return part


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
