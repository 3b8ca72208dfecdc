"""From what is given to an estimator to a task. Frames are matched by index and name, never by position."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from methods.base import Task
from methods.view import View


@dataclass(frozen=True)
class Layout:
    """The views of a fit, which new rows must have too."""

    names: list[str]
    widths: list[int]
    columns: list[list[Hashable] | None]

    @classmethod
    def of(cls, given: Any) -> "tuple[Layout, Task]":
        named = _named(given)
        task = _task(_in_one_order(named), min_rows=2)
        columns = [list(each.columns) if isinstance(each, pd.DataFrame) else None for each in named.values()]
        return cls(list(named), task.widths, columns), task

    def read(self, given: Any, n_clusters: int) -> Task:
        """New rows. A view that a dict leaves out is absent from all of them."""
        named = _named(given)
        if not isinstance(given, Mapping):
            if len(named) != len(self.names):
                raise self._mismatch(_task(named, min_rows=1).widths)
            named = dict(zip(self.names, named.values()))
        if unknown := named.keys() - self.names:
            raise ValueError(f"the fit had the views {self.names}, but not {sorted(unknown)}")
        named = _in_one_order(named)
        n_rows = np.shape(next(iter(named.values())))[0]
        views = {
            name: _with_columns(named[name], columns, name)
            if name in named
            else np.full((n_rows, width), np.nan)
            for name, width, columns in zip(self.names, self.widths, self.columns)
        }
        task = _task(views, min_rows=1)
        if task.widths != self.widths:
            raise self._mismatch(task.widths)
        return replace(task, n_clusters=n_clusters)

    def _mismatch(self, widths: list[int]) -> ValueError:
        return ValueError(f"the views have {widths} columns, but those of the fit had {self.widths}")


def _named(given: Any) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        listed = given if isinstance(given, list | tuple) else [given]
        given = {f"view{number}": view for number, view in enumerate(listed, 1)}
    if not given:
        raise ValueError("expected one or more views")
    return {
        str(name): view.to_frame() if isinstance(view, pd.Series) else view for name, view in given.items()
    }


def _in_one_order(named: dict[str, Any]) -> dict[str, Any]:
    """Every frame in the row order of the first."""
    frames = {name: view for name, view in named.items() if isinstance(view, pd.DataFrame)}
    if not frames:
        return named
    first, index = next((name, frame.index) for name, frame in frames.items())
    for name, frame in frames.items():
        if frame.index.equals(index):
            continue
        fault = f"{name} and {first} differ in their index"
        if not (index.is_unique and frame.index.is_unique):
            raise ValueError(f"{fault}, and it has repeats, so their rows cannot be matched")
        if len(lone := index.symmetric_difference(frame.index, sort=False)):
            first = lone[:1].tolist()[0]
            raise ValueError(
                f"{fault}: {len(lone)} rows, such as {first!r}, are in only one. Reindex the frames to the "
                "same rows (a row of NaN lacks that view), or give arrays to match rows by position"
            )
        if len(frames) < len(named):
            raise ValueError(f"{fault}'s order, so the views without an index could follow either")
        named = named | {name: frame.reindex(index)}
    return named


def _with_columns(view: Any, columns: list[Hashable] | None, name: str) -> Any:
    if columns is None or not isinstance(view, pd.DataFrame) or list(view.columns) == columns:
        return view
    if lacking := [column for column in columns if column not in view.columns]:
        raise ValueError(f"{name} lacks the column {lacking[0]!r}, which the fit had")
    if not view.columns.is_unique or len(set(columns)) < len(columns):
        raise ValueError(f"{name} repeats a column's name, and its columns are not those of the fit")
    return view[columns]


def _task(named: dict[str, Any], min_rows: int) -> Task:
    views, present = zip(*(_view(given, name, min_rows) for name, given in named.items()))
    task, has = Task.of(views, 1), np.column_stack(present)
    if not has.any(axis=1).all():
        raise ValueError(f"row {has.any(axis=1).argmin()} is NaN in every view")
    if min_rows > 1 and not has.any(axis=0).all():
        raise ValueError(f"{views[has.any(axis=0).argmin()].name} contains NaN in every row")
    return replace(task, present=has)


def _view(given: Any, name: str, min_rows: int) -> tuple[View, np.ndarray]:
    """The view, and which rows have it."""
    if isinstance(given, View):
        return replace(given, name=name), np.ones(len(given), bool)
    options = {"accept_sparse": "csr", "allow_nd": True, "ensure_all_finite": "allow-nan"}
    view = View.of(check_array(given, ensure_min_samples=min_rows, input_name=name, **options), name)
    gaps = (view.stored != view.stored).sum(axis=1)
    if (partly := (gaps > 0) & (gaps < view.width)).any():
        raise ValueError(f"{name} contains NaN in part of row {partly.argmax()}; fill such cells first")
    return view.erased(gaps == 0) if gaps.any() else view, gaps == 0
