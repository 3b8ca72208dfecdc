"""Stage 5: encode, fill and scale. All is fitted on the training rows that have the view."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bench.data.dataset import Dataset
from bench.data.prepare.scaling import automatic_rule, fit_scaling
from bench.errors import InputError
from methods.parts.scalings import rescale, scaling_arrays


def prepare(data: Dataset) -> Dataset:
    facts = [
        own.model_copy(update={"scaling": automatic_rule(data.train.rows_of(at))})
        if own.scaling == "auto"
        else own
        for at, own in enumerate(data.view_facts)
    ]
    return _scaled(replace(data, view_facts=facts))


def with_absent(data: Dataset, present: Sequence[np.ndarray]) -> Dataset:
    """Erase what the n x V masks hide, one a split, and fit the same rules afresh on what is left."""
    return _scaled(data.with_splits([split.without(mask) for split, mask in zip(data.splits, present)]))


def preparation_arrays(data: Dataset) -> dict[str, np.ndarray]:
    """All that was fitted, for `prepare_like` to prepare new rows with."""
    return scaling_arrays([view.scalings[0] for view in data.train.views])


def prepare_like(data: Dataset, arrays: Mapping[str, np.ndarray]) -> Dataset:
    """As the rows were that `preparation_arrays` describes, never by the new rows' own statistics."""
    return data.with_splits([replace(split, views=rescale(split.views, arrays)) for split in data.splits])


def _scaled(data: Dataset) -> Dataset:
    scalings = []
    for position, facts in enumerate(data.view_facts):
        view = replace(data.train.rows_of(position), scalings=())
        if not len(view):
            raise InputError(f"{data.source}: no row that is fitted has the view {view.name!r}")
        scalings.append(fit_scaling(facts.scaling, view, data.source))
    return data.with_splits(
        [
            replace(split, views=[replace(view, scalings=(own,)) for view, own in zip(split.views, scalings)])
            for split in data.splits
        ]
    )
