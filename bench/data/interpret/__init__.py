"""Stage 3: which arrays and columns are views, labels, ids and splits. All guessing is here."""

from dataclasses import replace
from pathlib import Path

from bench.data.formats import format_of
from bench.data.interpret import files, items
from bench.data.interpret.arrays import archive_parts
from bench.data.interpret.hints import has_two_splits, split_of
from bench.data.interpret.labels import without_unknown
from bench.data.interpret.masks import given_mask
from bench.data.locate.source import File, Place, Source
from bench.data.part import Part
from bench.data.read import Contents
from bench.errors import InputError


def interpret(source: Source, contents: Contents) -> list[Part]:
    parts = []
    for place in source.places:
        found = _parts_at(place, source, contents)
        if place.split and any(part.split == "test" for part in found):
            raise InputError(f"{place.where}: each split must be one set of rows, with no splits of its own")
        parts += [replace(part, split=place.split or part.split) for part in found]
    parts += _given_mask(source, contents)
    for part in parts:
        if part.labels is not None:
            part.labels = without_unknown(part.labels, part.warnings)
        name = Path(part.where).name
        source.findings += [f"{name}: {', '.join(part.findings)}"] if part.findings else []
        source.warnings += [f"{name}: {warning}" for warning in part.warnings]
    return parts


def _parts_at(place: Place, source: Source, contents: Contents) -> list[Part]:
    match place.kind:
        case "labels":
            return _labels_apart(place, contents)
        case "views":
            return files.stated_parts(place, contents)
        case "backbones":
            parts = files.stated_parts(place, contents)
            return [
                replace(part, backbone=part.view.name if part.view else None, scaling="none")
                for part in parts
            ]
        case "folder" if has_two_splits(file.name for file in place.files):
            return _marked_splits(place, source, contents) + _labels_apart(place, contents)
    place, marks = files.take_masks(place, contents)
    is_archive = (
        place.kind != "objects" and len(place.files) == 1 and format_of(place.files[0].origin).is_archive
    )
    if is_archive and not items.is_annotated(contents(place.files[0])):
        place = replace(place, where=place.files[0].origin)
        return archive_parts(contents(place.files[0]), place, source, marks) + _labels_apart(place, contents)
    return files.found_parts(place, source, contents, marks)


def _marked_splits(place: Place, source: Source, contents: Contents) -> list[Part]:
    """Of a folder with files such as a_train.csv and a_test.csv."""
    marks = [(file, *split_of(file.name)) for file in place.files]
    if others := [file.origin.name for file, split, _ in marks if split not in ("train", "test")]:
        source.warnings.append(f"of neither split, and not read: {', '.join(others[:12])}")
    parts = []
    for split in ("train", "test"):
        own = [file._replace(name=name) for file, mark, name in marks if mark == split]
        one, masks = files.take_masks(
            replace(place, files=own, request=place.request.without_given_labels()), contents
        )
        found = files.found_parts(one, source, contents, masks)
        parts += [replace(part, split=split) for part in found]
    return parts


def _labels_apart(place: Place, contents: Contents) -> list[Part]:
    if (item := items.given_labels(place.request, contents)) is None:
        return []
    return [replace(items.labels_part(item, place.request), split=None, apart=True)]


def _given_mask(source: Source, contents: Contents) -> list[Part]:
    request = source.request
    if path := request.mask_file:
        entries = items.mask_entries(File(path.stem, path), request, contents)
        return [given_mask(entries, str(path), source)]
    if not source.masked and (request.fold or (request.mask and not request.unmasked)):
        asked = (
            f"--mask {request.mask} is neither a file nor a mask in it"
            if request.mask
            else "--fold needs --mask"
        )
        raise InputError(f"{source.where}: {asked}")
    return []
