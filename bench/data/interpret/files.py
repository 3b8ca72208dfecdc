"""The role of each file, sheet or object: a view, the labels, the ids, a mask, an annotation, or left out."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from bench.data import limits, names
from bench.data.interpret import columns, layouts, masks
from bench.data.interpret.items import Contents, Item, all_items, items_of, names_rows
from bench.data.interpret.labels import label_vector, may_be_labels
from bench.data.locate.source import File, Place
from bench.data.names import find_name
from bench.data.part import LIKELY_COUNTS, Annotations, Features, Labels, Notes, Part, annotations_of, as_view
from bench.data.read.entry import Entry
from bench.data.request import Request
from bench.errors import InputError

MOST_ANNOTATIONS = 50
"""A wider table of numbers alone is a view, whatever it is called."""


def found_parts(place: Place, contents: Contents, notes: Notes) -> list[Part]:
    """Of a folder, a file or objects, whose roles their names and contents tell."""
    place, marks = _take_masks(place, contents, notes)
    request = replace(place.request, views=place.request.views_among([file.name for file in place.files]))
    files, unasked, doubtful, id_files = _sort_files(place, request, notes)
    items = all_items(files, not unasked, request, contents, notes)
    if more := _with_the_same_rows(doubtful, items, request, contents, notes):
        items = dict(sorted((items | more).items(), key=lambda named: names.natural_key(named[0])))
    request = replace(request, views=request.views_among(list(items)))
    items = _without_left_out(items, request, notes)
    items, labels, request = _take_labels(items, place, request, contents, notes)
    about = {name: items[name] for name in _annotations(items, request, place.kind == "objects")}
    views = {name: item for name, item in items.items() if name not in about}
    sought = _sought(unasked, list(items.values()), request, contents, notes)
    place = replace(place, request=request)

    first = next(iter(views.values()), None)
    is_whole = first and (len(first.arrays) > 1 or (first.arrays and len(files) == 1 and not unasked))
    if first and is_whole and len(views) == 1:
        parts = _archive_parts(first, labels, [*about.values(), *sought], place, marks, notes)
    else:
        parts = _parts(views, about, labels, place, notes)
        parts += annotation_parts(sought, parts, request, notes)
        featured = [part for part in parts if isinstance(part, Features)]
        kept = featured
        if marks:
            _check_mask_rows(marks[0], featured)
            every = _view_names(place) if unasked else [part.view.name for part in featured]
            kept, _ = masks.apply_mask(featured, every, marks, [], place, notes)
        if not request.views and any(part.view.width < len(kept) for part in kept):
            kept = masks.unnamed_mask(kept, place, notes)
        parts = [*kept, *(part for part in parts if part not in featured)]
    for file in id_files[:1]:
        item = next(iter(items_of(file, contents(file), request, notes).values())).alone("list of ids")
        notes.role("ids", item.where)
        ids = columns.id_list(item.table, -1) if item.table else item.entry.flat().astype(str).tolist()
        parts.append(Part(item.where, ids=ids))
    return parts


def stated_parts(place: Place, contents: Contents, notes: Notes) -> list[Part]:
    """Of files that are known to be views."""
    views, about = {}, []
    for file in place.files:
        items = items_of(file, contents(file), place.request, notes)
        usual = [name for name, item in items.items() if item.entry.role == "view"]
        is_sole = len(usual) == 1 and not find_name(file.sheet or "", items)
        chosen = usual[0] if is_sole else names.match_name("sheet", file.sheet or file.name, items)
        views[file.name] = items[chosen]
        about += [item for name, item in items.items() if name != chosen and item.entry.role == "annotation"]
    labels = given_labels(place.request, contents, notes)
    parts = _parts(views, {}, labels, place, notes) if views else label_parts(labels, place.request, notes)
    return parts + annotation_parts(about, parts, place.request, notes)


def _archive_parts(
    archive: Item, labels: Item | None, about: list[Item], place: Place, marks: list[Entry], notes: Notes
) -> list[Part]:
    """The labels and annotations beside it cover all of its splits."""
    from bench.data.interpret.arrays import archive_parts

    request = place.request
    is_labelled = labels or any(item.has(request.label_name or "\0") for item in about)
    own = replace(
        place, where=archive.where, request=replace(request, labels="none") if is_labelled else request
    )
    parts = archive_parts(list(archive.arrays), own, marks, notes)
    return parts + apart(label_parts(labels, request, notes) + annotation_parts(about, parts, request, notes))


def apart(parts: Sequence[Part]) -> list[Part]:
    """For the rows of all splits, once they are matched."""
    return [
        replace(part, split=None, apart=True) if isinstance(part, Labels) else replace(part, split=None)
        for part in parts
    ]


def _take_masks(place: Place, contents: Contents, notes: Notes) -> tuple[Place, list[Entry]]:
    """The place without its file of masks, and the masks."""
    request = place.request
    for file in place.files if len(place.files) > 1 else ():
        asked = isinstance(request.mask, str) and find_name(request.mask, [file.name])
        if (asked or names.MASK.search(file.name)) and not find_name(file.name, request.views or ()):
            rest = replace(place, files=[other for other in place.files if other is not file])
            found = [entry for entry in mask_entries(file, request, contents) if entry.long_axes]
            # One other file may hold any number of views.
            count = len(others) if len(others := _view_names(rest)) > 1 else None
            if found and all(masks.may_be_mask(entry, None if asked else count) for entry in found):
                if request.unmasked:
                    notes.role("left out", file.name, remark="--mask none")
                return rest, found
    return place, []


def mask_entries(file: File, request: Request, contents: Contents) -> list[Entry]:
    """The arrays of a file of masks."""
    entries, unheard = contents(file), Notes()
    item = next(iter(items_of(file, entries, request, unheard).values()))
    if item.arrays or names_rows(entries):
        return entries
    if item.table is None:
        return [Entry(file.name, item.entry.values)]
    rows, rest = columns.take_ids(item.table, replace(request, labels="none"), False, unheard)
    part = columns.features_of(item.table, file.name, rest, rows)
    part = part.with_columns(np.flatnonzero(np.isfinite(part.view[:]).any(axis=0)).tolist())
    return [Entry(file.name, part.view.stored, ids=None if part.counted else part.ids, columns=part.columns)]


def _check_mask_rows(mask: Entry, views: list[Features]) -> None:
    ids = mask.ids or next((part.ids for part in views if part.ids and not part.counted), None)
    for part in views:
        if len(part) != len(views[0]) or (part.ids and not part.counted and part.ids != ids):
            raise InputError(
                f"{part.where} and {mask.name} differ in their rows; give the mask's file with --mask"
            )


def _view_names(place: Place) -> list[str]:
    label = place.request.label_name or ""
    found = [file.name for file in place.files if not (_lists_ids(file) or _may_be_note(file.name))]
    return [
        name
        for name in found
        if not (names.is_label_file(name) or names.describes_rows(name) or find_name(label, [name]))
    ]


def _lists_ids(file: File) -> bool:
    return names.is_called(file.name, names.IDS) and file.name[-1] in "sS"


def _may_be_note(name: str) -> bool:
    return names.is_called(name, names.NOTES)


def _sort_files(place: Place, request: Request, notes: Notes) -> tuple[list[File], ...]:
    """By their names: the files to open, those that `--views` leaves out, likely notes, and lists of ids."""
    if place.kind == "objects" or len(place.files) == 1:
        return list(place.files), [], [], []
    asked = [request.label_name or "", *request.annotation_names]
    views = [
        find_name(view, [file.name for file in place.files]) or view.partition(".")[0]
        for view in request.views or ()
    ]
    # A name that is no file's is of something within one.
    chooses = views and all(find_name(view, [file.name for file in place.files]) for view in views)
    files, unasked, doubtful, ids = (list[File]() for _ in range(4))
    for file in place.files:
        is_labels = names.is_label_file(file.name)
        if find_name(file.name, asked + views):
            files.append(file)
        elif _lists_ids(file):
            ids.append(file)
        elif is_labels and request.labels is not None and not request.label_name and file.name[0] not in "yY":
            notes.role("left out", file.origin, remark="--labels")
        elif chooses and not is_labels:
            unasked.append(file)
        else:
            (doubtful if _may_be_note(file.name) else files).append(file)
    if all(names.is_label_file(file.name) for file in files):
        files, doubtful = files + doubtful, []
    limits.check_view_count(len([file for file in files if file.origin.suffix == ".npy"]) - 1, place.where)
    return files, unasked, doubtful, ids


def _with_the_same_rows(
    files: list[File], others: Mapping[str, Item], request: Request, contents: Contents, notes: Notes
) -> dict[str, Item]:
    """Of the files that are called like notes, those that have as many rows as another, or its ids."""

    def rows(item: Item) -> set[object]:
        if table := item.table:
            turned = request.samples_in == "columns"
            return (
                {len(table.columns) - 1}
                if turned
                else {len(table), *table.text(0)}
                if table.holds_words(0)
                else {len(table)}
            )
        shape = next((entry.shape for entry in item.arrays if len(item.arrays) == 1), item.entry.shape)
        return set(shape[-1:] if request.samples_in == "columns" else shape[:1])

    found: dict[str, Item] = {}
    for file in files:
        try:
            items = items_of(file, contents(file), request, Notes())
        except InputError:
            items = {}
        shared = [rows(item) & rows(other) for item in items.values() for other in others.values()]
        if any(len(own) >= columns.SURE_ROWS or any(isinstance(each, int) for each in own) for own in shared):
            found |= items
            continue
        notes.role(
            "left out", file.origin, remark="a note, as it has not the rows of the data; --views can name it"
        )
        is_table = any(
            not item.table or not all(map(item.table.holds_words, range(len(item.table.columns))))
            for item in items.values()
        )
        if (
            is_table
            and file.origin.suffix.lower() != ".txt"
            and not names.is_called(file.name, names.CLASS_LIST)
        ):
            notes.warn(file.origin, "left out, as it has not the rows of the other files")
    return found


def _without_left_out(items: dict[str, Item], request: Request, notes: Notes) -> dict[str, Item]:
    """Of a single-cell file's arrays. A modality that is not asked for must not add its rows."""
    cells = {name: item for name, item in items.items() if item.entry.ids and not item.table}
    chosen = [name for name in cells if find_name(name, request.views or ()) and cells[name].entry.is_array]
    kept = {}
    for name, item in items.items():
        if name in chosen or (find_name(name, request.annotation_names) and item.entry.is_array):
            kept[name] = item._replace(
                entry=replace(item.entry, role="view" if name in chosen else "annotation")
            )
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
    """Y beside X may be a second view."""
    if not names.is_label_file(name) or not name.casefold().startswith("y"):
        return names.is_label_file(name)
    if item.table is None:
        return may_be_labels(replace(item.alone("view").entry, name=name))
    return len(item.table.columns) <= 2 and not np.any(item.table.numbers(-1) % 1 > 0)


