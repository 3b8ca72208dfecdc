"""A small data set with known values, and what a correct reading of it looks like."""

import numpy as np
import pandas as pd
import pytest

import bench
from bench.data.new_rows import load_like
from bench.data.prepare import preparation_arrays
from bench.data.request import Request

N = 30
_random = np.random.default_rng(0)
CLASSES = _random.permutation(np.arange(N) % 3)
A = (_random.normal(size=(N, 4)) + 8 * np.eye(4)[CLASSES]).round(4)
B = (_random.normal(size=(N, 7)) - 8 * np.eye(7)[CLASSES]).round(4)
IDS = [f"s{number:03}" for number in _random.permutation(500)[:N]]
WORDS = np.array(["ant", "bee", "red fox"])[CLASSES]


def frame(values, prefix, ids=None):
    table = pd.DataFrame(values, columns=[f"{prefix}{number}" for number in range(values.shape[1])])
    if ids is not None:
        table.insert(0, "id", ids)
    return table


def stored(view):
    values = view.stored if view.order is None else view.stored[view.order]
    return values if isinstance(values, np.ndarray) else values.toarray()


def assert_reads(split, views=(A, B), labels=CLASSES, ids=None):
    assert len(split.views) == len(views)
    for view, expected in zip(split.views, views):
        np.testing.assert_array_equal(stored(view), expected)
    np.testing.assert_array_equal(split.labels, labels)
    assert split.ids == ids


def refusal(source, **options):
    with pytest.raises(bench.InputError) as caught:
        bench.load(source, **options)
    return str(caught.value)


def cell(*members):
    array = np.empty((1, len(members)), object)
    for position, member in enumerate(members):
        array[0, position] = member
    return array


def new_rows(source, fitted, **options):
    """As `predict` prepares them for a model of the fitted data."""
    return load_like(source, fitted.view_facts, preparation_arrays(fitted), Request.of(options)).train
