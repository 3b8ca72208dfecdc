"""Views of a folder of images, or of images in an array. Data without images imports nothing heavy here."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from bench.data import limits
from bench.data.backbones import DEFAULT_BACKBONES, resolve
from bench.data.card import FeaturesReader
from bench.data.images import folders
from bench.data.join.rows import match_splits
from bench.data.locate.source import Source
from bench.data.names import find_name
from bench.data.part import Part
from bench.data.prompts import read_prompts
from bench.errors import InputError
from methods.view import View


def image_parts(source: Source) -> list[Part]:
    """A part with no view yet for each split of the images that `locate` found."""
    reader, split = source.card.reader, source.request.split
    if isinstance(reader, FeaturesReader) and source.fetched:
        from bench.data.images.published_reading import published_parts

        source.findings.append(f"images in {source.fetched[0]}")
        return published_parts(reader.name, source.fetched[0], [split] if split else ["train", "test"])
    return [part for split, found in source.images.items() for part in _folder_parts(*found, split, source)]


def _folder_parts(root: Path, found: folders.Folder, split: str | None, source: Source) -> list[Part]:
    from bench.data.images.sources import ImageFiles

    if split and len(found.splits) > 1:
        raise InputError(f"{root}: each split must be one set of rows, with no splits of its own")
    source.findings += found.findings
    source.warnings += found.warnings
    parts = []
    for name, files in found.splits.items():
        labels = folders.classes(files, found.depth, root) if found.by_folder else None
        ids, images = list(map(folders.name_of, files)), ImageFiles(root.joinpath(*each) for each in files)
        parts.append(Part(str(root), None, np.array(labels) if labels else None, ids, images, split or name))
        if labels and folders.look_like_views(files, found.depth):
            source.warnings.append(
                "all class folders hold the same file names; they are read as classes, not views"
            )
        kind = f" in {len(set(labels))} class folders" if labels else ""
        source.findings.append(f"{len(files)} images{kind}" + (f" ({name})" if len(found.splits) > 1 else ""))
    return parts


def through_backbones(parts: list[Part], source: Source) -> list[Part]:
    """Make the views that are asked for of images, or of a file's one image view.

    Images and a lone colour view need no asking.
    """
    own = {part.view.name: part.view for part in parts if part.view is not None}
    reader = source.card.reader
    names = next((place.request.views for place in source.places if place.request.views), None)
    if not own and any(part.images is not None for part in parts):
        usual = reader.pair if isinstance(reader, FeaturesReader) else DEFAULT_BACKBONES
        return _with_features(parts, names or usual, [], source)
    shapes = {name: view.image_shape for name, view in own.items() if view.image_shape}
    if len(shapes) != 1 or reader or any(place.kind in ("views", "backbones") for place in source.places):
        return parts
    name, shape = shapes.popitem()
    names = names or (DEFAULT_BACKBONES if len(own) == 1 and shape[0] in (3, 4) else ())
    if all(find_name(each, own) for each in names):
        return parts
    from bench.data.images.sources import ImageArray

    for part in parts:
        if part.view is not None and part.view.name == name:
            part.images = ImageArray(part.view, f"{source.where}: view {name!r}")
    source.findings.append(f"{name} goes through backbones; --views {name} takes its pixels")
    return _with_features(parts, names, list(own), source)


def _with_features(parts: list[Part], names: Sequence[str], known: list[str], source: Source) -> list[Part]:
    """The parts' own views stay only if they are named."""
    from bench.data.images.extraction import extract

    request, where = source.request, source.where
    # Faults in the labels or the prompts are better found before the slow part.
    match_splits(parts, source)
    read_prompts(request.prompts)
    limits.check_view_count(len(names), where)
    try:
        backbones = {name: resolve(name) for name in names if find_name(name, known) is None}
    except InputError as error:
        raise InputError(f"{where} has {', '.join(known)}; {error}" if known else str(error)) from None
    pictured = [part for part in parts if part.images is not None and request.split in (None, part.split)]
    features = extract([cast(Any, part.images) for part in pictured], backbones, request.device)

    titles = {name: each.view_name for name, each in backbones.items()}
    made = []
    for part, matrices in zip(pictured, features):
        for name, backbone in backbones.items():
            side = backbone.preprocessing.get("side")
            view = View(titles[name], matrices[name], (3, side, side) if side else None)
            scaling = "pixels" if backbone.library == "none" else "none"
            made.append(
                Part(
                    part.where,
                    view,
                    None,
                    part.ids,
                    split=part.split,
                    backbone=backbone.name,
                    scaling=scaling,
                )
            )
    source.keep([titles.get(name, name) for name in names])
    unnamed = [
        part
        for part in parts
        if part.images is not None and not find_name(getattr(part.view, "name", ""), names)
    ]
    return [replace(part, view=None) if part in unnamed else part for part in parts] + made