def label_parts(item: Item | None, request: Request, notes: Notes) -> list[Part]:
    if item is None:
        return []
    if item.table:
        parts = columns.labels_parts(item.table, request, notes)
        return [replace(part, ids=item.entry.ids) for part in parts] if item.entry.ids else parts
    notes.role("labels", item.where)
    return [
        Labels(item.where, label_vector(item.alone("array of labels", names.LABELS).entry.values, item.where))
    ]


def _annotations(items: Mapping[str, Item], request: Request, in_memory: bool) -> list[str]:
    """The items that describe the rows. A guess never takes the last view."""
    stated = [
        name
        for name, item in items.items()
        if item.entry.role == "annotation" or find_name(name, request.annotation_names)
    ]
    rest = [name for name in items if name not in stated]
    fitted = [facts.name for facts in request.fitted]
    open_to_guess = [name for name in rest if not find_name(name, [*(request.views or ()), *fitted])]
    guessed = [
        name
        for name in open_to_guess
        if len(rest) > 1 and _describes_rows(name, items[name], request, in_memory)
    ]
    if len(guessed) == len(rest):
        guessed = [name for name in guessed if names.describes_rows(name)]
    return stated + guessed if len(guessed) < len(rest) else stated


def _describes_rows(name: str, item: Item, request: Request, in_memory: bool) -> bool:
    is_called_so = names.describes_rows(name.rpartition(".")[2]) and not item.entry.ids
    lists_classes = names.is_called(name, names.CLASS_LIST)
    if item.table is None:
        is_column = item.entry.is_vector and not in_memory
        return is_column and (is_called_so or lists_classes or (item.entry.is_text and _may_be_note(name)))
    table = item.table
    found = columns.data_columns(table)
    words = [at for at in found if table.kind(at) == "words"]
    if is_called_so and (words or (len(found) <= MOST_ANNOTATIONS and not in_memory)):
        return True
    if words and not request.encode:
        return words == found or _may_be_note(name) or names.is_called(name, names.ROW_LIST)
    survival = columns.survival_columns(table, found) if len(found) <= MOST_ANNOTATIONS else []
    return (lists_classes and len(found) <= 1 and not words) or 2 * len(survival) >= len(found) > 0


