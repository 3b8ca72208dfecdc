"""Which of a file's named arrays are views, labels, ids and splits, by shape, type and usual name."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from bench.data import limits
from bench.data.interpret import masks
from bench.data.interpret.labels import (
    are_consecutive,
    choose_labels,
    label_candidates,
    label_vector,
    says_unknown,
    without_unknown,
)
from bench.data.interpret.layouts import about_triplets, are_triplets
from bench.data.interpret.orientation import count_samples, orient
from bench.data.locate.source import Place
from bench.data.names import CLASS_LIST, IDS, find_name, has_two_splits, matching, natural_key, split_of
from bench.data.part import Features, Labels, Notes, Part, annotations_of, as_view
from bench.data.read import Entry, describe
from bench.data.request import Request
from bench.errors import InputError, unknown

VIEW_NAME = re.compile(r"(x|xs|v|views?|data|dataset|fea|feas|feats?|features?)")
DRAW_NAME = re.compile(r"(?i)perm|rand|shuffle|split|fold|order|idx|index|indices")


def archive_parts(entries: list[Entry], place: Place, beside: list[Entry], notes: Notes) -> list[Part]:
    """`beside` holds the masks of another file."""
    numbers = _row_numbers(entries)
    dropped = [entries[at] for at in matching(place.request.drop or (), [entry.name for entry in entries])]
    for unused, reason in ((numbers, "they only pick rows"), (dropped, "--drop")):
        if unused:
            notes.role("left out", place.where, [entry.name for entry in unused], reason)
    splits = _by_split([entry for entry in entries if entry not in numbers + dropped], notes)
    parts = [
        replace(part, split=name)
        for name, members in splits.items()
        for part in _split_parts(_shortened(members), place, beside, notes)
    ]
    return [_with_class_names(part, entries, notes) for part in parts] if len(splits) == 1 else parts


def _row_numbers(entries: list[Entry]) -> list[Entry]:
    """Matrices that list or flag the rows of random splits or orders, a draw a column or a row."""
    marked = [entry for entry in entries if split_of(entry.name)[0] or DRAW_NAME.search(entry.name)]
    n = max((max(entry.shape) for entry in entries if entry.is_matrix and entry not in marked), default=0)

    def lists_rows(values: np.ndarray) -> bool:
        if values.ndim != 2 or not np.all((values >= 0) & (values <= n) & (values % 1 == 0)):
            return False
        draws = values if len(values) > values.shape[1] else values.T
        return bool(np.all(np.diff(np.sort(draws, axis=0), axis=0) != 0))

    dense = [entry for entry in marked if entry.is_matrix and isinstance(entry.values, np.ndarray)]
    flags = [entry for entry in dense if split_of(entry.name)[0]]
    if len(flags) > 1 and all(n in entry.shape and masks.is_binary(entry) for entry in flags):
        return flags
    return [entry for entry in dense if n and entry.values.dtype.kind in "iuf" and lists_rows(entry.values)]


def _by_split(entries: list[Entry], notes: Notes) -> dict[str, list[Entry]]:
    if not has_two_splits((entry.name for entry in entries if entry.is_matrix), unmarked="train"):
        return {"train": entries}
    marks = [split_of(entry.name) for entry in entries]
    splits: dict[str, list[Entry]] = {"train": [], "test": []}
    for entry, (split, name) in zip(entries, marks):
        # Beside X_train, a plain X holds all the rows.
        if split == "validation" or (split is None and ("train", name) in marks):
            notes.warn("", "only the arrays of the training and the test split are used")
        else:
            splits[split or "train"].append(Entry(name, entry.values, entry.cell and split_of(entry.cell)[1]))
    return splits


def _shortened(entries: list[Entry]) -> list[Entry]:
    """A struct's fields go by their own names where these are distinct."""
    uses = Counter(entry.name.rpartition(".")[2] for entry in entries)
    return [
        replace(entry, name=short) if uses[short := entry.name.rpartition(".")[2]] == 1 else entry
        for entry in entries
    ]


