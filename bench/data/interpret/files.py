"""The role of each file, sheet or object: a view, the labels, the ids, a mask, an annotation, or left out."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bench.data import names
from bench.data.interpret import columns, masks
from bench.data.interpret.items import (
    Contents,
    Item,
    all_items,
    annotation_parts,
    apart,
    items_of,
    label_parts,
    parts_of_items,
)
from bench.data.interpret.labels import may_be_labels
from bench.data.locate.source import File, Place
from bench.data.names import find_name
from bench.data.part import Features, Notes, Part
from bench.data.read import Entry
from bench.data.request import Request
from bench.errors import InputError

MOST_ANNOTATIONS = 50
"""A wider table of numbers alone is a view, whatever it is called."""


def found_parts(place: Place, contents: Contents, notes: Notes) -> list[Part]:
    """Of a folder, a file or objects, whose roles their names and contents tell."""
    marks: list[Entry] = []
    place, listed = _take_id_list(place, contents, notes)
    if len(place.files) > 1 and (
        place.request.mask or any(names.MASK.search(file.name) for file in place.files)
    ):
        place, marks = masks.take_masks(place, _view_names(place), contents, notes)
    request = replace(place.request, views=place.request.views_among([file.name for file in place.files]))
    files, unasked, doubtful = _sort_files(place, request, notes)
    items = all_items(files, not unasked, request, contents, notes)
    if more := _with_the_same_rows(doubtful, items, request, contents, notes):
        items = dict(sorted((items | more).items(), key=lambda named: names.natural_key(named[0])))
    request = replace(request, views=request.views_among(list(items)))
    items = _without_left_out(items, request, notes)
    items, labels, request = _take_labels(items, place, request, contents, notes)
    about = {name: items[name] for name in _annotations(items, request, place.kind == "objects")}
    views = {name: item for name, item in items.items() if name not in about}
    sought = _sought(unasked, items, request, contents, notes)
    place = replace(place, request=request)

    arrays = next((item.arrays for item in views.values() if len(views) == 1), ())
    if len(arrays) > 1 or (arrays and len(files) == 1 and not unasked):
        parts = _archive_parts(
            next(iter(views.values())), labels, [*about.values(), *sought], place, marks, notes
        )
    else:
        parts = parts_of_items(views, labels, about.values(), place, notes)
        parts += annotation_parts(sought, parts, request, notes)
        kept = featured = [part for part in parts if isinstance(part, Features)]
        if marks:
            masks.check_rows(marks[0], featured)
            every = _view_names(place) if unasked else [part.view.name for part in featured]
            kept, _ = masks.apply_mask(featured, every, marks, [], place, notes)
        if not request.views and any(part.view.width < len(kept) for part in kept):
            kept = masks.unnamed_mask(kept, place, notes)
        parts = [*kept, *(part for part in parts if part not in featured)]
    return parts + listed


def stated_parts(place: Place, contents: Contents, notes: Notes) -> list[Part]:
    """Of files that are known to be views."""
    request, views, about = place.request, {}, []
    for file in place.files:
        items = items_of(file, contents(file), request, notes)
        usual = [name for name, item in items.items() if item.entry.role == "view"]
        is_sole = len(usual) == 1 and not find_name(file.sheet or "", items)
        chosen = usual[0] if is_sole else names.match_name("sheet", file.sheet or file.name, items)
        views[file.name] = items[chosen]
        about += [item for name, item in items.items() if name != chosen and item.entry.role == "annotation"]
    labels = given_labels(request, contents, notes)
    parts = parts_of_items(views, labels, (), place, notes) if views else label_parts(labels, request, notes)
    return parts + annotation_parts(about, parts, request, notes)


def _archive_parts(
    archive: Item, labels: Item | None, about: list[Item], place: Place, marks: list[Entry], notes: Notes
) -> list[Part]:
    """The labels and annotations beside it cover all of its splits."""
    from bench.data.interpret.arrays import archive_parts

    request = place.request
    is_labelled = labels or any(item.has(request.label_name) for item in about)
    own = replace(request, labels="none") if is_labelled else request
    parts = archive_parts(
        list(archive.arrays), replace(place, where=archive.where, request=own), marks, notes
    )
    return parts + apart(label_parts(labels, request, notes) + annotation_parts(about, parts, request, notes))


def _view_names(place: Place) -> list[str]:
    """Of the files that may be views, to judge by their names."""
    found = [file.name for file in place.files if not _may_be_note(file.name)]
    found = [name for name in found if not (names.is_label_file(name) or names.describes_rows(name))]
    return [name for name in found if not find_name(place.request.label_name or "", [name])]


def _take_id_list(place: Place, contents: Contents, notes: Notes) -> tuple[Place, list[Part]]:
    """The place without a file such as ids.txt, and its ids. A matrix called so is a view like any other."""
    request = place.request
    asked = [request.label_name or "", *request.annotation_names, *(request.views or ())]
    for file in place.files if place.kind == "files" and len(place.files) > 1 else ():
        if (
            not names.is_called(file.name, names.IDS)
            or file.name[-1] not in "sS"
            or find_name(file.name, asked)
        ):
            continue
        item = next(iter(items_of(file, contents(file), request, notes).values())).alone("list of ids")
        if not (
            columns.is_measured(item.table, len(item.table.columns) - 1)
            if item.table
            else item.entry.is_matrix
        ):
            notes.role("ids", item.where)
            ids = columns.id_list(item.table, -1) if item.table else item.entry.flat().astype(str).tolist()
            rest = [other for other in place.files if other is not file]
            return replace(place, files=rest), [Part(item.where, ids=ids)]
    return place, []


def _may_be_note(name: str) -> bool:
    return names.is_called(name, names.NOTES)


def _sort_files(place: Place, request: Request, notes: Notes) -> tuple[list[File], ...]:
    """By their names: the files to open, those that `--views` leaves out, and likely notes."""
    if place.kind == "objects" or len(place.files) == 1:
        return list(place.files), [], []
    asked, stems = [request.label_name or "", *request.annotation_names], [file.name for file in place.files]
    views = [find_name(view, stems) or view.partition(".")[0] for view in request.views or ()]
    # A name that is no file's is of something within one.
    chooses = views and all(find_name(view, stems) for view in views)
    files, unasked, doubtful = (list[File]() for _ in range(3))
    for file in place.files:
        is_labels = names.is_label_file(file.name)
        if find_name(file.name, asked + views):
            files.append(file)
        elif is_labels and request.labels is not None and not request.label_name and file.name[0] not in "yY":
            notes.role("left out", file.origin, remark="--labels")
        elif chooses and not is_labels:
            unasked.append(file)
        else:
            (doubtful if _may_be_note(file.name) else files).append(file)
    if all(names.is_label_file(file.name) for file in files):
        files, doubtful = files + doubtful, []
    return files, unasked, doubtful


def _readable(file: File, request: Request, contents: Contents) -> dict[str, Item]:
    """Of a file that need not hold data."""
    try:
        return items_of(file, contents(file), request, Notes())
    except InputError:
        return {}


def _with_the_same_rows(
    files: list[File], others: Mapping[str, Item], request: Request, contents: Contents, notes: Notes
) -> dict[str, Item]:
    """Of the files that are called like notes, those that have as many rows as another, or its ids."""

    def fit(one: Item, other: Item) -> bool:
        ids = [set(item.table.text(0)) for item in (one, other) if item.table and item.table.holds_words(0)]
        sizes = {item.size(turned=request.samples_in == "columns") for item in (one, other)}
        return len(sizes) == 1 or (len(ids) == 2 and len(ids[0] & ids[1]) >= columns.SURE_ROWS)

    found: dict[str, Item] = {}
    for file in files:
        items = _readable(file, request, contents)
        if any(fit(item, other) for item in items.values() for other in others.values()):
            found |= items
        else:
            notes.role("left out", file.origin, remark="a note, without the data's rows")
    return found


def _without_left_out(items: dict[str, Item], request: Request, notes: Notes) -> dict[str, Item]:
    """Of a single-cell file's arrays. A modality that is not asked for must not add its rows."""
    cells = {name: item for name, item in items.items() if item.entry.ids and not item.table}
    chosen = [name for name in cells if find_name(name, request.views or ()) and cells[name].entry.is_array]
    kept = {}
    for name, item in items.items():
        if name in chosen or (find_name(name, request.annotation_names) and item.entry.is_array):
            entry = replace(item.entry, role="view" if name in chosen else "annotation")
            kept[name] = item._replace(entry=entry)
        elif item.entry.role == "left out" or (chosen and name in cells and item.entry.role == "view"):
            notes.role("left out", item.where, remark=item.entry.reason or "not among --views")
        else:
            kept[name] = item
    return kept


