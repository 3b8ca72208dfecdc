"""Read new rows so that they have the views, columns and scaling that a stored model was fitted on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bench.data.dataset import Dataset
from bench.data.join import arrange, assemble
from bench.data.join.views import aligned
from bench.data.loading import parts_of
from bench.data.locate import locate
from bench.data.names import find_name
from bench.data.part import Part
from bench.data.prepare import prepare_like
from bench.data.prompts import with_naming
from bench.data.request import Request
from bench.errors import InputError
from bench.record import ViewFacts
from methods.view import View


def load_like(
    given: Any, fitted: Sequence[ViewFacts], arrays: Mapping[str, np.ndarray], request: Request
) -> Dataset:
    """The rows to assign, as `train`. `arrays` holds what `preparation_arrays` gave for the fitted rows."""
    request = replace(request, labels="none")
    attempts = [replace(request, views=[facts.backbone or facts.name for facts in fitted])]
    if not any(facts.backbone for facts in fitted):
        attempts.append(request)
    if request.samples_in is None and str(given).lower().endswith((".mat", ".npz", ".h5", ".hdf5")):
        # With no labels to tell which way an array lies, the fitted widths tell it.
        attempts += [replace(own, samples_in=way) for own in attempts for way in ("rows", "columns")]
    faults = []
    for attempt in attempts:
        try:
            return _load(given, fitted, arrays, attempt)
        except InputError as fault:
            faults.append(fault)
    raise next((fault for fault in faults if "unknown view" not in str(fault)), faults[0])


def _load(
    given: Any, fitted: Sequence[ViewFacts], arrays: Mapping[str, np.ndarray], request: Request
) -> Dataset:
    source = locate(given, request)
    if source.images and not any(facts.backbone for facts in fitted):
        raise InputError(f"{given} holds images, but the model needs the views {_listed(fitted)}")
    parts = parts_of(source)
    source.views = None
    rows = arrange(parts, source)[-1]
    rows.views = _matched(rows.views, fitted, source.where)
    return with_naming(prepare_like(assemble([rows], source), arrays), source)


def _matched(found: dict[str, Part], fitted: Sequence[ViewFacts], where: str) -> dict[str, Part]:
    keys = [find_name(facts.name, found) for facts in fitted]
    widths = [facts.width for facts in fitted]
    if None in keys and len(found) == 1 and (len(fitted) == 1 or all(facts.columns for facts in fitted)):
        # One table, from which each view takes its columns.
        keys = [*found] * len(fitted)
    elif None in keys:
        by_width = {part.features.width: name for name, part in found.items()}
        if sorted(by_width) != sorted(widths) or len(by_width) < len(found):
            views = _listed(part.features for part in found.values())
            raise InputError(f"{where} has the views {views}, but the model needs {_listed(fitted)}")
        keys = [by_width[width] for width in widths]
    return {facts.name: _like(found[key], facts, where) for facts, key in zip(fitted, keys) if key}


def _like(part: Part, facts: ViewFacts, where: str) -> Part:
    part = aligned(replace(part, view=replace(part.features, name=facts.name)), facts.columns, where)
    view = part.features
    same_shape = view.image_shape in (None, facts.image_shape) or facts.image_shape is None
    if view.width != facts.width or not same_shape:
        raise InputError(f"{where} has the view {_listed([view])}, but the model needs {_listed([facts])}")
    return replace(part, view=replace(view, image_shape=facts.image_shape))


def _listed(views: Iterable[View | ViewFacts]) -> str:
    def size(view: View | ViewFacts) -> str:
        return " x ".join(map(str, view.image_shape)) if view.image_shape else f"{view.width} columns"

    return ", ".join(f"{view.name} ({size(view)})" for view in views)
