"""The views that backbones make of images and of text. Data without either never comes here."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bench.data import limits
from bench.data.backbones import DEFAULT_BACKBONES, Backbone, resolve
from bench.data.cards.schema import FeaturesReader
from bench.data.images.prompts import read_prompts
from bench.data.join.rows import match_splits, spelt_like
from bench.data.locate.source import Source
from bench.data.names import find_name
from bench.data.part import Features, Media, Notes, Part
from bench.errors import InputError
from methods.view import View

Wanted = dict[str, tuple[Backbone, str | None]]
"""By the name of the view to make: its backbone, and what `--views` called it."""


def through_backbones(parts: list[Part], source: Source) -> tuple[list[Part], Notes]:
    request, notes = source.request, Notes()
    asked = next((place.request.views for place in source.places if place.request.views), ())
    parts = [
        _known_like_the_others(part, parts) for part in _with_array_of_images(parts, asked, source, notes)
    ]
    media = [part for part in parts if isinstance(part, Media) and request.split in (None, part.split)]
    known = [part.view.name for part in parts if isinstance(part, Features)]
    firsts = {(part.name, part.kind): part for part in reversed(media)}
    known += [name for name, kind in firsts if name and kind == "images"]
    try:
        wanted = {
            key: _wanted(part, len(firsts), asked, known, source) for key, part in reversed(firsts.items())
        }
    except InputError as error:
        raise InputError(f"{source.where} has {', '.join(known)}; {error}" if known else str(error)) from None
    used = [part for part in media if wanted[part.name, part.kind]]
    kept = [own for part in parts if not isinstance(part, Media) and (own := _without_used_text(part, used))]
    for part in media:
        if part.name and part in used:
            notes.find(part.where, f"{part.name!r} makes the view {', '.join(wanted[part.name, part.kind])}")
        elif part.name and part.kind == "images":
            notes.role("left out", part.where, [part.name], "not among the views")
    if not used:
        return kept, notes

    # Faults in the labels or the prompts are better found before the slow part.
    kept += [part for part in used if part.kind == "images"]
    match_splits([*kept, *(part for part in used if part not in kept)], source, Notes())
    read_prompts(request.prompts)
    limits.check_view_count(sum(map(len, wanted.values())), source.where)
    for key, views in wanted.items():
        kept += (
            _extracted([part for part in used if (part.name, part.kind) == key], views, request.device)
            if views
            else []
        )
    return kept, notes


def _with_array_of_images(
    parts: list[Part], asked: Sequence[str], source: Source, notes: Notes
) -> list[Part]:
    """A file's one image view goes through the backbones named; a lone colour view needs no naming."""
    own = {part.view.name: part.view for part in parts if isinstance(part, Features)}
    shapes = {name: view.image_shape for name, view in own.items() if view.image_shape}
    if (
        len(shapes) != 1
        or source.card.reader
        or any(place.kind in ("views", "backbones") for place in source.places)
    ):
        return parts
    name, shape = shapes.popitem()
    if fitted := source.request.fitted:
        asked = [facts.name for facts in fitted] if any(facts.backbone for facts in fitted) else [name]
    if all(find_name(each, own) for each in asked) and (asked or len(own) > 1 or shape[0] not in (3, 4)):
        return parts
    from bench.data.images.sources import ImageArray

    notes.findings.append(f"{name} goes through backbones; --views {name} takes its pixels")
    arrays = [part for part in parts if isinstance(part, Features) and part.view.name == name]
    media = [
        Media(part.where, ImageArray(part.view, f"{source.where}: view {name!r}"), **part.keys)
        for part in arrays
    ]
    return [*media, *(part for part in parts if part not in arrays or find_name(name, asked))]


def _known_like_the_others(part: Part, parts: list[Part]) -> Part:
    """A card's folder of images is matched with its tables by file name, with or without the extension."""
    if not (isinstance(part, Media) and part.name and part.ids):
        return part
    others = (each.ids for each in parts if isinstance(each, Features) and each.split == part.split)
    ids = next(filter(None, others), None)
    return replace(part, ids=spelt_like(part.ids, ids, len(part))) if ids and ids != part.ids else part


def _wanted(media: Media, count: int, asked: Sequence[str], known: list[str], source: Source) -> Wanted:
    request, card, name = source.request, source.card, media.name
    fitted = {facts.name: facts.backbone for facts in request.fitted if facts.backbone}
    if name and card.views:
        views = [view for view in card.views if find_name(view.name, request.views or [view.name])]
        views = [view for view in views if view.backbone or media.kind == "images"]
        own = [view for view in views if find_name(name, [view.key or view.name]) or view.columns == [name]]
        return {
            view.name: (resolve(fitted.get(view.name) or view.backbone or DEFAULT_BACKBONES[0]), None)
            for view in own
        }
    if request.fitted:
        theirs = [
            view
            for view in fitted
            if name and find_name(name, [view, view[: len(name) + 1].removesuffix(".")])
        ]
        if media.kind == "images" and not theirs and (count == 1 or not name):
            theirs = [view for view in fitted if resolve(fitted[view]).takes == "images"]
        return {view: (resolve(fitted[view]), None) for view in theirs}
    backbones = {each: resolve(each) for each in asked if not find_name(each, known)}
    if name is None:
        usual = card.reader.pair if isinstance(card.reader, FeaturesReader) else DEFAULT_BACKBONES
        backbones = backbones if asked else {each: resolve(each) for each in usual}
        return {own.view_name: (own, each) for each, own in backbones.items()}
    wanted: Wanted = {
        f"{name}.{own.view_name}": (own, each) for each, own in backbones.items() if _suits(own, media)
    }
    if media.kind == "images" and find_name(name, asked or [name]):
        wanted[name] = resolve(DEFAULT_BACKBONES[0]), None
    return wanted


def _suits(backbone: Backbone, media: Media) -> bool:
    """A sentence encoder reads free text, and not categories."""
    if backbone.takes == media.kind == "text":
        from bench.data.prepare.encoding import is_free_text

        return is_free_text([text for text in media.items if text])
    return backbone.takes == media.kind


def _without_used_text(part: Part, used: list[Media]) -> Part | None:
    """A column that a backbone reads need not be encoded as well."""
    if not (isinstance(part, Features) and part.columns):
        return part
    read = {media.name for media in used if media.where == part.where and media.kind == "text"}
    kept = [at for at, name in enumerate(part.columns) if not (name in read and at in part.faults)]
    return part if len(kept) == len(part.columns) else part.with_columns(kept) if kept else None


def _extracted(
    splits: list[Media], wanted: Mapping[str, tuple[Backbone, str | None]], device: str | None
) -> list[Part]:
    from bench.data.images.extraction import extract, with_levels
    from bench.data.images.sources import Texts

    inputs: list[Any] = [Texts(media.items) if media.kind == "text" else media.items for media in splits]
    backbones = with_levels({name: backbone for name, (backbone, _) in wanted.items()}, inputs)
    made: list[Part] = []
    for media, matrices in zip(splits, extract(inputs, backbones, device)):
        order = media.order
        if media.kind == "text":
            order = np.arange(len(media)) if order is None else order
            order = np.where([bool(media[row]) for row in range(len(media))], order, -1)
        for name, backbone in backbones.items():
            side = backbone.preprocessing.get("side")
            part = Features(
                media.where,
                View(name, matrices[name], (3, side, side) if side else None),
                scaling="pixels" if backbone.library == "none" else "none",
                backbone=backbone.name,
                alias=wanted[name][1],
                **media.keys,
            )
            made.append(part if order is None else part.taken(order))
    return made
