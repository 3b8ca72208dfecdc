"""Stage 5: encode, fill, scale and correct. All is fitted on the training rows that have the view."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bench.data.dataset import Dataset, Split
from bench.data.part import LIKELY_COUNTS
from bench.data.prepare.coordinates import with_coordinates, without_padding
from bench.data.prepare.encoding import Encoding
from bench.errors import InputError
from bench.store.record import ViewFacts
from methods.parts.scaling_rules import LARGEST_UNSCALED, automatic_rule, fit_scaling, sample_of, stored_range
from methods.parts.scalings import rescale, scaling_arrays
from methods.view import CHUNK_CELLS, Scaling, View

Arrays = Mapping[str, np.ndarray]


def prepare(data: Dataset) -> Dataset:
    encodings = {
        facts.name: Encoding.fitted(data.train.rows_of(position), facts.columns or [], levels)
        for position, (facts, levels) in enumerate(zip(data.view_facts, data.train.levels))
        if any(split.levels[position] for split in data.splits)
    }
    data = _scaled(replace(_encoded(data, encodings), rules=[facts.scaling for facts in data.view_facts]))
    if not data.empty_cells:
        return data
    counts = ", ".join(f"{count:,} in {name}" for name, count in data.empty_cells.items())
    return replace(data, note=f"{data.note} Empty cells were filled with column medians: {counts}.".strip())


def with_absent(data: Dataset, present: Sequence[np.ndarray]) -> Dataset:
    """Erase what the n x V masks hide, one a split, and fill and scale afresh by what is left."""
    return _scaled(data.with_splits([split.without(mask) for split, mask in zip(data.splits, present)]))


def preparation_arrays(data: Dataset) -> dict[str, np.ndarray]:
    """All that was fitted, for `prepare_like` to treat new rows with."""
    arrays = scaling_arrays([view.measured.scalings[0] for view in data.train.views]) | dict(data.derivation)
    arrays |= {key: np.array(name) for key, name in (("batch", data.batch), ("layer", data.layer)) if name}
    for position, view in enumerate(data.train.views):
        if view.name in data.encodings:
            arrays[f"encoding.{position}"] = np.array(data.encodings[view.name].model_dump_json())
        if view.name in data.units:
            arrays[f"units.{position}"] = np.array(list(data.units[view.name].items()))
        # New rows of a table may have gaps though these had none. Of a large one, a sample will do.
        if not data.empty_cells and data.view_facts[position].columns:
            arrays[f"medians.{position}"] = _medians(
                sample_of(data.train.rows_of(position).measured, CHUNK_CELLS)
            )
    return arrays


def stored_encodings(fitted: Sequence[ViewFacts], arrays: Arrays) -> dict[str, Encoding]:
    return {
        facts.name: Encoding.model_validate_json(str(arrays[f"encoding.{position}"]))
        for position, facts in enumerate(fitted)
        if f"encoding.{position}" in arrays
    }


def prepare_like(data: Dataset, fitted: Sequence[ViewFacts], arrays: Arrays) -> Dataset:
    """As the rows were that `preparation_arrays` describes, never by the new rows' own statistics."""
    data, arrays = _encoded(data, stored_encodings(fitted, arrays)), dict(arrays)
    for position, facts in enumerate(fitted):
        _check_values(facts.scaling, data.train.views[position], data.source)
        if facts.name in data.empty_cells and f"scaling.{position}.fill" not in arrays:
            if f"medians.{position}" not in arrays:
                raise InputError(
                    f"{data.source}: view {facts.name!r} has empty cells, and the model has no medians of it"
                )
            arrays[f"scaling.{position}.fill"] = arrays[f"medians.{position}"]
    rows = without_padding(data.train, data.batch) if "batch" in arrays else data.train
    scaled = replace(rows, views=rescale(rows.views, arrays))
    return with_coordinates(replace(data, train=scaled, view_facts=fitted), arrays)