def _split_parts(entries: list[Entry], place: Place, beside: list[Entry], notes: Notes) -> list[Part]:
    entries, where = sorted(entries, key=lambda entry: natural_key(entry.name)), str(place.where)
    request = replace(place.request, views=place.request.views_among([entry.name for entry in entries]))
    # Other formats keep one sample a row, unless the labels show otherwise.
    rows_usual = not where.lower().endswith(".mat")
    if single := _single_sample(entries, request):
        return [Features(where, as_view(entry.values.reshape(1, -1), entry.name, where)) for entry in single]
    about = [entry for entry in entries if find_name(entry.name, request.annotation_names)]
    marks = masks.named_masks(entries, request)
    named, unnamed = label_candidates([each for each in entries if each not in marks + about], request, where)
    others = [entry for entry in entries if entry not in named + marks + about]
    asked = _asked_views(others, request, where)
    views = asked or _likely_views(others, [] if named else unnamed, rows_usual, where)
    lengths = [max(entry.shape) for entry in named or unnamed]
    if not asked and len({entry.family for entry in views}) > 1:
        views = _without_small_extras(views, lengths)
    _check_views(views, [] if asked else entries, lengths, where)
    way = request.samples_in or _fitted_way(views, request)
    n = count_samples(views, lengths, way, rows_usual, where)
    labels = choose_labels(
        named, [entry for entry in unnamed if entry not in views], n, request, where, notes
    )
    if not asked and not labels and not way and any(n != view.shape[0] for view in views):
        notes.warn("", f"read as {n} samples, the one size that {describe(views)} share")
    keys = [entry for entry in others if entry not in views + labels and _holds_ids(entry, n)][:1]
    ids = np.strings.strip(keys[0].flat().astype(str)).tolist() if keys else None
    if keys:
        notes.role("ids", where, [keys[0].name])

    families = {entry.name: entry.family for entry in asked}
    found = orient(views, n, way, rows_usual, where, notes)
    features = [Features(where, view, alias=families.get(view.name), ids=ids) for view in found]
    rest = [entry for entry in entries if entry not in views + labels + keys + about]
    every = _all_views(views, others, n) if asked else [view.name for view in found]
    # Beside a cell or a series, a mask over whole rows may be just one experiment's.
    in_series = any(sum(other.family == view.family for other in others) > 1 for view in views)
    stated = beside or (marks if request.mask or request.fold or not in_series else [])
    features, used = masks.apply_mask(features, every, stated, rest, place, notes)
    features = features if asked else masks.unnamed_mask(features, place, notes)
    rest = [
        entry for entry in rest if entry not in used and not (entry.is_text and entry.is_called(CLASS_LIST))
    ]
    unused = [entry for entry in marks if entry in rest and not entry.flat().all()]
    if unused and not request.mask:
        notes.warn(
            "", f"the rows that {describe(unused)} marks hold values; --mask {unused[0].family} hides them"
        )
    doubtful = [entry for entry in rest if entry in others and _may_be_view(entry, n, unnamed)]
    if doubtful and not asked:
        notes.warn("", f"not used as views: {describe(doubtful)}; --views chooses the views")
    about += [entry for entry in rest if entry.is_vector and n in entry.shape]
    if left_out := [entry.name for entry in rest if entry not in about]:
        notes.role("left out", where, left_out, "not among the views")
    return [
        *features,
        *(Labels(where, label_vector(entry.values, where), ids=ids) for entry in labels[:1]),
        *(
            annotations_of(entry.name, _upright(entry, n), None, Part(where, ids=ids), notes)
            for entry in about
        ),
    ]


def _upright(entry: Entry, n: int) -> np.ndarray:
    return entry.flat() if entry.is_vector else entry.values if entry.shape[0] == n else entry.values.T


def _single_sample(entries: list[Entry], request: Request) -> list[Entry]:
    """The views of one row, as when a model is to assign it."""
    if any(entry.is_matrix for entry in entries):
        return []
    vectors = [entry for entry in entries if entry.is_vector and not entry.is_text]
    if request.samples_in:
        axis = 0 if request.samples_in == "rows" else 1
        return [entry for entry in vectors if entry.shape[axis:][:1] == (1,)]
    return [entry for entry in vectors if any(facts.width == max(entry.shape) for facts in request.fitted)]


def _fitted_way(views: list[Entry], request: Request) -> str | None:
    """With no labels to tell which way new rows lie, the model's widths tell it."""
    widths = Counter(facts.width for facts in request.fitted)
    ways = {"rows": -1, "columns": 0}
    fits = [way for way, axis in ways.items() if Counter(view.shape[axis] for view in views) <= widths]
    return fits[0] if fits and all(view.long_axes <= 2 for view in views) else None


def _check_views(views: list[Entry], entries: list[Entry], label_counts: list[int], where: str) -> None:
    cells = {view.cell for view in views} - {None}
    for entry in entries:
        if 0 in entry.shape and not entry.is_text and entry.cell in cells:
            raise InputError(f"{where}: the view {entry.name} is empty; --views chooses the others")
    limits.check_view_count(len(views), where)
    counts = {*label_counts, *(view.shape[0] for view in views)}
    if len(counts) > 1 and all(are_triplets(view.values) for view in views):
        raise InputError(f"{where}: {about_triplets(describe(views))}")