def _sought(
    files: list[File], opened: list[Item], request: Request, contents: Contents, notes: Notes
) -> list[Item]:
    """Of the files that `--views` leaves out, the tables about the rows, or with a column that is named."""
    asked = [name for name in (request.label_name, *request.annotation_names) if name]
    asked = [name for name in asked if not any(item.has(name) or item.entry.name == name for item in opened)]
    found = []
    for file in files:
        is_about, own, reason = names.describes_rows(file.name), [], "not among --views"
        try:
            items = items_of(file, contents(file), request, Notes()).values() if asked or is_about else ()
            own = [item for item in items if item.table and (is_about or any(map(item.has, asked)))]
        except InputError:
            reason += ", and cannot be read"
        if not own:
            notes.role("left out", file.origin, remark=reason)
        found += own
    return found


def annotation_parts(
    items: Collection[Item], views: Sequence[Part], request: Request, notes: Notes, keyed: bool | None = None
) -> list[Part]:
    """`keyed` is given for the data's own tables, which may give it ids and labels."""
    known = {name for part in views if items and not part.counted for name in part.ids or ()}
    parts: list[Part] = []
    for item in items:
        item = item.alone("annotation")
        entry, table = item.entry, item.table
        if table is None:
            parts.append(annotations_of(entry.name, entry.values, entry.columns, _rows(item, request), notes))
            continue
        if not (table.header or entry.ids) and len(table) - 1 in map(len, views):
            table = columns.with_header_of_words(table, notes)
        every = list(range(len(table.columns)))
        # Of a patient's and a sample's id, the one that the views have.
        distinct = [
            at
            for at in every[:MOST_ANNOTATIONS]
            if known and not entry.ids and not columns.is_measured(table, at)
        ]
        shared = {
            at: len(known.intersection(table.keys(at))) for at in distinct if table.distinct(at) == len(table)
        }
        best = max(shared, key=lambda at: shared[at], default=None)
        own = request if table.position(request.id_column) is not None else replace(request, id_column=None)
        if best is not None and 2 * shared[best] > min(len(known), len(table)):
            own = replace(request, id_column=table.name(best))
        try:
            rows, rest = (
                (_rows(item, request), every)
                if entry.ids
                else columns.take_ids(table, own, bool(keyed), notes)
            )
        except InputError as fault:
            if keyed is not None or any(
                map(item.has, [request.label_name or "\0", *request.annotation_names])
            ):
                raise
            notes.warn(item.where, "left out, as its ids repeat or are lacking", str(fault))
            continue
        parts += columns.annotation_parts(table, rows, rest, request, notes, keyed is not None)
    return parts


