"""Stage 3: the role of each file, array and column. All guessing is here."""

import re
from dataclasses import replace
from pathlib import Path

from bench.data.interpret import files, masks
from bench.data.interpret.columns import first_repeat
from bench.data.interpret.items import (
    Contents,
    Item,
    annotation_parts,
    apart,
    items_of,
    label_parts,
    names_rows,
)
from bench.data.interpret.labels import without_unknown
from bench.data.locate.source import File, Place, Source
from bench.data.names import find_name, matching
from bench.data.part import Annotations, Features, Labels, Media, Notes, Part
from bench.data.read import Entry, read
from bench.data.request import Request
from bench.errors import InputError, unknown


def interpret(source: Source) -> tuple[list[Part], Notes]:
    request, notes = source.request, Notes()
    opened: dict[object, list[Entry]] = {}

    def contents(file: File) -> list[Entry]:
        """Each file is read once, when it is first asked for, so one that `--views` leaves out never is."""
        key = file.origin if isinstance(file.origin, Path) else (file.name, id(file.origin))
        if key not in opened:
            entries = read(file, request.layer)
            notes.warnings.update((entry.warning, "") for entry in entries if entry.warning)
            opened[key] = [entry for entry in entries if not entry.warning]
        return opened[key]

    given = [File(getattr(each, "stem", "annotations"), each) for each in request.annotation_files]
    about = [item for file in given for item in _annotation_items(file, request, contents, notes)]
    labelled = request.label_name if any(item.has(request.label_name) for item in about) else None
    parts: list[Part] = []
    for place in source.places:
        if place.kind == "photos" and any(
            isinstance(part, Media) and part.kind == "images" for part in parts
        ):
            continue
        if labelled:
            place = replace(
                place, request=replace(place.request, labels="none", drop=[labelled, *(request.drop or ())])
            )
        found = _parts_at(place, contents, notes)
        if place.split and any(part.split == "test" for part in found):
            raise InputError(f"{place.where}: each split must be one set of rows, with no splits of its own")
        parts += [replace(part, split=place.split or part.split) for part in found]
    for part in apart(annotation_parts(about, parts, request, notes)):
        parts.append(replace(part, asked=True) if isinstance(part, Annotations) else part)
    if path := request.mask_file:
        entries = masks.mask_entries(File(path.stem, path), request, contents)
        parts.append(masks.given_mask(entries, str(path), request.fold, notes))
    if not request.fitted:
        _check_options(source, parts, notes, any(map(names_rows, opened.values())))
    return [_finished(part, request, notes) for part in parts], notes


def _annotation_items(file: File, request: Request, contents: Contents, notes: Notes) -> list[Item]:
    items = items_of(file, contents(file), request, notes).values()
    return [item for item in items if item.table or not item.entry.ids]


def _parts_at(place: Place, contents: Contents, notes: Notes) -> list[Part]:
    request = place.request
    if place.kind == "objects" and any(hasattr(file.origin, "iloc") for file in place.files):
        from bench.data.interpret.text import with_shared_index

        objects = with_shared_index([file.origin for file in place.files], request.verbatim)
        place = replace(place, files=[file._replace(origin=own) for file, own in zip(place.files, objects)])
    match place.kind:
        case "labels":
            return apart(label_parts(files.given_labels(request, contents, notes), request, notes))
        case "annotations":
            return _beside_images(place, contents, notes)
        case "images" | "photos":
            from bench.data.images.reading import folder_parts

            return folder_parts(place, notes)
        case "backbones":
            return [
                replace(part, backbone=part.view.name, scaling="none") if isinstance(part, Features) else part
                for part in files.stated_parts(place, contents, notes)
            ]
    stated = place.kind == "views" or request.verbatim
    return files.stated_parts(place, contents, notes) if stated else files.found_parts(place, contents, notes)


def _beside_images(place: Place, contents: Contents, notes: Notes) -> list[Part]:
    parts = []
    for file in place.files:
        try:
            items = [
                item for item in _annotation_items(file, place.request, contents, notes) if not item.is_output
            ]
            parts += apart(annotation_parts(items, [], place.request, notes))
        except InputError as fault:
            notes.warn(file.origin, "left out, as it cannot be read", str(fault))
    return parts


def _check_options(source: Source, parts: list[Part], notes: Notes, has_cells: bool) -> None:
    """No option is accepted and ignored."""
    request, where = source.request, source.where
    views = [part for part in parts if isinstance(part, Features)]
    columns = [name for part in views for name in part.columns or ()]
    known = [*(name for role in notes.roles for name in role.names), *columns[:200]]
    # Where both splits are asked for one column, only the scored one must have it.
    scored_last = sorted(source.places, key=lambda place: place.split == (request.split or "test"))
    covered = {part.split for part in parts if isinstance(part, Labels)}
    for name, split in {place.request.label_name: place.split for place in scored_last}.items():
        if name and not (covered & {None, split} if split else covered):
            raise InputError(f"{where}: {unknown('file or column of labels', name, known)}")
    about = [name for role in notes.roles if role.role == "annotation" for name in role.names]
    for name in request.annotation_names:
        if not matching([name], about):
            raise InputError(
                f"{where}: {unknown('annotation', name, known)} (neither labels nor ids can be one)"
            )
    dropped = [name for role in notes.roles if role.role == "left out" for name in role.names]
    for pattern in request.drop or ():
        if not matching([pattern], dropped):
            raise InputError(f"{where}: --drop: {unknown('column', pattern, known)}")
    encoded = [part.columns[at] for part in views if part.columns for at in part.levels]
    encoded += [part.name for part in parts if isinstance(part, Media) and part.name]
    for name in request.encode or ():
        if not find_name(name, ["auto", *encoded]):
            fault = unknown("column of features", name, known)
            raise InputError(f"{where}: --encode takes neither labels nor ids: {fault}")
    if request.layer and not has_cells:
        raise InputError(f"{where} is no AnnData, so --layer does not apply")
    is_masked = any(role.role == "mask" for role in notes.roles)
    if request.mask and not request.unmasked and not is_masked:
        raise InputError(f"{where}: --mask {request.mask} is neither a file nor a mask in it")
    if request.fold and not is_masked:
        raise InputError(f"{where}: --fold needs --mask")


def _finished(part: Part, request: Request, notes: Notes) -> Part:
    """Without the labels that only say that they are unknown, and with the part of each id that counts."""
    if isinstance(part, Labels):
        part = replace(part, values=without_unknown(part.values, part.where, notes))
    if not (request.id_pattern and part.ids) or part.counted:
        return part
    pattern = re.compile(request.id_pattern)
    found = [pattern.search(name) for name in part.ids]
    ids = [(own and own[min(pattern.groups, 1)]) or name for own, name in zip(found, part.ids)]
    if (second := first_repeat(ids)) is not None:
        twins = part.ids[ids.index(ids[second])], part.ids[second]
        raise InputError(
            f"{part.where}: --id-pattern makes {ids[second]!r} of both {twins[0]!r} and {twins[1]!r}; "
            "keep one of the rows"
        )
    notes.find(part.where, f"--id-pattern matches {sum(map(bool, found)):,} of {len(ids):,} ids")
    return replace(part, ids=ids)
