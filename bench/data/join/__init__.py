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
from bench.data.locate.source import Source
from bench.data.names import find_name, match_name
from bench.data.part import LIKELY_COUNTS, Features, Mask, Notes, Part
from bench.errors import InputError
from bench.store.record import ViewFacts


def join(parts: Sequence[Part], source: Source, earlier: Notes) -> Dataset:
    splits, notes = arrange(parts, source)
    data = assemble(splits, source, earlier + notes)
    if source.request.rows != "shared":
        _check_counts(data, source)
    return data


def arrange(parts: Sequence[Part], source: Source) -> tuple[list[Rows], Notes]:
    """The splits and the views that were asked for."""
    notes = Notes()
    splits = match_splits(parts, source, notes)
    if len(splits) > 1:
        train, where = splits["train"].views, f"{source.where}: the test data"
        views = {
            name: aligned(part, train[name].columns, train[name].units, where) if name in train else part
            for name, part in splits["test"].views.items()
        }
        splits["test"] = replace(splits["test"], views=views)
    chosen = [
        replace(rows, views=_chosen(rows.views, source, notes))
        for name, rows in splits.items()
        if source.request.split in (None, name)
    ]
    for part in parts:
        if isinstance(part, Mask):
            chosen = gaps.hidden(chosen, part, notes)
    return chosen, notes


def _chosen(found: dict[str, Features], source: Source, notes: Notes) -> dict[str, Features]:
    names: list[str] = []
    try:
        views = as_card_says(found, source.card, notes) if source.card.views or source.card.scaling else found
        for asked in source.request.views or views:
            # A cell's or a backbone's name stands for all that came of it.
            aliased = [name for name, part in views.items() if find_name(asked, [part.alias or ""])]
            names += (
                aliased if aliased and not find_name(asked, views) else [match_name("view", asked, views)]
            )
    except InputError as error:
        raise InputError(f"{source.where}: {error}") from None
    limits.check_view_count(len(names), source.where)
    for name, part in views.items():
        if name in names:
            notes.role("view", part.where, part.columns or (), name)
        else:
            notes.role("left out", part.where, [name], "not among --views")
    return {name: views[name] for name in names}


def assemble(chosen: list[Rows], source: Source, earlier: Notes) -> Dataset:
    request, card = source.request, source.card
    shapes = [
        ", ".join(f"{name} ({part.view.width})" for name, part in rows.views.items()) for rows in chosen
    ]
    if len(set(shapes)) > 1:
        raise InputError(
            f"{source.where}: the training views are {shapes[0]}, but the test views are {shapes[1]}"
        )
    # A shipped card's checksums vouch for its files.
    is_vouched = card.files and source.shipped
    notes = Notes(earlier.roles, [*earlier.findings, *earlier.warnings]) if is_vouched else earlier + Notes()
    found = [gaps.without_absent(rows, source, notes) for rows in chosen]
    splits, class_names = _numbered([split for split, _ in found], chosen, source, notes)
    for prefix, split in zip(("", "test"), splits):
        for text in gaps.about_absent(split):
            notes.warn(prefix, text)
    facts = [
        ViewFacts(
            name=name,
            width=part.view.width,
            scaling=_rule(part.scaling, source),
            image_shape=part.view.image_shape,
            columns=part.columns,
            backbone=part.backbone,
        )
        for name, part in chosen[0].views.items()
    ]
    other_labels = request.labels is not None and not request.unlabelled
    data = Dataset(
        source.name,
        splits[0],
        facts,
        split=request.split,
        class_names=class_names,
        n_clusters=card.n_clusters or (None if other_labels else card.n_classes),
        source=source.where,
        note=card.note,
        empty_cells=sum((Counter(counts) for _, counts in found), Counter()),
        findings=list(dict.fromkeys(notes.findings)),
        roles=list(dict.fromkeys(notes.roles)),
        batch=_batch(splits, source),
        layer=request.layer,
        units={name: part.units for name, part in chosen[0].views.items() if part.units},
    )
    return data.with_splits(splits).with_warnings(notes.warnings)


def _batch(splits: list[Split], source: Source) -> str | None:
    """New rows without the column are one new batch."""
    if (asked := source.request.batch) is None:
        return None
    known = [[] if split.annotations is None else list(split.annotations) for split in splits]
    if source.request.fitted:
        return find_name(asked, known[0])
    try:
        return match_name("column", asked, [name for name in known[0] if name in known[-1]])
    except InputError as error:
        raise InputError(f"{source.where}: --batch needs an annotation of every split: {error}") from None


def _rule(own: str | None, source: Source) -> str:
    """What a file tells of its measurements is part of the automatic choice; a card's rule is not."""
    asked, card = source.request.scaling, source.card
    is_told = own in (LIKELY_COUNTS, "lsi", "clr") and not (
        card.scaling or any(view.scaling for view in card.views)
    )
    return (own if asked is None or (asked == "auto" and is_told) else asked) or "auto"


def _numbered(
    splits: list[Split], chosen: list[Rows], source: Source, notes: Notes
) -> tuple[list[Split], list[str]]:
    """With class numbers for labels, and the names that they index."""
    if source.request.unlabelled or splits[-1].labels is None:
        return [replace(split, labels=None) for split in splits], []
    listed = {tuple(rows.labels.class_names) for rows in chosen if rows.labels is not None}
    if len(listed) > 1:
        raise InputError(f"{source.where}: the training and test data name different classes")
    labelled = [split for split in splits if split.labels is not None]
    vectors, names = number_classes([split.labels for split in labelled], listed.pop(), source.where, notes)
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