def _rows(item: Item, request: Request) -> Part:
    """As a single-cell file names them."""
    ids = None if (request.id_column or "").lower() == "none" else item.entry.ids
    if ids and (second := columns.first_repeat(ids)) is not None:
        raise InputError(
            f"{item.where}: duplicate id {ids[second]!r}; --id-column none matches rows by position"
        )
    return Part(item.where, ids=ids)


def _parts(
    views: Mapping[str, Item], about: Mapping[str, Item], labels: Item | None, place: Place, notes: Notes
) -> list[Part]:
    request = place.request
    if not views:
        raise InputError(f"{place.where} holds labels or annotations, but no features")
    limits.check_view_count(len(views), place.where)
    views = {name: item.alone("view") for name, item in views.items()}
    tables = [item.table for item in views.values() if item.table]
    every = tables + [item.table for item in about.values() if item.table and not item.entry.ids]
    label_table = labels.table if labels else None
    keyed = columns.first_columns_match([*every, label_table] if len(every) == 1 and label_table else every)
    keyed = keyed or (len(every) > len(tables) and columns.first_columns_match(tables))
    for warning in () if request.verbatim else layouts.check_way(tables, label_table, request, bool(labels)):
        notes.warn("", warning)
    found = [(item, _view_parts(item, name, request, keyed, notes)) for name, item in views.items()]
    arrays = [part.view.stored for _, own in found for part in own if isinstance(part, Features)]
    found += [(labels, label_parts(labels, request, notes))] if labels else []
    if (
        len({len(own[0]) for _, own in found if own}) > 1
        and arrays
        and all(map(layouts.are_triplets, arrays))
    ):
        raise InputError(f"{place.where}: {layouts.about_triplets(', '.join(views))}")
    parts = _with_empty_rows(found)
    for name, item in about.items():
        own = annotation_parts([item], parts, request, notes, keyed)
        asked = bool(find_name(name, request.annotation_names))
        parts += [replace(part, asked=asked) if isinstance(part, Annotations) else part for part in own]
        if asked:
            notes.role("annotation", item.where, [name], "--annotations")
    return parts


