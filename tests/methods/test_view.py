"""Views and scalings, against NumPy and scikit-learn."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import minmax_scale, normalize, scale

from methods.base import Task
from methods.parts.scalings import rescale, scaling_arrays, standard, unit_interval
from methods.view import Scaling, View

ROWS = np.random.default_rng(0).poisson(0.7, (40, 5)) * (np.arange(40) != 3)[:, None]
RULES = [(standard, scale), (unit_interval, minmax_scale), (lambda view: Scaling(unit_rows=True), normalize)]


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr("methods.view.CHUNK_CELLS", 35)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("size", [1, 1e-150, 1e150])
@pytest.mark.parametrize(("ours", "theirs"), RULES)
def test_scalings_equal_scikit_learns_at_any_size(ours, theirs, size, storage):
    view = View.of(storage(ROWS * size))

    np.testing.assert_allclose(view.scaled(ours(view)), theirs(ROWS.astype(float)), atol=1e-5)


def test_a_constant_column_becomes_zero():
    view = View.of(np.c_[ROWS, np.full(40, 0.1)])

    assert not np.asarray(view.scaled(standard(view)))[:, -1].any()


def test_reordering_twice_composes_and_copies_nothing():
    first, second = np.random.default_rng(0).permutation(40), np.array([5, 0, 5])
    view = View.of(ROWS).take(first).take(second)

    assert view.stored is ROWS
    np.testing.assert_array_equal(view, ROWS[first][second])


def test_what_is_read_can_be_overwritten_without_harm():
    stored = ROWS.astype(np.float32)
    View.of(stored)[:5][:] = -1

    np.testing.assert_array_equal(stored, ROWS)


def test_stored_scalings_scale_new_rows_the_same_way():
    view = View.of(ROWS)
    (again,) = rescale([View.of(ROWS[:2])], scaling_arrays([standard(view)]))

    np.testing.assert_allclose(again, scale(ROWS)[:2], atol=1e-6)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_a_stored_lift_adds_a_column_to_the_rows_that_are_present(storage):
    present, stored = np.arange(40) != 7, scaling_arrays([Scaling(unit_rows=True, lift=np.array(2.0))])
    (view,) = rescale([View.of(storage(ROWS)).erased(present)], stored)

    np.testing.assert_allclose(view, normalize(np.c_[ROWS, np.full(40, 2)]) * present[:, None], atol=1e-6)


def test_views_of_different_lengths_are_refused():
    with pytest.raises(ValueError, match=r"\[40, 39\]"):
        Task.of([ROWS, ROWS[1:]], 2)
