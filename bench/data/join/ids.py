"""The ids of a split's rows, and where each part has them."""

import re
from collections.abc import Sequence
from itertools import chain, combinations
from pathlib import Path, PurePosixPath

import numpy as np

from bench.data.names import plain_text, some
from bench.data.part import Annotations, Features, Notes, Part
from bench.errors import InputError


def orders(
    parts: Sequence[Part], are_new: bool, notes: Notes
) -> tuple[list[str] | None, list[np.ndarray | None]]:
    """The ids, and for each part the order that puts its rows in theirs. New rows may share no view."""
    first = next((part for part in parts if part.ids is not None and not part.counted), None)
    if first is None or first.ids is None:
        from_one = (part.ids for part in parts if part.ids and part.ids[0] == "1")
        return next(from_one, None), [None] * len(parts)
    keyed = [
        part for part in parts if part.ids is not None and (not part.counted or {*part.ids} >= {*first.ids})
    ]
    first, ids = _union([part for part in keyed if isinstance(part, Features)] or keyed[:1], are_new)
    found = [order_by_id(part, ids, first.where, notes) if part in keyed else None for part in parts]
    if unkeyed := [part for part in parts if part not in keyed]:
        shuffled_count = (
            not isinstance(first, Features) and all(map(str.isdecimal, ids)) and ids != sorted(ids, key=int)
        )
        if shuffled_count or any(
            order is not None and np.any(np.diff(order[order >= 0]) < 0) for order in found
        ):
            raise InputError(
                f"{unkeyed[0].where} has no ids, and the files that have are not in one plain order; "
                "give it an id column"
            )
        names = ", ".join(dict.fromkeys(Path(part.where).name for part in unkeyed))
        notes.warn("", f"no ids in {names}: rows are taken to be in the order of {Path(first.where).name}")
    if counted := dict.fromkeys(Path(part.where).name for part in keyed if part.counted):
        notes.warn("", f"the row numbers in {', '.join(counted)} were matched with the others' ids")
    return None if first.counted and ids[0] == "0" and ids == first.ids else ids, found


def _union(views: Sequence[Part], are_new: bool) -> tuple[Part, list[str]]:
    """Every id of any view: in the order of the first that has them all, else as they come."""
    if all(part.ids == views[0].ids for part in views):
        return views[0], views[0].ids or []
    spelt = [{plain_text(name): name for name in part.ids or ()} for part in views]
    for (one, own), (other, theirs) in combinations(zip(views, spelt), 2):
        _check_spelling(list(own), list(theirs), one.where, other.where)
    for part, own in zip(views, spelt) if not are_new else ():
        if all(other is own or own.keys().isdisjoint(other) for other in spelt):
            other = views[part is views[0]]
            headers = [set(each.columns or ()) for each in (part, other) if isinstance(each, Features)]
            advice = (
                "; if a sample is a column, give --samples-in columns" if set.intersection(*headers) else ""
            )
            fact = "no row is in two views" if len(views) == 2 else "one view shares no row with the others"
            raise InputError(
                f"unmatched ids: {fact}, as {part.where} has {some(part.ids or [])}, "
                f"but {other.where} has {some(other.ids or [])}{advice}"
            )
    every = dict(chain.from_iterable(own.items() for own in spelt))
    first = next((part for part in views if len(part) >= len(every)), None)
    return (first, first.ids or []) if first else (views[0], list(every.values()))


def _check_spelling(ids: list[str], others: list[str], where: str, other_where: str) -> None:
    """Ids that differ in spelling alone would pass for different rows."""

    def bare(name: str) -> tuple[str, ...]:
        # R turns 12-a into X12.a, and a spreadsheet 007 into 7.
        runs = re.findall(r"[0-9]+|[^\W\d_]+", re.sub(r"^X(?=[0-9])", "", name).casefold())
        return tuple(run.lstrip("0") for run in runs)

    shared = set(ids) & set(others)
    if len(shared) == min(len(ids), len(others)):
        return
    own, theirs = ({bare(name): name for name in names if name not in shared} for names in (ids, others))
    if twins := [key for key in own if key in theirs]:
        raise InputError(
            f"unmatched ids: {len(twins)} are spelt differently, such as {own[twins[0]]!r} in {where} and "
            f"{theirs[twins[0]]!r} in {other_where}; spell them alike (R keeps them with check.names = FALSE)"
        )
    counts = [{str(row + start) for row in range(len(ids))} for start in (0, 1)] if own and theirs else []
    if [set(ids), set(others)] in (counts, counts[::-1]):
        raise InputError(f"unmatched ids: of {where} and {other_where}, one counts from 0 and one from 1")
    if not shared:
        _check_affixes(*sorted([(ids, where), (others, other_where)], key=lambda own: len(own[0][0])))


def _check_affixes(short: tuple[list[str], str], long: tuple[list[str], str]) -> None:
    """One file's ids may be the other's with something added, as an aliquot's code is a patient's."""
    first, known = short[0][0], set(short[0])
    patterns = []
    for mark in "-_.:/ ":
        field, more = f"[^{mark}]+", first.count(mark)
        fields = f"{field}(?:[{mark}]{field}){{{more}}}" if more else field
        patterns += [f"^{fields}", f"{fields}$"]
    for pattern in (
        patterns if first.isdecimal() else [f"^.{{{len(first)}}}", *patterns, f".{{{len(first)}}}$"]
    ):
        cut = {found[0]: name for name in long[0] if (found := re.search(pattern, name))}
        twins = [name for name in cut if name in known]
        if 2 * len(twins) > min(len(known), len(long[0])) and all(
            re.fullmatch(pattern, name) for name in known
        ):
            whole = cut[twins[0]]
            raise InputError(
                f"unmatched ids: {long[1]} has {whole!r} where {short[1]} has {twins[0]!r}; "
                f"if the {whole.replace(twins[0], '', 1)!r} does not count, give --id-pattern '{pattern}'"
            )


def order_by_id(part: Part, ids: Sequence[str], where: str, notes: Notes) -> np.ndarray | None:
    """With -1 for an id that the part lacks. None if the part is in that order already."""
    if part.ids is None or part.ids == ids:
        return None
    ids = list(map(plain_text, ids))
    rows = {plain_text(name): row for row, name in enumerate(part.ids)}
    if len(rows) < len(part.ids) or len(wanted := set(ids)) < len(ids):
        raise InputError(f"duplicate ids in {part.where} or {where}: two differ only in invisible ways")
    if others := [name for name in rows if name not in wanted]:
        _check_spelling(list(rows), ids, part.where, where)
        if len(others) == len(rows):
            raise InputError(f"unmatched ids: {part.where} has {some(others)}, but {where} has {some(ids)}")
        if not isinstance(part, Annotations):
            notes.warn(part.where, f"left out {len(others):,} ids that are in no view", some(others))
    return np.array([rows.get(name, -1) for name in ids])


def spelt_like(ids: Sequence[str] | None, theirs: list[str], n: int) -> list[str]:
    """File names match with or without folder and extension, and rows without ids by their number."""
    if ids is None:
        start = 0 if "0" in theirs else 1
        return [str(row + start) for row in range(n)]
    paths = [PurePosixPath(name) for name in ids]
    spellings = [
        list(ids),
        [path.name for path in paths],
        [str(path.parent / path.stem) for path in paths],
        [path.stem for path in paths],
    ]
    known = set(theirs)
    spellings = [names for names in spellings if len(set(names)) == n]
    return max(spellings, key=lambda names: len(known.intersection(names)))
