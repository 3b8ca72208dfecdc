"""Name, cut, shape and choose the views that were found."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from bench.data.card import Card, ViewCard
from bench.data.names import find_name, match_name
from bench.data.part import Part
from bench.errors import InputError, unknown


def as_card_says(found: dict[str, Part], card: Card) -> dict[str, Part]:
    found = {name: replace(part, scaling=card.scaling or part.scaling) for name, part in found.items()}
    return {view.name: _cut(found[_key(view, list(found))], view) for view in card.views} or found


def _key(card: ViewCard, found: list[str]) -> str:
    if card.file:
        return card.name
    if card.key is None and len(found) == 1 and (card.columns or find_name(card.name, found) is None):
        return found[0]
    return match_name("view", card.key or card.name, found)


def _cut(part: Part, card: ViewCard) -> Part:
    if card.columns is not None:
        part = part.with_columns(_positions(card, part))
    view = part.features
    if card.image_shape and math.prod(card.image_shape) != view.width:
        raise InputError(f"view {card.name!r} has {view.width} columns, so no images of {card.image_shape}")
    view = replace(view, name=card.name, image_shape=card.image_shape or view.image_shape)
    return replace(part, view=view, scaling=card.scaling or part.scaling)


def _positions(card: ViewCard, part: Part) -> Sequence[int]:
    if isinstance(card.columns, tuple):
        (start, end), width = card.columns, part.features.width
        if not 0 <= start < end <= width:
            raise InputError(
                f"view {card.name!r} asks for columns [{start}, {end}] of {width} feature columns"
            )
        return range(start, end)
    if part.columns is None or not card.columns:
        raise InputError(f"view {card.name!r} needs a range of columns, or names from a table with a header")
    return list(dict.fromkeys(at for pattern in card.columns for at in _matching(pattern, part.columns)))


def _matching(pattern: str, header: list[str]) -> list[int]:
    if (exact := find_name(pattern, header)) is not None:
        return [header.index(exact)]
    if matches := [at for at, name in enumerate(header) if fnmatchcase(name.casefold(), pattern.casefold())]:
        return matches
    raise unknown("column", pattern, header)


def aligned(part: Part, wanted: list[str] | None, where: object) -> Part:
    """With a table's columns in the order of the wanted names, and no others."""
    header, name = part.columns, part.features.name
    if not wanted or not header or wanted == header:
        return part
    # pandas' 0, 1, 2 say nothing about what a column is.
    numbered = any(names == [str(at) for at in range(len(names))] for names in (wanted, header))
    if numbered and set(wanted) != set(header):
        return part
    places = {column.casefold(): at for at, column in enumerate(header)}
    places |= {column: at for at, column in enumerate(header)}
    positions = [places.get(column, places.get(column.casefold(), -1)) for column in wanted]
    if -1 in positions:
        raise InputError(f"{where}: view {name!r} lacks the column {wanted[positions.index(-1)]!r}")
    if len(set(positions)) < len(positions) or len(set(header)) < len(header):
        raise InputError(f"{where}: view {name!r} repeats a column's name, and has other columns")
    return replace(part.with_columns(positions), columns=wanted)