def _view_parts(item: Item, name: str, request: Request, keyed: bool, notes: Notes) -> list[Part]:
    entry, where = item.entry, item.where
    if item.table and request.samples_in != "columns":
        return columns.view_parts(item.table, name, request, notes, keyed)
    if item.table:
        part = layouts.turned_part(item.table, name, notes)
    elif entry.ids:
        scaling = entry.scaling or LIKELY_COUNTS
        part = Features(
            where,
            as_view(entry.values, name, where),
            entry.columns,
            scaling=scaling,
            **_rows(item, request).keys,
        )
    elif request.samples_in == "columns" and entry.values.ndim:
        turned = entry.values.T if sparse.issparse(entry.values) else np.moveaxis(entry.values, -1, 0)
        part = Features(where, as_view(turned, name, where))
    else:
        part = Features(where, as_view(entry.values, name, where))
    if not part.columns:
        return [part]
    dropped = names.matching(request.drop or (), part.columns)
    about = {
        found: part.columns.index(found)
        for each in request.annotation_names
        if (found := find_name(each, part.columns))
    }
    if dropped:
        notes.role("left out", where, [part.columns[at] for at in dropped], "--drop")
    aside = [
        annotations_of(column, part.view.stored[:, [at]], None, part, notes) for column, at in about.items()
    ]
    kept = sorted(set(range(part.view.width)) - {*dropped, *about.values()})
    return (
        [part if len(kept) == part.view.width else part.with_columns(kept), *aside] if kept else list(aside)
    )


def _with_empty_rows(found: list[tuple[Item, list[Part]]]) -> list[Part]:
    """pandas writes a row of NaN as separators alone. Such rows count if just then the files line up."""
    parts = [part for _, own in found for part in own]
    if not any(item.table and item.table.empty_rows for item, _ in found) or any(part.ids for part in parts):
        return parts
    filled = [
        np.argsort([*item.table.row_numbers, *item.table.empty_rows]) < len(item.table)
        if item.table and item.table.empty_rows
        else np.ones(len(part), bool)
        for item, own in found
        for part in own
    ]
    views = [has for has, part in zip(filled, parts) if isinstance(part, Features)]
    if len(found) < 2 or len(set(map(len, filled))) > 1 or not np.any(views, axis=0).all():
        return parts
    return [part.taken(np.where(has, np.cumsum(has) - 1, -1)) for part, has in zip(parts, filled)]
