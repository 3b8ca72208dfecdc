"""What one array or table adds to a data set, before its rows are matched with the others'."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np
from scipy import sparse

from bench.data import limits
from bench.errors import InputError
from methods.view import View

if TYPE_CHECKING:
    import pandas as pd

CHANNEL_COUNTS = (1, 3, 4)
LIKELY_COUNTS = "likely counts"
"""As a scaling: the automatic rule, told that whole numbers are counts."""

RoleName = Literal["view", "ids", "labels", "annotation", "mask", "left out"]


class Role(NamedTuple):
    """What became of a file, or of some of its columns or arrays."""

    role: RoleName
    file: str
    names: tuple[str, ...]
    remark: str
    """Of a view, its name."""


@dataclass(frozen=True)
class Notes:
    """What one stage has to say of the input. It returns them, and no other stage adds to them."""

    roles: list[Role] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    warnings: dict[str, str] = field(default_factory=dict)
    """Each with its examples. Warnings are shared with the results, so ids and values stay out of them."""

    def __add__(self, other: "Notes") -> "Notes":
        return Notes(self.roles + other.roles, self.findings + other.findings, self.warnings | other.warnings)

    def role(self, role: RoleName, where: object, names: Sequence[str] = (), remark: str = "") -> None:
        self.roles.append(Role(role, Path(str(where)).name, tuple(names), remark))

    def find(self, where: object, text: str) -> None:
        self.findings.append(f"{Path(str(where)).name}: {text}")

    def warn(self, where: object, text: str, examples: str = "") -> None:
        self.warnings[f"{Path(str(where)).name}: {text}" if where else text] = examples


@dataclass(frozen=True, eq=False)
class Part:
    """Rows, and how they are known. By itself it is a list of ids for the parts that have none."""

    where: str
    ids: list[str] | None = field(default=None, kw_only=True)
    counted: bool = field(default=False, kw_only=True)
    """Whether the ids merely count the rows, as a data frame's index does."""
    split: str | None = field(default="train", kw_only=True)
    """None if it covers all splits, the training rows first."""

    def __len__(self) -> int:
        return len(self.ids or ())

    @property
    def keys(self) -> dict[str, Any]:
        """The keywords that make another part of the same rows."""
        return {"ids": self.ids, "counted": self.counted, "split": self.split}

    def taken(self, order: np.ndarray) -> Self:
        """The values of these rows in this order, with none for -1. The ids stay as the file has them."""
        return self


@dataclass(frozen=True, eq=False)
class Features(Part):
    view: View
    columns: list[str] | None = None
    faults: Mapping[int, str] = field(default_factory=dict)
    """Why a column holds no numbers, by position: an error if the column is used."""
    levels: Mapping[int, np.ndarray] = field(default_factory=dict)
    """The texts of the columns to encode, by position. The view holds indexes into them."""
    cell: Callable[[int, int], str] | None = None
    """Where a row and column of the stored view lie in its file, if not at those numbers."""
    present: np.ndarray | None = None
    """Which rows have the view, if not all do."""
    scaling: str | None = None
    """Where the automatic rule is not to choose."""
    backbone: str | None = None
    alias: str | None = None
    """What `--views` called it, if not by its name: its cell, or its backbone."""
    units: Mapping[str, str] = field(default_factory=dict)
    """By column, where the cells state one."""

    def __len__(self) -> int:
        return len(self.view)

    def taken(self, order: np.ndarray) -> Self:
        present = order >= 0 if self.present is None else (order >= 0) & self.present[order]
        return replace(self, view=self.view.take(np.maximum(order, 0)), present=present)

    def with_columns(self, positions: Sequence[int]) -> Self:
        chosen = slice(positions.start, positions.stop) if isinstance(positions, range) else positions
        return replace(
            self,
            view=replace(self.view, stored=self.view.stored[:, chosen], image_shape=None),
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


@dataclass(frozen=True, eq=False)
class Labels(Part):
    values: np.ndarray
    """Any numbers or text; NaN or empty text for a row without a label."""
    class_names: Sequence[str] = ()
    """If given, the values are positions in this list."""
    apart: bool = False
    """Whether they were given for rows that are matched already, and replace those rows' own."""
    may_have_header: bool = False
    """Whether the first label is a header if it fits no row, such as "species" or pandas' 0."""

    def __len__(self) -> int:
        return len(self.values)

    def taken(self, order: np.ndarray) -> Self:
        none, values = "" if self.values.dtype.kind == "U" else np.nan, self.values[order]
        return replace(self, values=values if np.all(order >= 0) else np.where(order >= 0, values, none))


@dataclass(frozen=True, eq=False)
class Annotations(Part):
    frame: "pd.DataFrame"
    names_rows: bool = False
    """Whether its ids serve views that have none."""
    asked: bool = False
    """Whether an option named it, so that it must fit the rows."""

    def __len__(self) -> int:
        return len(self.frame)

    def taken(self, order: np.ndarray) -> Self:
        return replace(self, frame=self.frame.reindex(order).reset_index(drop=True))


@dataclass(frozen=True, eq=False)
class Media(Part):
    """Images or texts, of which a backbone makes a view."""

    items: Sequence[Any]
    name: str | None = None
    """Of the table's column or the card's view. None where the images are the whole data set."""
    kind: Literal["images", "text"] = "images"
    order: np.ndarray | None = None
    """The item of each row, if not every row has its own in turn."""

    def __len__(self) -> int:
        return len(self.items if self.order is None else self.order)

    def __getitem__(self, row: int) -> Any:
        """None for a row that has none."""
        at = row if self.order is None else self.order[row]
        return None if self.order is not None and at < 0 else self.items[at]

    def taken(self, order: np.ndarray) -> Self:
        own = order if self.order is None else np.where(order >= 0, self.order[order], -1)
        return replace(self, order=own)


@dataclass(frozen=True, eq=False)
class Mask(Part):
    present: np.ndarray
    """Which rows have which of the views in use, as `--mask` gives it."""
    columns: list[str] | None = None


def annotations_of(
    name: str, values: Any, columns: list[str] | None, rows: Part, notes: Notes
) -> Annotations:
    """Of an array with a value or a few for each row, such as positions."""
    import pandas as pd

    values = values.toarray() if sparse.issparse(values) else np.asarray(values)
    frame = pd.DataFrame(values.reshape(len(values), -1))
    names = [f"{name}:{each}" for each in columns or range(1, frame.shape[1] + 1)]
    notes.role("annotation", rows.where, [name])
    return Annotations(rows.where, frame.set_axis(names if names[1:] else [name], axis=1), **rows.keys)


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
        matrix = sparse.csr_array(data.reshape(data.shape[0], -1))
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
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
