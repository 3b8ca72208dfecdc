"""From what a reader found to a `Dataset`: choose, check, number and scale."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bench.data import limits
from bench.data.dataset import Dataset, Split
from bench.data.labels import check_classes, label_vector, number_classes
from bench.data.prompts import read_prompts, with_naming
from bench.data.raw import Raw
from bench.data.request import Request, match_name
from bench.data.prepare.scaling import automatic_rule, fit_scaling
from bench.errors import InputError
from bench.record import ViewFacts
from methods.view import View, row_chunks

# Squared distances between larger values overflow float32.
LARGEST_UNSCALED = 1e15


def assemble(raw: Raw, request: Request, name: str, where: str) -> Dataset:
    names = None if raw.chosen else request.views
    splits = [select_views(split, names, where) for split in _select_splits(raw, request, where)]
    for split in splits:
        check_split(split, raw, where)
    _check_alike(splits, where)
    splits, class_names = _number_labels(splits, raw, request, where)

    facts, scalings = [], []
    for view in splits[0].views:
        rule = request.scaling or raw.scalings.get(view.name, "auto")
        rule = automatic_rule(view) if rule == "auto" else rule
        if rule == "none":
            _check_unscaled(view, where)
        scalings.append(fit_scaling(rule, view))
        facts.append(
            ViewFacts(
                name=view.name,
                width=view.width,
                scaling=rule,
                image_shape=view.image_shape,
                columns=raw.columns.get(view.name),
                backbone=raw.backbones.get(view.name),
            )
        )
    splits = [
        replace(split, views=[view.scaled(scaling) for view, scaling in zip(split.views, scalings)])
        for split in splits
    ]
    data = Dataset(
        name,
        splits[0],
        facts,
        test=splits[1] if len(splits) > 1 else None,
        split=request.split,
        class_names=class_names,
        source=where,
        warnings=raw.warnings,
        findings=raw.findings,
    )
    return with_naming(data, read_prompts(request.prompts), raw.prompts)


def _select_splits(raw: Raw, request: Request, where: str) -> list[Split]:
    if request.split is None:
        return [raw.splits[name] for name in ("train", "test") if name in raw.splits]
    if request.split not in raw.splits:
        raise InputError(f"{where} has no {request.split} split")
    return [raw.splits[request.split]]


def select_views(split: Split, names: Sequence[str] | None, where: str) -> Split:
    views = {view.name: view for view in split.views}
    if len(views) < len(split.views):
        raise InputError(f"{where}: two views share a name: {', '.join(view.name for view in split.views)}")
    if names:
        try:
            split = replace(split, views=[views[match_name("view", name, views)] for name in names])
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
    limits.check_view_count(len(split.views), where)
    return split


def check_split(split: Split, raw: Raw, where: str) -> None:
    if len({len(view) for view in split.views}) > 1:
        counts = ", ".join(f"{view.name} has {len(view)}" for view in split.views)
        raise InputError(f"{where}: the views have different row counts: {counts}")
    for view in split.views:
        for fault in raw.faults.get(view.name, {}).values():
            raise InputError(fault)
        if view.stored.dtype.kind == "f":
            _check_finite(view, raw.columns.get(view.name), raw.origins.get(view.name, where))


def _check_finite(view: View, columns: list[str] | None, where: str) -> None:
    for rows in row_chunks([view]):
        block = view.stored[rows if view.order is None else view.order[rows]]
        if np.isfinite(block if isinstance(block, np.ndarray) else block.data).all():
            continue
        block = block if isinstance(block, np.ndarray) else block.toarray()
        row, column = np.argwhere(~np.isfinite(block))[0]
        raise InputError(
            f"{where}: view {view.name!r} has {'NaN' if np.isnan(block[row, column]) else 'infinity'} "
            f"in row {rows.start + row + 1}, column {repr(columns[column]) if columns else column + 1} "
            "(counting from 1); fill in or remove such values"
        )


def _check_unscaled(view: View, where: str) -> None:
    if view.stored.dtype.itemsize > 2:
        largest = max(float(view.stored.max()), -float(view.stored.min()))
        if largest > LARGEST_UNSCALED:
            raise InputError(
                f"{where}: view {view.name!r} has values of size {largest:.3g}, too large to use unscaled; "
                "give --scaling standard"
            )


def _check_alike(splits: list[Split], where: str) -> None:
    shapes = [", ".join(f"{view.name} ({view.width})" for view in split.views) for split in splits]
    if len(set(shapes)) > 1:
        raise InputError(f"{where}: the training views are {shapes[0]}, but the test views are {shapes[1]}")


def _number_labels(
    splits: list[Split], raw: Raw, request: Request, where: str
) -> tuple[list[Split], list[str]]:
    if request.unlabelled or splits[-1].labels is None:
        return [replace(split, labels=None) for split in splits], []
    labelled = [split for split in splits if split.labels is not None]
    vectors = [label_vector(split.labels, where) for split in labelled]
    for split, vector in zip(labelled, vectors):
        if len(vector) != len(split):
            raise InputError(f"{where}: there are {len(vector)} labels, but the views have {len(split)} rows")
    check_classes(np.concatenate(vectors), where, raw.warnings)
    numbers, names = number_classes(vectors, raw.class_names, where)
    numbered = [replace(split, labels=vector) for split, vector in zip(labelled, numbers)]
    return splits[: -len(labelled)] + numbered, names