def _all_views(asked: list[Entry], entries: list[Entry], n: int) -> list[str]:
    """The names of the views that were asked for, and of their like."""
    families = {entry.family for entry in asked}
    series = [entry for entry in entries if entry.family in families]
    alike = [entry for entry in entries if entry in asked or (entry.is_matrix and n in entry.shape)]
    return [entry.name for entry in (series if len(series) > len(families) else alike)]


def _asked_views(entries: list[Entry], request: Request, where: object) -> list[Entry]:
    """The arrays or cells that `--views` names. Nothing if it names slices of a stack, or backbones."""
    usable = [entry for entry in entries if entry.long_axes and not entry.is_text]
    names = [entry.name for entry in usable]
    asked = []
    for name in request.views or ():
        if found := find_name(name, names):
            asked.append(usable[names.index(found)])
        elif group := find_name(name, (entry.family for entry in usable)):
            asked += [entry for entry in usable if entry.family == group]
        elif any(entry.long_axes >= 3 for entry in usable):
            return []
        else:
            raise InputError(f"{where}: {unknown('view', name, names)}")
    return list(dict.fromkeys(asked))


def _likely_views(
    entries: list[Entry], possible_labels: list[Entry], rows_usual: bool, where: object
) -> list[Entry]:
    """A cell or a numbered series such as X1, X2 if there is one, else every matrix."""
    families: dict[str, list[Entry]] = {}
    for entry in entries:
        if entry.long_axes and not entry.is_text and entry not in possible_labels:
            families.setdefault(entry.family, []).append(entry)
    heights = {entry.shape[0] for entry in entries if entry.is_matrix and rows_usual}
    families = {
        name: _without_copies(group)
        for name, group in families.items()
        # NumPy, unlike MATLAB, tells a view of one column from a plain vector.
        if any(entry.is_matrix or (entry.shape[1:] == (1,) and entry.shape[0] in heights) for entry in group)
    }
    if not families:
        raise InputError(f"{where} holds no matrix of features, only {describe(entries)}")
    series = {name: group for name, group in families.items() if len(group) > 1}
    usual = {name: group for name, group in series.items() if group[0].is_called(VIEW_NAME)}
    rivals = usual or {name: group for name, group in series.items() if group[0].cell}
    if len(rivals) > 1:
        options = " or ".join(f"--views {name} for {describe(group)}" for name, group in rivals.items())
        raise InputError(f"{where} holds several sets of views; give {options}")
    return [entry for group in (rivals or families).values() for entry in group]


def _without_copies(group: list[Entry]) -> list[Entry]:
    """Beside the cell X, X1 is a copy; beside X1 and X2, a plain X is the two joined."""
    numbered = [entry for entry in group if entry.name[-1].isdigit()]
    return [entry for entry in group if entry.cell] or (numbered if len(numbered) > 1 else group)


def _without_small_extras(views: list[Entry], label_counts: list[int]) -> list[Entry]:
    """Class centres and the like are no views. A matrix of nearly the right size stays, to be refused."""
    sides = Counter(side for view in views for side in set(view.shape) if side > 1)
    n = max(sides, key=lambda side: (side in label_counts, sides[side] > 1, side))
    widths = {side for view in views if n in view.shape for side in view.shape}
    if n not in label_counts and sides[n] == 1:
        return views
    return [
        view
        for view in views
        if n in view.shape or any(side >= n / 4 and side not in widths for side in view.shape)
    ]


def _may_be_view(entry: Entry, n: int, class_like: list[Entry]) -> bool:
    if entry.is_vector:
        return n in entry.shape and entry.values.dtype.kind == "f" and entry not in class_like
    return entry.is_matrix


def _holds_ids(entry: Entry, n: int) -> bool:
    fits = entry.is_vector and n in entry.shape and entry.is_called(IDS)
    return fits and entry.values.dtype.kind in "iuUS" and len(np.unique(entry.flat())) == n


def _with_class_names(part: Part, entries: list[Entry], notes: Notes) -> Part:
    """From a list of as many names as there are consecutive class numbers."""
    lists = [entry for entry in entries if entry.is_text and entry.is_called(CLASS_LIST)]
    if len(lists) != 1 or not isinstance(part, Labels) or part.values.dtype.kind == "U":
        return part
    names = np.strings.strip(lists[0].flat().astype(str)).tolist()
    labels = without_unknown(part.values, "", Notes())
    values = np.unique(labels[np.isfinite(labels)])
    if len(values) != len(names) or not are_consecutive(values):
        return part
    notes.role("labels", part.where, [lists[0].name], "the names of the classes")
    if any(map(says_unknown, names)):
        return replace(
            part, values=np.array([*names, ""])[np.nan_to_num(labels - values[0], nan=-1).astype(int)]
        )
    return replace(part, values=labels - values[0], class_names=names)
