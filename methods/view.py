"""One view's rows, reordered and scaled as they are read, so that no second copy is ever needed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

Matrix: TypeAlias = np.ndarray | sparse.csr_array
CHUNK_CELLS = 2**23
ABSENT = -1


@dataclass(frozen=True, eq=False)
class Scaling:
    """In turn: fill, logarithms, `(x - offset) / divisor` by column or as scalars, rows to length 1."""

    offset: np.ndarray | None = None
    divisor: np.ndarray | None = None
    unit_rows: bool = False
    fill: np.ndarray | None = None
    """For each column, what stands in for NaN."""
    log_total: np.ndarray | None = None
    """Rows are scaled to this sum, and then x becomes log(1 + x)."""
    log_ratios: bool = False
    """x becomes log(1 + x), less the row's mean of that."""
    lift: np.ndarray | None = None
    """The value of one more column, added before `unit_rows` so that a row's length survives as an angle."""

    @property
    def keeps_zeros(self) -> bool:
        return self.offset is None and not self.log_ratios

    def apply(self, rows: Matrix) -> Matrix:
        if isinstance(rows, np.ndarray):
            return self._apply_dense(rows)
        if not self.keeps_zeros:
            return self._apply_dense(rows.toarray())
        return self._apply_sparse(rows)

    def _apply_dense(self, rows: np.ndarray) -> np.ndarray:
        if self.fill is not None:
            rows = np.where(np.isnan(rows), self.fill.astype(rows.dtype), rows)
        if self.log_total is not None:
            rows = np.log1p(rows * (float(self.log_total) / nonzero(rows.sum(axis=1, keepdims=True))))
        if self.log_ratios:
            rows = np.log1p(rows)
            rows -= rows.mean(axis=1, keepdims=True)
        if self.offset is not None:
            rows = rows - self.offset.astype(rows.dtype)
        if self.divisor is not None:
            rows = rows / self.divisor.astype(rows.dtype)
        if self.lift is not None:
            rows = np.hstack([rows, np.full((len(rows), 1), self.lift, rows.dtype)])
        if self.unit_rows:
            # Dividing by the largest entry first keeps the squares from overflowing or vanishing.
            rows = rows / nonzero(np.abs(rows).max(axis=1, keepdims=True))
            rows /= nonzero(np.linalg.norm(rows, axis=1, keepdims=True))
        return rows

    def _apply_sparse(self, rows: sparse.csr_array) -> sparse.csr_array:
        rows, counts = rows.copy(), np.diff(rows.indptr)
        if self.fill is not None:
            rows.data[:] = np.where(np.isnan(rows.data), self.fill[rows.indices], rows.data)
        if self.log_total is not None:
            rows.data[:] = np.log1p(rows.data * np.repeat(self.log_total / nonzero(rows.sum(axis=1)), counts))
        if self.divisor is not None:
            rows.data /= np.broadcast_to(self.divisor, rows.shape[1])[rows.indices]
        if self.lift is not None:
            column = sparse.csr_array(np.full((len(counts), 1), self.lift, rows.dtype))
            rows = sparse.hstack([rows, column], format="csr")
            counts = np.diff(rows.indptr)
        if self.unit_rows:
            rows.data /= np.repeat(nonzero(abs(rows).max(axis=1).toarray().ravel()), counts)
            rows.data /= np.repeat(nonzero(np.sqrt(rows.power(2).sum(axis=1))), counts)
        return rows


