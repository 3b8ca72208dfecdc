"""Files, sheets or objects that are one view each, and perhaps one of labels."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bench.data import limits
from bench.data.formats import FORMATS
from bench.data.interpret import columns, hints, layouts, masks
from bench.data.interpret.ids import first_columns_match
from bench.data.interpret.items import (
    Item,
    all_items,
    given_labels,
    ids_part,
    items_of,
    labels_part,
    mask_entries,
    view_part,
)
from bench.data.interpret.labels import is_label_file, may_be_labels
from bench.data.locate.source import File, Place, Source
from bench.data.names import find_name, is_called, match_name
from bench.data.part import Part
from bench.data.read import Contents
from bench.data.read.entry import Entry
from bench.data.request import Request
from bench.errors import InputError, unknown


def take_masks(place: Place, contents: Contents) -> tuple[Place, list[Entry]]:
    """The place without its file of masks, and the masks."""
    request = place.request
    for file in place.files if len(place.files) > 1 else ():
        asked = isinstance(request.mask, str) and find_name(request.mask, [file.name])
        if (asked or masks.MASK_NAME.search(file.name)) and not find_name(file.name, request.views or ()):
            rest = replace(place, files=[other for other in place.files if other is not file])
            entries = mask_entries(file, request, contents)
            found = [entry for entry in entries if entry.long_axes]
            # One other file may hold any number of views.
            count = len(names) if len(names := _view_names(rest)) > 1 else None
            if found and all(masks.may_be_mask(entry, None if asked else count) for entry in found):
                return rest, found
    return place, []


def _view_names(place: Place) -> list[str]:
    label = place.request.label_name or ""
    return [
        file.name
        for file in place.files
        if not (is_label_file(file.name) or _lists_ids(file) or find_name(label, [file.name]))
    ]


def _lists_ids(file: File) -> bool:
    return is_called(file.name, hints.ID_NAME) and file.name[-1] in "sS"


def stated_parts(place: Place, contents: Contents) -> list[Part]:
    """Of files that are known to be views."""
    views, labels, asked = {}, given_labels(place.request, contents), place.request.label_name
    for file in place.files:
        items = items_of(file, place.request, contents)
        labels = next(
            (item for item in items.values() if item.describes_rows and asked and item.has(asked)), labels
        )
        names = [name for name, item in items.items() if not item.describes_rows]
        views[file.name] = items[
            match_name("sheet", file.sheet or file.name, names) if names[1:] else names[0]
        ]
    return _parts(views, labels, place.where, place.request, set())


def found_parts(place: Place, source: Source, contents: Contents, marks: list[Entry]) -> list[Part]:
    """Of a folder, a file or objects: a view from each item but those of labels and other annotations."""
    files, others, id_files = _sort_folder(place) if place.kind == "folder" else (place.files, [], [])
    views, labels, request = _take_labels(all_items(files, place, contents), others, place, contents)
    parts = _parts(views, labels, place.where, request, _annotations(views, request, labels is not None))
    featured = [part for part in parts if part.view is not None]
    if marks:
        _check_mask_rows(marks[0], featured)
        names = _view_names(place) if others else [part.features.name for part in featured]
        masks.apply_mask(featured, names, marks, [], source)
    kept = featured if request.views else masks.unnamed_mask(featured, source)
    ids = [ids_part(next(iter(items_of(file, request, contents).values()))) for file in id_files[:1]]
    return [part for part in parts if part.view is None or part in kept] + ids


def _take_labels(
    items: dict[str, Item], others: list[File], place: Place, contents: Contents
) -> tuple[dict[str, Item], Item | None, Request]:
    """The items but those of labels, the one to take labels from, and what is still asked of the rest."""
    request = place.request
    labels, asked = given_labels(request, contents), request.label_name
    named = [name for name, item in items.items() if len(items) > 1 and _holds_labels(name, item)]
    if asked and len(items) > 1 and (found := find_name(asked, items)):
        named, labels, request = [*named, found], items[found], replace(request, labels="none")
    elif asked and not any(item.has(asked) for item in items.values()):
        unused = (item for file in others for item in items_of(file, request, contents).values())
        labels = next((item for item in unused if item.has(asked)), None)
    if labels is None and named and not request.unlabelled:
        if len(named) > 1:
            raise InputError(
                f"{place.where}: {' and '.join(named)} could each be the labels; choose with --labels"
            )
        labels = items[named[0]]
    return {name: item for name, item in items.items() if name not in named}, labels, request


def _check_mask_rows(mask: Entry, views: list[Part]) -> None:
    ids = mask.ids or next((part.ids for part in views if part.ids and not part.counted), None)
    for part in views:
        if len(part) != len(views[0]) or (part.ids and not part.counted and part.ids != ids):
            raise InputError(
                f"{part.where} and {mask.name} differ in their rows; give the mask's file with --mask"
            )


def _sort_folder(place: Place) -> tuple[list[File], list[File], list[File]]:
    """The files to open, those that `--views` leaves out, and lists of ids."""
    request = place.request
    ids = [file for file in place.files if _lists_ids(file)]
    files = [file for file in place.files if file not in ids]
    if request.labels is not None and not request.label_name:
        files = [file for file in files if file.name[:1] in "yY" or not is_label_file(file.name)]
    if not files:
        raise InputError(f"{place.where} holds no images, and no file of features ({', '.join(FORMATS)})")
    names = [file.name for file in files]
    wanted = [name for name in names if is_label_file(name) or find_name(request.label_name or "", [name])]
    for view in request.views or names:
        if (found := find_name(view, names) or find_name(view.partition(".")[0], names)) is None:
            raise InputError(f"{place.where}: {unknown('view', view, names)}")
        wanted.append(found)
    limits.check_view_count(len({name for name in wanted if not is_label_file(name)}), place.where)
    return (
        [file for file in files if file.name in wanted],
        [file for file in files if file.name not in wanted],
        ids,
    )


def _holds_labels(name: str, item: Item) -> bool:
    """Y beside X may be a second view."""
    if not is_label_file(name) or not name.casefold().startswith("y"):
        return is_label_file(name)
    if item.table is None:
        return may_be_labels(Entry(name, item.array))
    return len(item.table.columns) <= 2 and not np.any(item.table.numbers(-1) % 1 > 0)


def _annotations(views: Mapping[str, Item], request: Request, labelled: bool) -> set[str]:
    """Tables about the rows, beside the views: those that are called so, and those without a number."""
    found = set()
    for name, item in views.items():
        if item.table is None or find_name(name, request.views or ()):
            continue
        words, numbers = columns.kinds(item.table)
        if item.describes_rows or (words and hints.ANNOTATION_NAME.search(name)):
            found.add(name)
        elif words and not numbers and len(views) > 1 and not request.encode:
            if not labelled and request.labels is None:
                first = name if len(item.table.columns) == 1 else item.table.column_name(words[0])
                raise InputError(
                    f"{item.where} holds no numbers, and looks like labels: give --labels {first} if it is; "
                    "else --labels none or --views leaves it out, and --encode auto makes it a view"
                )
            found.add(name)
    return found if len(found) < len(views) else set()


def _parts(
    views: Mapping[str, Item], labels: Item | None, where: object, request: Request, notes: set[str]
) -> list[Part]:
    """`notes` names the items that may give ids and labels, but no view."""
    if not views:
        raise InputError(f"{where} holds labels but no features")
    limits.check_view_count(len(views), where)
    tables = {name: item.table for name, item in views.items() if item.table}
    every = [*tables.values(), *([labels.table] if labels and labels.table else [])]
    keyed = first_columns_match(every if len(tables) == 1 else list(tables.values()))
    doubt = layouts.check_way(
        [tables[name] for name in tables if name not in notes],
        labels.table if labels else None,
        request,
        bool(labels),
    )
    parts = {
        name: columns.annotation_part(tables[name], request, keyed)
        if name in notes
        else view_part(item, name, request, keyed)
        for name, item in views.items()
    }
    next(iter(parts.values())).warnings += doubt
    matched = [
        (parts.pop(name), views[name])
        for name in views
        if name not in notes or parts[name].labels is not None
    ]
    if request.label_name and any(part.labels is not None for part, _ in matched):
        labels = None
    elif request.label_name:
        header = [name for table in every for name in table.header or ()]
        if find_name(request.label_name, header) is None:
            raise InputError(
                f"{where}: {unknown('file or column of labels', request.label_name, header[:50])}"
            )
    matched += [(labels_part(labels, request), labels)] if labels else []
    arrays = [part.features.stored for part, _ in matched if part.view is not None]
    if len({len(part) for part, _ in matched}) > 1 and arrays and all(map(layouts.are_triplets, arrays)):
        raise InputError(f"{where}: {layouts.about_triplets(', '.join(views))}")
    return _with_empty_rows(*map(list, zip(*matched))) + list(parts.values())


def _with_empty_rows(parts: list[Part], items: list[Item]) -> list[Part]:
    """pandas writes a row of NaN as separators alone. Such rows count if just then the files line up."""
    if not any(item.table and item.table.empty_rows for item in items) or any(part.ids for part in parts):
        return parts
    filled = [np.ones(len(part), bool) for part in parts]
    for at, table in enumerate(item.table for item in items):
        if table and table.empty_rows:
            filled[at] = np.argsort([*table.row_numbers, *table.empty_rows]) < len(table)
    views = [has for has, part in zip(filled, parts) if part.view is not None]
    if len(parts) < 2 or len(set(map(len, filled))) > 1 or not np.any(views, axis=0).all():
        return parts
    return [part.taken(np.where(has, np.cumsum(has) - 1, -1)) for part, has in zip(parts, filled)]
