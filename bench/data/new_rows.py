"""Read new rows so that they have the views, columns and scaling that a stored model was fitted on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bench.data.dataset import Dataset
from bench.data.join import arrange, assemble
from bench.data.join.views import aligned
from bench.data.loading import parts_of, with_prompts
from bench.data.locate import locate
from bench.data.names import find_name
from bench.data.part import Features
from bench.data.prepare import prepare_like, stored_encodings
from bench.data.prepare.encoding import Encoding
from bench.data.request import Request
from bench.errors import InputError
from bench.store.record import ViewFacts
from methods.view import View


def load_like(
    given: Any, fitted: Sequence[ViewFacts], arrays: Mapping[str, np.ndarray], request: Request
) -> Dataset:
    """The rows to assign, as `train`. `arrays` holds what `preparation_arrays` gave for the fitted rows."""
    encodings = stored_encodings(fitted, arrays)
    encoded = [
        column.name for own in encodings.values() for column in own.columns if column.terms is not None
    ]
    has_backbones = any(facts.backbone for facts in fitted)
    # A table's photos are read along with its text.
    is_catalogue = has_backbones and any(facts.columns for facts in fitted)
    stored = {key: str(arrays[key]) for key in ("batch", "layer") if key in arrays}
    unencoded = [
        _unencoded(facts, encodings[facts.name]) if facts.name in encodings else facts for facts in fitted
    ]
    request = replace(
        request,
        views=None,
        labels="none",
        encode=[*encoded, "auto"] if is_catalogue else encoded,
        fill="median" if "scaling.0.fill" in arrays else request.fill,
        batch=request.batch or stored.get("batch"),
        layer=request.layer or stored.get("layer"),
        fitted=unencoded,
    )
    source = locate(given, request)
    if any(place.kind == "images" for place in source.places) and not has_backbones:
        raise InputError(f"{given} holds images, but the model needs the views {_listed(fitted)}")
    parts, notes = parts_of(source)
    splits, joined = arrange(parts, source)
    rows = splits[-1]
    found, views = _matched(rows.views, unencoded, source.where), {}
    for position, facts in enumerate(unencoded):
        part, units = found.get(facts.name), dict(arrays.get(f"units.{position}", np.empty(0)).tolist())
        views[facts.name] = (
            _absent(facts, rows.n) if part is None else _like(part, facts, units, source.where)
        )
    data = assemble([replace(rows, views=views)], source, notes + joined)
    return with_prompts(prepare_like(data, fitted, arrays), source)


def _unencoded(facts: ViewFacts, encoding: Encoding) -> ViewFacts:
    columns = [column.name for column in encoding.columns]
    return facts.model_copy(update={"columns": columns, "width": len(columns)})


def _absent(facts: ViewFacts, n: int) -> Features:
    view = View(facts.name, np.zeros((1, facts.width), np.float32), facts.image_shape, order=np.zeros(n, int))
    return Features(facts.name, view, columns=facts.columns, present=np.zeros(n, bool))


def _matched(found: dict[str, Features], fitted: Sequence[ViewFacts], where: str) -> dict[str, Features]:
    """The views that are there: by name, by the columns of one table, or by width."""
    keys = [find_name(facts.name, found) for facts in fitted]
    widths = [facts.width for facts in fitted]
    tables = {name: part for name, part in found.items() if not (part.backbone and name in keys)}
    plain = [facts for facts in fitted if not facts.backbone] if len(fitted) > 1 else fitted
    if (
        None in keys
        and len(tables) == 1
        and plain
        and (len(fitted) == 1 or all(facts.columns for facts in plain))
    ):
        # One table, from which each view takes its columns, unless it may be just one of the views.
        (name, part), *_ = tables.items()
        header = {column.casefold() for column in part.columns or ()}
        wanted = [frozenset(map(str.casefold, facts.columns or ())) for facts in fitted]
        disjoint = sum(map(len, wanted)) == len(frozenset().union(*wanted))
        if len(fitted) == 1:
            keys = [name]
        elif disjoint or (not any(keys) and len(set(wanted)) == len(wanted)):
            keys = [key or (name if own & header else None) for key, own in zip(keys, wanted)]
    if len(set(keys) - {None}) < len(found):
        by_width = {part.view.width: name for name, part in found.items()}
        if sorted(by_width) == sorted(widths) and len(by_width) == len(found):
            keys = keys if all(keys) else [by_width[width] for width in widths]
        elif not all(keys):
            views = _listed(part.view for part in found.values())
            raise InputError(f"{where} has the views {views}, but the model needs {_listed(fitted)}")
    return {facts.name: found[key] for facts, key in zip(fitted, keys) if key}


def _like(part: Features, facts: ViewFacts, units: Mapping[str, str], where: str) -> Features:
    part = aligned(replace(part, view=replace(part.view, name=facts.name)), facts.columns, units, where)
    view = part.view
    same_shape = view.image_shape in (None, facts.image_shape) or facts.image_shape is None
    if view.width != facts.width or not same_shape:
        raise InputError(f"{where} has the view {_listed([view])}, but the model needs {_listed([facts])}")
    return replace(part, view=replace(view, image_shape=facts.image_shape))


def _listed(views: Iterable[View | ViewFacts]) -> str:
    def size(view: View | ViewFacts) -> str:
        return " x ".join(map(str, view.image_shape)) if view.image_shape else f"{view.width} columns"

    return ", ".join(f"{view.name} ({size(view)})" for view in views)
