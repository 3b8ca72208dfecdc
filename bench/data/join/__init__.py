"""Stage 4: from parts to a `Dataset` whose rows line up, checked but not yet scaled."""

from collections.abc import Sequence

import numpy as np

from bench.data import limits
from bench.data.dataset import Dataset, Split
from bench.data.join.classes import check_classes, number_classes, plain_labels
from bench.data.join.rows import Rows, match_splits
from bench.data.join.views import aligned, as_card_says
from bench.data.locate import shipped
from bench.data.locate.source import Source
from bench.data.names import match_name
from bench.data.part import Part
from bench.errors import InputError
from bench.record import ViewFacts
from methods.view import View, row_chunks


def join(parts: Sequence[Part], source: Source) -> Dataset:
    data = assemble(arrange(parts, source), source)
    _check_counts(data, source)
    return data


def arrange(parts: Sequence[Part], source: Source) -> list[Rows]:
    """The splits and the views that were asked for."""
    splits = match_splits(parts, source)
    if len(splits) > 1:
        train, test = splits["train"].views, splits["test"].views
        for name in train.keys() & test.keys():
            test[name] = aligned(test[name], train[name].columns, f"{source.where}: the test data")
    chosen = [rows for name, rows in splits.items() if source.request.split in (None, name)]
    for rows in chosen:
        try:
            views = as_card_says(rows.views, source.card)
            names = [match_name("view", name, views) for name in source.views or views]
        except InputError as error:
            raise InputError(f"{source.where}: {error}") from None
        limits.check_view_count(len(names), source.where)
        rows.views = {name: views[name] for name in names}
    return chosen


def assemble(chosen: list[Rows], source: Source) -> Dataset:
    request, card = source.request, source.card
    shapes = [
        ", ".join(f"{name} ({part.features.width})" for name, part in rows.views.items()) for rows in chosen
    ]
    if len(set(shapes)) > 1:
        raise InputError(
            f"{source.where}: the training views are {shapes[0]}, but the test views are {shapes[1]}"
        )
    if card.files and source.where in shipped():
        # The checksum vouches for the file.
        source.findings, source.warnings = source.findings + source.warnings, []
    labels, class_names = _labels(chosen, source)
    splits = [
        Split([_checked(part) for part in rows.views.values()], own, rows.ids, rows.images)
        for rows, own in zip(chosen, labels)
    ]
    facts = [
        ViewFacts(
            name=name,
            width=part.features.width,
            scaling=request.scaling or part.scaling or "auto",
            image_shape=part.features.image_shape,
            columns=part.columns,
            backbone=part.backbone,
        )
        for name, part in chosen[0].views.items()
    ]
    other_labels = request.labels is not None and not request.unlabelled
    return Dataset(
        source.name,
        splits[0],
        facts,
        split=request.split,
        class_names=class_names,
        n_clusters=card.n_clusters or (None if other_labels else card.n_classes),
        source=source.where,
        note=card.note,
        warnings=list(dict.fromkeys(source.warnings)),
        findings=list(dict.fromkeys(source.findings)),
    ).with_splits(splits)


def _checked(part: Part) -> View:
    for fault in part.faults.values():
        raise InputError(fault)
    view = part.features
    for rows in row_chunks([view]) if view.stored.dtype.kind == "f" else ():
        block = view.stored[rows if view.order is None else view.order[rows]]
        if np.isfinite(block if isinstance(block, np.ndarray) else block.data).all():
            continue
        block = block if isinstance(block, np.ndarray) else block.toarray()
        row, column = np.argwhere(~np.isfinite(block))[0]
        name = repr(part.columns[column]) if part.columns else column + 1
        raise InputError(
            f"{part.where}: view {view.name!r} has {'NaN' if np.isnan(block[row, column]) else 'infinity'} "
            f"in row {rows.start + row + 1}, column {name} "
            "(counting from 1); fill in or remove such values"
        )
    return view


def _labels(splits: list[Rows], source: Source) -> tuple[list[np.ndarray | None], list[str]]:
    """Each split's class numbers, and the names that they index."""
    if source.request.unlabelled or splits[-1].labels is None:
        return [None] * len(splits), []
    parts = [rows.labels for rows in splits if rows.labels is not None]
    if list(parts[0].class_names) != list(parts[-1].class_names):
        raise InputError(f"{source.where}: the training and test data name different classes")
    vectors = [plain_labels(part.labels, source.where) for part in parts]
    check_classes(np.concatenate(vectors), source.where, source.warnings)
    numbers, names = number_classes(vectors, parts[0].class_names, source.where)
    return [*[None] * (len(splits) - len(parts)), *numbers], names


def _check_counts(data: Dataset, source: Source) -> None:
    card, request = source.card, source.request
    counts = [("rows", card.n_test if request.split == "test" else card.n_samples, len(data.train))]
    if data.test is not None:
        counts.append(("test rows", card.n_test, len(data.test)))
    if data.class_names and request.labels is None and request.split is None:
        counts.append(("classes", card.n_classes, len(data.class_names)))
    for what, stated, found in counts:
        if stated not in (None, found):
            raise InputError(f"{data.source}: the card says {stated} {what}, but the files have {found}")
