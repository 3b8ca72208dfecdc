"""Name, cut, shape and choose the views that were found."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bench.data.cards.schema import Card, ViewCard
from bench.data.names import find_name, match_name, matching
from bench.data.part import Features, Notes
from bench.errors import InputError, unknown


def as_card_says(found: dict[str, Features], card: Card, notes: Notes) -> dict[str, Features]:
    found = {name: replace(part, scaling=card.scaling or part.scaling) for name, part in found.items()}
    # These were read or made for one view of the card, under its name.
    own = [
        view.name for view in card.views if view.file or (view.name in found and found[view.name].backbone)
    ]
    shared = [name for name in found if name not in own]
    keys = {view.name: view.name if view.name in own else _key(view, shared) for view in card.views}
    views = {view.name: _cut(found[keys[view.name]], view, view.name in own) for view in card.views}
    for name, part in found.items() if views else ():
        used = {column for view, key in keys.items() if key == name for column in views[view].columns or ()}
        unused = [column for column in part.columns or () if column not in used]
        if unused or name not in keys.values():
            notes.role("left out", part.where, unused or [name], "in no view of the card")
    return views or found


def _key(card: ViewCard, found: list[str]) -> str:
    if card.key is None and len(found) == 1 and (card.columns or find_name(card.name, found) is None):
        return found[0]
    return match_name("view", card.key or card.name, found)


def _cut(part: Features, card: ViewCard, is_own: bool) -> Features:
    if card.columns is not None and not (is_own and part.backbone):
        part = part.with_columns(_positions(card, part))
    view = part.view
    if card.image_shape and math.prod(card.image_shape) != view.width:
        raise InputError(f"view {card.name!r} has {view.width} columns, so no images of {card.image_shape}")
    view = replace(view, name=card.name, image_shape=card.image_shape or view.image_shape)
    return replace(part, view=view, scaling=card.scaling or part.scaling, alias=None)


def _positions(card: ViewCard, part: Features) -> Sequence[int]:
    if isinstance(card.columns, tuple):
        (start, end), width = card.columns, part.view.width
        if not 0 <= start < end <= width:
            raise InputError(
                f"view {card.name!r} asks for columns [{start}, {end}] of {width} feature columns"
            )
        return range(start, end)
    if part.columns is None or not card.columns:
        raise InputError(f"view {card.name!r} needs a range of columns, or names from a table with a header")
    # A column of vectors goes by its own name too.
    patterns = [own if matching([own], part.columns) else f"{own}_[0-9]*" for own in card.columns]
    for pattern, own in zip(patterns, card.columns):
        if not matching([pattern], part.columns):
            raise unknown("column", own, part.columns)
    return matching(patterns, part.columns)


def aligned(part: Features, wanted: list[str] | None, units: Mapping[str, str], where: object) -> Features:
    """With a table's columns in the order of the wanted names, and no others. Nothing is converted."""
    header, name = part.columns, part.view.name
    for column, unit in part.units.items():
        known = find_name(column, wanted or [column])
        if known and units.get(known) != unit:
            fitted = f"in {units[known]!r}" if known in units else "plain numbers"
            raise InputError(
                f"{where}: column {column!r} is in {unit!r}, but the fitted rows are {fitted}; convert it"
            )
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
