"""Match the rows of a split's parts: by id where they have ids, else by position."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

import numpy as np

from bench.data.interpret.labels import merged, same_classes
from bench.data.interpret.layouts import about_triplets, are_triplets
from bench.data.locate.source import Source
from bench.data.names import plain_text, some
from bench.data.part import Annotations, Features, Labels, Media, Notes, Part
from bench.errors import InputError

AnyPart = TypeVar("AnyPart", bound=Part)


@dataclass(frozen=True, eq=False)
class Rows:
    """One split, with all its parts in one order."""

    n: int
    ids: list[str] | None
    views: dict[str, Features]
    labels: Labels | None
    images: Media | None
    annotations: list[Annotations]


def match_splits(parts: Sequence[Part], source: Source, notes: Notes) -> dict[str, Rows]:
    """The test tables' columns are still in their own order."""
    request, splits = source.request, {}
    later = [part for part in parts if _is_matched_later(part, parts)]
    for name in ("train", "test"):
        if any(isinstance(part, Features | Media) and part.split == name for part in parts):
            splits[name] = _match([part for part in parts if part.split == name], later, source, notes)
    if not splits:
        raise InputError(f"{source.where} has no features")
    if request.split not in (None, *splits):
        raise InputError(f"{source.where} has no {request.split} split")
    for part in later:
        covered = {name: splits[name] for name in splits if (part.split or request.split) in (None, name)}
        try:
            found = _spread(part, covered, notes) if covered else {}
        except InputError as fault:
            if not isinstance(part, Annotations) or part.asked:
                raise
            notes.warn(part.where, "left out, as its rows are not the data's; inspect shows how", str(fault))
            continue
        for name, own in found.items():
            change: Any = (
                {"labels": own}
                if isinstance(own, Labels)
                else {"annotations": [*splits[name].annotations, own]}
            )
            splits[name] = replace(splits[name], **change)
    return splits


def _is_matched_later(part: Part, parts: Sequence[Part]) -> bool:
    """Annotations add no rows, and those in a view's own table go where its other columns go."""
    if isinstance(part, Annotations):
        return not part.split or not any(_is_beside(part, other) for other in parts)
    return isinstance(part, Labels) and part.apart


def _is_beside(part: Annotations, other: Part) -> bool:
    is_joined = isinstance(other, Features | Media) or (isinstance(other, Labels) and not other.apart)
    return is_joined and (other.where, other.split, len(other)) == (part.where, part.split, len(part))


def _match(given: list[Part], later: list[Part], source: Source, notes: Notes) -> Rows:
    """Rows come in the order of the first view that has all ids."""
    parts = [part for part in given if isinstance(part, Features | Labels | Media) and part not in later]
    keyed = [part.ids or () for part in parts if isinstance(part, Features) and not part.counted]
    parts = [_without_header(part, chain(*keyed), len(parts[0]), notes) for part in parts]
    ids, found = orders(parts, bool(source.request.fitted), notes)
    if len({len(part if order is None else order) for part, order in zip(parts, found)}) > 1:
        raise InputError(f"{source.where}: {_uneven(parts)}")
    by_table = {part.where: order for part, order in zip(parts, found)}
    about = [part for part in given if isinstance(part, Annotations)]
    beside = [(part, by_table[part.where]) for part in about if part not in later]
    annotations = [part if order is None else part.taken(order) for part, order in beside]
    parts = [part if order is None else part.taken(order) for part, order in zip(parts, found)]

    features = [part for part in parts if isinstance(part, Features)]
    if len(views := {part.view.name: part for part in features}) < len(features):
        raise InputError(
            f"{source.where}: two views share a name: {', '.join(part.view.name for part in features)}"
        )
    n = len(parts[0])
    lists = [
        *(part for part in about if part.names_rows and len(part) == n),
        *(part for part in given if type(part) is Part),
    ]
    if ids is None and (first := next((part for part in lists if part.ids), None)):
        ids = first.ids or []
        if not len(ids) == len(set(ids)) == n:
            raise InputError(
                f"{first.where} has {len(ids)} ids, {len(set(ids))} of them distinct, for {n} rows"
            )
    images = next((part for part in parts if isinstance(part, Media) and part.kind == "images"), None)
    return Rows(
        n, ids, views, _agreed([part for part in parts if isinstance(part, Labels)]), images, annotations
    )


def _agreed(labelled: list[Labels]) -> Labels | None:
    """The last, with the others' labels where it has none."""
    for other in labelled[:-1]:
        if not same_classes(other.values, labelled[-1].values):
            raise InputError(
                f"the labels in {other.where} and in {labelled[-1].where} differ; are the rows in one order? "
                "--labels FILE or --labels none sets both aside"
            )
        labelled[-1] = replace(labelled[-1], values=merged(labelled[-1].values, other.values))
    return labelled[-1] if labelled else None


def _without_header(part: AnyPart, ids: Iterable[str], n: int, notes: Notes) -> AnyPart:
    if not (isinstance(part, Labels) and part.may_have_header):
        return part
    known = set(ids)
    if not (part.ids[0] not in known if part.ids and known else len(part) == n + 1):
        return part
    # A 0 may as well be the label of a row that the views lack.
    say = notes.find if part.values.dtype.kind == "U" else notes.warn
    say(part.where, f"the first row, {part.values[0]}, was taken for a header")
    return replace(part, values=part.values[1:], ids=part.ids and part.ids[1:])


def _uneven(parts: Sequence[Part]) -> str:
    counts = ", ".join(dict.fromkeys(f"{Path(part.where).name} has {len(part)}" for part in parts))
    sizes = {part.view.width if isinstance(part, Features) else len(part) for part in parts}
    advice = "; if a sample is a column, give --samples-in columns" if len(sizes) == 1 else ""
    views = [part.view for part in parts if isinstance(part, Features)]
    if views and all(are_triplets(view.stored) for view in views):
        advice = f"; {about_triplets(', '.join(view.name for view in views))}"
    return f"different row counts: {counts}{advice}"


def _spread(part: AnyPart, splits: dict[str, Rows], notes: Notes) -> dict[str, AnyPart]:
    """Labels or annotations for rows that are matched already, by split."""
    sizes = [rows.n for rows in splits.values()]
    listed, n = [name for rows in splits.values() for name in rows.ids or ()], sum(sizes)
    ids, are_labels = listed if len(set(listed)) == n else None, isinstance(part, Labels)
    part = _without_header(part, ids or (), n, notes)
    has_names = not are_labels and ids is None and not all(map(str.isdecimal, part.ids or ()))
    if part.ids is None or has_names or (part.counted and set(part.ids) != set(ids or ())):
        if len(part) != n:
            kind = "labels" if are_labels else "rows"
            raise InputError(f"{part.where}: there are {len(part)} {kind}, but the data has {n} rows")
        if not are_labels and (has_names or ids):
            notes.warn(part.where, "matched with the data by position, as only one of them has ids")
        order = None
    else:
        own = [name.replace("\\", "/") for name in part.ids]
        order = order_by_id(replace(part, ids=own), spelt_like(ids, own, n), "the data", notes)
        if ids is None and order is not None and len(part) != np.sum(order >= 0):
            raise InputError(f"the data has no ids, and those of {part.where} are not its row numbers")
        if ids is None and len(part) < n and not {"0", str(n)} & set(own):
            notes.warn(part.where, "its ids were taken for row numbers from 1")
    pieces = np.split(np.arange(n) if order is None else order, np.cumsum(sizes)[:-1])
    return {name: part.taken(piece) for name, piece in zip(splits, pieces)}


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
    if ids == theirs:
        return theirs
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
