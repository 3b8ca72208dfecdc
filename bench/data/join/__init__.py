"""Stage 4: from parts to a `Dataset` whose rows line up, checked but not yet scaled."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from bench.data import limits
from bench.data.dataset import Dataset, Split
from bench.data.join import gaps
from bench.data.join.classes import number_classes
from bench.data.join.rows import Rows, match_splits
from bench.data.join.views import aligned, as_card_says
from bench.data.locate import shipped
from bench.data.locate.source import Source
from bench.data.names import find_name, match_name
from bench.data.part import LIKELY_COUNTS, Part
from bench.errors import InputError, unknown
from bench.store.record import ViewFacts


def join(parts: Sequence[Part], source: Source) -> Dataset:
    data = assemble(arrange(parts, source), source)
    if source.request.rows != "shared":
        _check_counts(data, source)
    encoded = [part.columns[at] for part in parts for at in part.levels if part.columns]
    for name in source.request.encode or ():
        if find_name(name, ["auto", *encoded]) is None:
            columns = [column for part in parts for column in part.columns or ()]
            fault = unknown("column of features", name, columns[:200])
            raise InputError(f"{source.where}: --encode takes neither labels nor ids: {fault}")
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
    for part in parts:
        if part.mask is not None:
            gaps.hide(chosen, part, source)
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
    found = [gaps.without_absent(rows, source) for rows in chosen]
    splits, class_names = _numbered([split for split, _ in found], chosen, source)
    source.warnings += [
        prefix + text for prefix, split in zip(("", "test: "), splits) for text in gaps.about_absent(split)
    ]
    facts = [
        ViewFacts(
            name=name,
            width=part.features.width,
            scaling=_rule(request.scaling, part.scaling),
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
        batch=request.batch,
        layer=request.layer,
        empty_cells=sum((Counter(counts) for _, counts in found), Counter()),
        warnings=list(dict.fromkeys(source.warnings)),
        findings=list(dict.fromkeys(source.findings)),
    ).with_splits(splits)


def _rule(asked: str | None, own: str | None) -> str:
    return LIKELY_COUNTS if (asked, own) == ("auto", LIKELY_COUNTS) else asked or own or "auto"


def _numbered(splits: list[Split], chosen: list[Rows], source: Source) -> tuple[list[Split], list[str]]:
    """With class numbers for labels, and the names that they index."""
    if source.request.unlabelled or splits[-1].labels is None:
        return [replace(split, labels=None) for split in splits], []
    listed = {tuple(rows.labels.class_names) for rows in chosen if rows.labels is not None}
    if len(listed) > 1:
        raise InputError(f"{source.where}: the training and test data name different classes")
    labelled = [split for split in splits if split.labels is not None]
    vectors, names = number_classes(
        [split.labels for split in labelled], listed.pop(), source.where, source.warnings
    )
    return splits[: -len(labelled)] + [
        replace(split, labels=own) for split, own in zip(labelled, vectors)
    ], names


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
