"""Which of a file's named arrays are views, labels, ids and splits, by shape, type and usual name."""

from collections import Counter
from dataclasses import replace

import numpy as np

from bench.data import limits
from bench.data.interpret import masks
from bench.data.interpret.hints import (
    DRAW_NAME,
    ID_NAME,
    VIEW_NAME,
    family,
    has_two_splits,
    is_called,
    split_of,
)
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
from bench.data.locate.source import Place, Source
from bench.data.names import CLASS_LIST_NAME, find_name, natural_key
from bench.data.part import Part, as_view
from bench.data.read.entry import Entry, describe
from bench.data.request import Request
from bench.errors import InputError, unknown


def archive_parts(entries: list[Entry], place: Place, source: Source, beside: list[Entry]) -> list[Part]:
    """`beside` holds the masks of another file."""
    if numbers := _row_numbers(entries):
        source.findings.append(f"left out, as they only pick rows: {describe(numbers)}")
    splits = _by_split([entry for entry in entries if entry not in numbers], source)
    parts = [
        replace(part, split=name)
        for name, members in splits.items()
        for part in _split_parts(_shortened(members), place, source, beside)
    ]
    if len(splits) == 1:
        _name_classes(parts[-1], entries, source)
    return parts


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


def _by_split(entries: list[Entry], source: Source) -> dict[str, list[Entry]]:
    if not has_two_splits((entry.name for entry in entries if entry.is_matrix), unmarked="train"):
        return {"train": entries}
    marks = [split_of(entry.name) for entry in entries]
    splits: dict[str, list[Entry]] = {"train": [], "test": []}
    for entry, (split, name) in zip(entries, marks):
        # Beside X_train, a plain X holds all the rows.
        if split == "validation" or (split is None and ("train", name) in marks):
            source.warnings.append("only the arrays of the training and the test split are used")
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


def _split_parts(entries: list[Entry], place: Place, source: Source, beside: list[Entry]) -> list[Part]:
    request, where = place.request, str(place.where)
    # Other formats keep one sample a row, unless the labels show otherwise.
    rows_usual = place.where.suffix.lower() != ".mat"
    entries = sorted(entries, key=lambda entry: natural_key(entry.name))
    if request.samples_in and not any(entry.is_matrix for entry in entries):
        # A single sample, as when one new row is to be assigned.
        axis = 0 if request.samples_in == "rows" else 1
        rows = [entry for entry in entries if entry.is_vector and entry.shape[axis:][:1] == (1,)]
        if rows := [entry for entry in rows if not entry.is_text]:
            return [Part(where, as_view(entry.values.reshape(1, -1), entry.name, where)) for entry in rows]
    marks = masks.named_masks(entries, request)
    named, unnamed = label_candidates([entry for entry in entries if entry not in marks], request, where)
    others = [entry for entry in entries if entry not in named + marks]
    asked = _asked_views(others, request, where)
    views = asked or _likely_views(others, [] if named else unnamed, rows_usual, where)
    lengths = [max(entry.shape) for entry in named or unnamed]
    if not asked and len({family(entry) for entry in views}) > 1:
        views = _without_small_extras(views, lengths)
    _check_views(views, [] if asked else entries, lengths, where)
    n = count_samples(views, lengths, request.samples_in, rows_usual, where)
    labels = choose_labels(
        named, [entry for entry in unnamed if entry not in views], n, request, where, source
    )
    ids = next((entry for entry in others if entry not in views + labels and _holds_ids(entry, n)), None)

    names = None if ids is None else np.strings.strip(ids.flat().astype(str)).tolist()
    parts = [
        Part(where, view, ids=names)
        for view in orient(views, n, request.samples_in, rows_usual, where, source)
    ]
    rest = [entry for entry in entries if entry not in (*views, *labels, ids)]
    every = _all_views(views, others, n) if asked else [part.features.name for part in parts]
    # Beside a cell or a series, a mask over whole rows may be just one experiment's.
    in_series = any(sum(family(other) == family(view) for other in others) > 1 for view in views)
    stated = beside or (marks if request.mask or request.fold or not in_series else [])
    used = masks.apply_mask(parts, every, stated, rest, source)
    parts = parts if asked else masks.unnamed_mask(parts, source)
    rest = [entry for entry in rest if entry not in used]
    if not request.mask and (
        unused := [entry for entry in marks if entry in rest and not entry.flat().all()]
    ):
        source.warnings.append(
            f"the rows that {describe(unused)} marks hold values; --mask {family(unused[0])} hides them"
        )
    if left_out := [entry for entry in rest if not (entry.is_text and is_called(entry, CLASS_LIST_NAME))]:
        source.findings.append(f"left out: {describe(left_out)}")
    doubtful = [entry for entry in left_out if entry in others and _may_be_view(entry, n, unnamed)]
    if doubtful and not asked:
        source.warnings.append(f"not used as views: {describe(doubtful)}; --views chooses the views")
    if not asked and not labels and not request.samples_in and any(n != view.shape[0] for view in views):
        source.warnings.append(f"read as {n} samples, the one size that {describe(views)} share")
    if asked:
        source.keep([part.features.name for part in parts])
    return parts + [Part(where, labels=label_vector(entry.values, where), ids=names) for entry in labels[:1]]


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
    families = {family(entry) for entry in asked}
    series = [entry for entry in entries if family(entry) in families]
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
        elif group := find_name(name, (family(entry) for entry in usable)):
            asked += [entry for entry in usable if family(entry) == group]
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
            families.setdefault(family(entry), []).append(entry)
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
    usual = {name: group for name, group in series.items() if is_called(group[0], VIEW_NAME)}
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
    fits = entry.is_vector and n in entry.shape and is_called(entry, ID_NAME)
    return fits and entry.values.dtype.kind in "iuUS" and len(np.unique(entry.flat())) == n


def _name_classes(part: Part, entries: list[Entry], source: Source) -> None:
    """From a list of as many names as there are consecutive class numbers."""
    lists = [entry for entry in entries if entry.is_text and is_called(entry, CLASS_LIST_NAME)]
    if len(lists) != 1 or part.labels is None or part.labels.dtype.kind == "U":
        return
    names = np.strings.strip(lists[0].flat().astype(str)).tolist()
    labels = without_unknown(part.labels, [])
    values = np.unique(labels[np.isfinite(labels)])
    if len(values) == len(names) and are_consecutive(values):
        part.labels, part.class_names = labels - values[0], names
        if any(map(says_unknown, names)):
            texts = np.array([*names, ""])[np.nan_to_num(part.labels, nan=-1).astype(int)]
            part.labels, part.class_names = texts, ()
        source.findings.append(f"class names: {lists[0].name}")