def _encoded(data: Dataset, encodings: Mapping[str, Encoding]) -> Dataset:
    def encoded(split: Split) -> Split:
        views, texts = list(split.views), {}
        for position, (view, levels) in enumerate(zip(split.views, split.levels)):
            if view.name in encodings:
                views[position] = encodings[view.name].apply(view, levels)
                has = split.has(position)
                for name, own in encodings[view.name].free_texts(view, levels).items():
                    texts[name] = np.where(has, np.array(own, object), "")
                if split.present is not None:
                    views[position] = views[position].erased(has)
            elif levels:
                raise InputError(
                    f"{data.source}: view {view.name!r} holds text, but the model's held numbers"
                )
        if texts and split.texts is None:
            import pandas as pd

            split = replace(split, texts=pd.DataFrame(texts))
        return replace(split, views=views, levels=())

    names = {view: encoding.names for view, encoding in encodings.items()}
    facts = [
        own.model_copy(update={"columns": names[own.name], "width": len(names[own.name])})
        if own.name in names
        else own
        for own in data.view_facts
    ]
    return replace(data, view_facts=facts, encodings=encodings).with_splits(list(map(encoded, data.splits)))


def _scaled(data: Dataset) -> Dataset:
    facts, scalings = [], []
    measured = [replace(split, views=[view.measured for view in split.views]) for split in data.splits]
    data = data.with_splits(
        measured if data.batch is None else [without_padding(own, data.batch) for own in measured]
    )
    for position, own in enumerate(data.view_facts):
        asked = data.rules[position] if data.rules else own.scaling
        rule, scaling = _fitted(asked, replace(data.train.rows_of(position), scalings=()), data)
        facts.append(own.model_copy(update={"scaling": rule}))
        scalings.append(scaling)
    splits = [
        replace(split, views=[replace(view, scalings=(own,)) for view, own in zip(split.views, scalings)])
        for split in data.splits
    ]
    data = replace(data, view_facts=facts).with_splits(splits)
    return with_coordinates(data) if data.batch or any(own.scaling == "lsi" for own in facts) else data


def _fitted(rule: str, view: View, data: Dataset) -> tuple[str, Scaling]:
    if not len(view):
        raise InputError(f"{data.source}: no row that is fitted has the view {view.name!r}")
    fill = _medians(view) if data.empty_cells else None
    view = view if fill is None else view.scaled(Scaling(fill=fill))
    made = data.encodings[view.name].made if view.name in data.encodings else None
    if rule in ("auto", LIKELY_COUNTS):
        of_text = None if made is None else "none" if made.all() else "standard"
        rule = of_text or automatic_rule(view, rule == LIKELY_COUNTS)
    for split in data.splits:
        _check_values(rule, next(own for own in split.views if own.name == view.name), data.source)
    scaling = fit_scaling(rule, view)
    if made is not None and rule == "standard":
        assert scaling.offset is not None and scaling.divisor is not None
        # As it is, a block weighs about as much as one column. Standardised, its rarest terms would decide.
        scaling = Scaling(np.where(made, 0, scaling.offset), np.where(made, 1, scaling.divisor))
    return rule, replace(scaling, fill=fill)


def _check_values(rule: str, view: View, where: str) -> None:
    if rule in ("log_counts", "clr", "lsi") and stored_range(view)[0] < 0:
        raise InputError(
            f"{where}: view {view.name!r} has negative values, but {rule} is for counts; "
            "a card can give each view its own scaling"
        )
    if rule == "none" and view.stored.dtype.itemsize > 2:
        largest = max(map(abs, stored_range(view)))
        if largest > LARGEST_UNSCALED:
            raise InputError(
                f"{where}: view {view.name!r} has values of size {largest:.3g}, too large to use unscaled; "
                "give --scaling standard"
            )


def _medians(view: View) -> np.ndarray:
    """Of each column's values; 0 if it has none."""
    values, found = replace(view, scalings=()).matrix(dtype=np.float64), np.zeros(view.width)
    # A column that is mostly zeros need not be made dense to know its median.
    columns = np.flatnonzero(2 * (values != 0).sum(axis=0) >= len(view))
    block = values[:, columns] if isinstance(values, np.ndarray) else values[:, columns].toarray()
    # Sorting puts NaN last, and is much quicker than NumPy's medians that skip it.
    ordered = np.ascontiguousarray(block.T)
    ordered.sort(axis=1)
    counts, each = (~np.isnan(ordered)).sum(axis=1), np.arange(len(columns))
    found[columns] = (ordered[each, (counts - 1) // 2] + ordered[each, counts // 2]) / 2
    return np.nan_to_num(found)
