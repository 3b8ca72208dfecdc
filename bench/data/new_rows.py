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
from bench.data.prepare import prepare_like, stored_encodings
from bench.data.prepare.encoding import Encoding
from bench.data.prompts import with_naming
from bench.data.request import Request
from bench.errors import InputError
from bench.store.record import ViewFacts
from methods.view import View


def load_like(
    given: Any, fitted: Sequence[ViewFacts], arrays: Mapping[str, np.ndarray], request: Request
) -> Dataset:
    """The rows to assign, as `train`. `arrays` holds what `preparation_arrays` gave for the fitted rows."""
    encodings = stored_encodings(fitted, arrays).values()
    request = replace(
        request,
        labels="none",
        encode=[
            column.name for encoding in encodings for column in encoding.columns if column.terms is not None
        ],
        fill="median" if "scaling.0.fill" in arrays else request.fill,
    )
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
    source.new_rows = True
    parts = parts_of(source)
    source.views = None
    rows = arrange(parts, source)[-1]
    encodings = stored_encodings(fitted, arrays)
    unencoded = [
        _unencoded(facts, encodings[facts.name]) if facts.name in encodings else facts for facts in fitted
    ]
    found = _matched(rows.views, unencoded, source.where)
    rows.views = {facts.name: found.get(facts.name) or _absent(facts, rows.n) for facts in unencoded}
    return with_naming(prepare_like(assemble([rows], source), fitted, arrays), source)


def _unencoded(facts: ViewFacts, encoding: Encoding) -> ViewFacts:
    columns = [column.name for column in encoding.columns]
    return facts.model_copy(update={"columns": columns, "width": len(columns)})


def _absent(facts: ViewFacts, n: int) -> Part:
    view = View(facts.name, np.zeros((1, facts.width), np.float32), facts.image_shape, order=np.zeros(n, int))
    return Part(facts.name, view, columns=facts.columns, present=np.zeros(n, bool))


def _matched(found: dict[str, Part], fitted: Sequence[ViewFacts], where: str) -> dict[str, Part]:
    """The views that are there: by name, by the columns of one table, or by width."""
    keys = [find_name(facts.name, found) for facts in fitted]
    widths = [facts.width for facts in fitted]
    if None in keys and len(found) == 1 and (len(fitted) == 1 or all(facts.columns for facts in fitted)):
        # One table, from which each view takes its columns, unless it may be just one of the views.
        (name, part), *_ = found.items()
        header = {column.casefold() for column in part.columns or ()}
        wanted = [frozenset(map(str.casefold, facts.columns or ())) for facts in fitted]
        disjoint = sum(map(len, wanted)) == len(frozenset().union(*wanted))
        if len(fitted) == 1:
            keys = [name]
        elif disjoint or (not any(keys) and len(set(wanted)) == len(wanted)):
            keys = [name if key or own & header else None for key, own in zip(keys, wanted)]
    if sum(key is not None for key in keys) < len(found):
        by_width = {part.features.width: name for name, part in found.items()}
        if sorted(by_width) == sorted(widths) and len(by_width) == len(found):
            keys = keys if all(keys) else [by_width[width] for width in widths]
        elif not all(keys):
            views = _listed(part.features for part in found.values())
            raise InputError(f"{where} has the views {views}, but the model needs {_listed(fitted)}")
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