@dataclass(frozen=True, eq=False)
class View:
    """n rows of d numbers. Every read gives a fresh float32 array, so a method cannot alter the data.

    `view[rows]` and `view.chunks()` read a part; `np.asarray(view)` reads it all, and `view.matrix()`
    does so without making a sparse view dense. Images are flattened: see `image_shape`.

    Examples:
        >>> View.of([[1, 2], [3, 4], [5, 6]])[1:].tolist()
        [[3.0, 4.0], [5.0, 6.0]]
    """

    name: str
    stored: Matrix
    """As it is on disk: any number type, perhaps memory-mapped. For the harness; methods read rows."""
    image_shape: tuple[int, int, int] | None = None
    """Channels, height and width, if each row is an image."""
    scalings: tuple[Scaling, ...] = ()
    order: np.ndarray | None = None
    """The stored row behind each row. `ABSENT` marks a row that lacks this view: it always reads as zeros."""
    source: "View | None" = None
    """If the columns are derived, as by LSI or a batch correction, the same rows as they were measured."""
    directions: bool = False
    """Whether its rows had length 1 until some were filled in, so that their lengths tell nothing."""

    @classmethod
    def of(cls, data: Any, name: str = "view") -> "View":
        """Wrap a sparse or dense n x d matrix, or images as n x H x W or n x C x H x W."""
        if isinstance(data, View):
            return data
        if sparse.issparse(data):
            return cls(name, sparse.csr_array(data))
        array = np.asanyarray(data)
        if array.ndim == 2:
            return cls(name, array)
        if array.ndim not in (3, 4):
            raise ValueError(f"view {name!r} has shape {array.shape}; expected rows of features or images")
        channels = array.shape[1] if array.ndim == 4 else 1
        return cls(name, array.reshape(len(array), -1), (channels, array.shape[-2], array.shape[-1]))

    def __len__(self) -> int:
        return self.stored.shape[0] if self.order is None else len(self.order)

    @property
    def width(self) -> int:
        return self.stored.shape[1] + sum(step.lift is not None for step in self.scalings)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width

    @property
    def measured(self) -> "View":
        """The view in the user's own columns."""
        return self if self.source is None else self.source

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.stored) and all(step.keeps_zeros for step in self.scalings)

    def matrix(self, rows: slice | np.ndarray = slice(None), dtype: type = np.float32) -> Matrix:
        """The chosen rows, sparse if the view is."""
        chosen = rows if self.order is None else self.order[rows]
        block = self.stored[chosen]
        if self.scalings:
            block = block.astype(np.promote_types(block.dtype, dtype), copy=False)
            for step in self.scalings:
                block = step.apply(block)
            if self.order is not None and isinstance(block, np.ndarray):
                block[chosen == ABSENT] = 0
            elif self.order is not None and not isinstance(block, np.ndarray):
                block.data[np.repeat(chosen == ABSENT, np.diff(block.indptr))] = 0
        if sparse.issparse(block):
            return block.astype(dtype)
        borrowed = isinstance(self.stored, np.ndarray) and np.may_share_memory(block, self.stored)
        return np.array(block, dtype=dtype, order="C", copy=True if borrowed else None)

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        block = self.matrix(rows)
        return block if isinstance(block, np.ndarray) else block.toarray()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        whole = np.empty(self.shape, dtype or np.float32)
        for rows in row_chunks([self]):
            whole[rows] = self[rows]
        return whole

    def chunks(self) -> Iterator[np.ndarray]:
        return (self[rows] for rows in row_chunks([self]))

    def take(self, rows: np.ndarray) -> "View":
        """These rows in this order. Nothing is copied."""
        source = None if self.source is None else self.source.take(rows)
        return replace(self, order=rows if self.order is None else self.order[rows], source=source)

    def erased(self, present: np.ndarray) -> "View":
        """A copy that holds nothing of the rows that are not `present`."""
        rows = np.arange(len(self)) if self.order is None else self.order
        present = present & (rows != ABSENT)
        kept, shape = self.stored[rows[present]], (1, self.stored.shape[1])
        # ABSENT indexes the last stored row, so that one is made of zeros.
        if isinstance(kept, np.ndarray):
            stored = np.concatenate([kept, np.zeros(shape, kept.dtype)])
        else:
            stored = sparse.vstack([kept, sparse.csr_array(shape, dtype=kept.dtype)], format="csr")
        order = np.where(present, np.cumsum(present) - 1, ABSENT)
        source = None if self.source is None else self.source.erased(present)
        return replace(self, stored=stored, order=order, source=source)

    def scaled(self, scaling: Scaling) -> "View":
        """This view with one more scaling applied on reading. Nothing is copied."""
        return replace(self, scalings=(*self.scalings, scaling))


Views = Sequence[View]


def row_chunks(views: Views) -> Iterator[slice]:
    """Consecutive slices, each about 32 MB of float32 over all the views."""
    size = math.ceil(CHUNK_CELLS / sum(view.width for view in views))
    return (slice(start, start + size) for start in range(0, len(views[0]), size))


def matrix_chunks(view: View) -> Iterator[slice]:
    """As `row_chunks`, for `view.matrix`: of a sparse view, only the stored values count."""
    if not view.is_sparse:
        return row_chunks([view])
    size = math.ceil(CHUNK_CELLS / 2 * view.stored.shape[0] / max(view.stored.size, 1))
    return (slice(start, start + size) for start in range(0, len(view), size))


def nonzero(divisor: np.ndarray | np.floating) -> np.ndarray:
    """Constant columns and empty rows are divided by 1."""
    return np.where(divisor == 0, 1, divisor)
