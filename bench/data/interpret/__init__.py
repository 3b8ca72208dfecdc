"""Stage 3: which arrays and columns are views, labels, ids and splits. All guessing is here."""

from dataclasses import replace
from pathlib import Path

from bench.data.formats import format_of
from bench.data.interpret import files
from bench.data.interpret.arrays import archive_parts
from bench.data.interpret.hints import has_two_splits, split_of
from bench.data.locate.source import Place, Source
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
    for part in parts:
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
            return [replace(part, backbone=part.view and part.view.name, scaling="none") for part in parts]
        case "file" if format_of(place.where).is_archive:
            return archive_parts(contents(place.files[0]), place, source) + _labels_apart(place, contents)
        case "folder" if has_two_splits(file.name for file in place.files):
            return _marked_splits(place, source, contents) + _labels_apart(place, contents)
    return files.found_parts(place, contents)


def _marked_splits(place: Place, source: Source, contents: Contents) -> list[Part]:
    """Of a folder with files such as a_train.csv and a_test.csv."""
    marks = [(file, *split_of(file.name)) for file in place.files]
    if others := [file.origin.name for file, split, _ in marks if split not in ("train", "test")]:
        source.warnings.append(f"of neither split, and not read: {', '.join(others[:12])}")
    parts = []
    for split in ("train", "test"):
        own = [file._replace(name=name) for file, mark, name in marks if mark == split]
        found = files.found_parts(
            replace(place, files=own, request=place.request.without_given_labels()), contents
        )
        parts += [replace(part, split=split) for part in found]
    return parts


def _labels_apart(place: Place, contents: Contents) -> list[Part]:
    if (item := files.given_labels(place.request, contents)) is None:
        return []
    return [replace(files.labels_part(item, place.request), split=None, apart=True)]