def given_labels(request: Request, contents: Contents, notes: Notes) -> Item | None:
    if not request.gives_labels:
        return None
    file = File("the labels", request.label_file or request.labels)
    items = items_of(file, contents(file), request, notes)
    likely = (
        item for name, item in items.items() if names.is_label_file(name) or (item.table and item.entry.ids)
    )
    return next(likely, next(iter(items.values())))


def _take_labels(
    items: dict[str, Item], place: Place, request: Request, contents: Contents, notes: Notes
) -> tuple[dict[str, Item], Item | None, Request]:
    """The items but those of labels, the one to take labels from, and what is still asked of the rest."""
    labels, asked = given_labels(request, contents, notes), request.label_name
    named = [name for name, item in items.items() if len(items) > 1 and _holds_labels(name, item)]
    named = [name for name in named if not find_name(name, request.annotation_names)]
    if asked and len(items) > 1 and (found := find_name(asked, items)) and not items[found].entry.ids:
        named, labels, request = [*named, found], items[found], replace(request, labels="none")
    elif asked and not any(item.has(asked) for name, item in items.items() if name not in named):
        labels = next((items[name] for name in named if items[name].has(asked)), None)
    elif labels is None and named and request.labels is None:
        if len(named) > 1:
            raise InputError(
                f"{place.where}: {' and '.join(named)} could each be the labels; choose with --labels"
            )
        labels = items[named[0]]
    for name in named:
        if items[name] is not labels:
            notes.role("left out", items[name].where, remark="--labels")
    return {name: item for name, item in items.items() if name not in named}, labels, request


def _holds_labels(name: str, item: Item) -> bool:
    """Y beside X, or target beside source, may be a second view."""
    if not names.is_label_file(name) or not name.casefold().startswith(("y", "target")):
        return names.is_label_file(name)
    if item.table is None:
        return may_be_labels(replace(item.alone("view").entry, name=name))
    if name[0] in "yY" and len(item.table.columns) > 2:
        return False
    return not np.any(item.table.numbers(-1) % 1 > 0)


def _annotations(items: Mapping[str, Item], request: Request, in_memory: bool) -> list[str]:
    """The items that describe the rows. A guess never takes the last view."""
    stated = [
        name
        for name in items
        if items[name].entry.role == "annotation" or find_name(name, request.annotation_names)
    ]
    rest = [name for name in items if name not in stated]
    views = [*(request.views or ()), *(facts.name for facts in request.fitted)]
    unnamed = [name for name in rest if len(rest) > 1 and not find_name(name, views)]
    guessed = [name for name in unnamed if _describes_rows(name, items[name], request, in_memory)]
    if len(guessed) == len(rest):
        guessed = [name for name in guessed if names.describes_rows(name)]
    return stated + guessed if len(guessed) < len(rest) else stated


def _describes_rows(name: str, item: Item, request: Request, in_memory: bool) -> bool:
    is_called_so = names.describes_rows(name.rpartition(".")[2]) and not item.entry.ids
    lists_classes = names.is_called(name, names.CLASS_LIST)
    if item.table is None:
        is_survival = item.entry.shape[1:] == (2,) and bool(names.OUTCOME.search(names.words(name)))
        is_column = (item.entry.is_vector or is_survival) and not in_memory
        return is_column and (is_called_so or lists_classes or (item.entry.is_text and _may_be_note(name)))
    table = item.table
    found = columns.data_columns(table)
    words = [at for at in found if table.kind(at) == "words"]
    if is_called_so and (words or (len(found) <= MOST_ANNOTATIONS and not in_memory)):
        return True
    survival = columns.survival_columns(table, found) if len(found) <= MOST_ANNOTATIONS else []
    if words and not request.encode:
        return words == found or bool(survival) or _may_be_note(name) or names.is_called(name, names.ROW_LIST)
    # A cohort's table has a few columns more, such as age and stage.
    share = 4 if any(names.OUTCOME.search(names.words(table.name(at))) for at in survival) else 2
    return (lists_classes and len(found) <= 1 and not words) or share * len(survival) >= len(found) > 0


def _sought(
    files: list[File], opened: Mapping[str, Item], request: Request, contents: Contents, notes: Notes
) -> list[Item]:
    """Of the files that `--views` leaves out, the tables about the rows, or with a column that is named."""
    asked = [name for name in (request.label_name, *request.annotation_names) if name and name not in opened]
    asked = [name for name in asked if not any(item.has(name) for item in opened.values())]
    found = []
    for file in files:
        is_about = names.describes_rows(file.name)
        items = _readable(file, request, contents).values() if asked or is_about else ()
        own = [item for item in items if item.table and (is_about or any(map(item.has, asked)))]
        if not own:
            notes.role("left out", file.origin, remark="not among --views")
        found += own
    return found
