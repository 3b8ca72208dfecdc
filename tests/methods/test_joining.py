"""Joined views keep each row's length, and a wide sparse view stays sparse beside a dense one."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

from methods.base import Context, Task
from methods.catalogue import catalogue
from methods.parts.filling import completed
from methods.parts.joining import balanced, joined
from methods.parts.sklearn_adapter import as_method
from methods.rmsl import _extend
from methods.view import Scaling, View

CLASSES = np.arange(200) % 4
INDUCTIVE = ["kmeans_concat", "kmeans_single", "mcca", "selfpaced_kmeans"]


def method(name):
    return catalogue()[name].load().at_effort("quick")


def columns(unit=1):
    rng = np.random.default_rng(0)
    return [scale * (10 * CLASSES + rng.normal(0, 0.5, 200))[:, None] for scale in (1, unit)]


@pytest.mark.parametrize("unit", [1, 1000])
@pytest.mark.parametrize("name", [*INDUCTIVE, "spectral_concat", "gmc", "snf", "rmsl", "samvc"])
def test_groups_along_single_columns_are_found(name, unit):
    assert adjusted_rand_score(CLASSES, method(name).run(Task.of(columns(unit), 4), Context()).labels) == 1


def line(first=1):
    """Four groups along one line, from `first` steps beyond the origin."""
    noise = np.random.default_rng(0).normal(0, 0.03, (2, 200, 3))
    return Task.of((CLASSES + first)[:, None] * np.array([1, 2, 2]) / 3 + noise, 4)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_a_view_gets_the_rms_radius_of_its_filled_rows_as_a_coordinate_whatever_its_unit(storage):
    # The lengths are 1 and 7, whose root mean square is 5.
    rows = np.array([[1.0, 0], [0, 7], [0, 0]])
    expected = np.array([[1, 0, 5], [0, 7, 5], [0, 0, 1]]) / np.sqrt([[26], [74], [1]])

    matrix = joined(Task.of([storage(rows), storage(1e30 * rows)], 2).views)

    assert sparse.issparse(matrix) == (storage is sparse.csr_array)
    np.testing.assert_allclose(sparse.csr_array(matrix).toarray(), np.c_[expected, expected], atol=1e-6)


def test_new_rows_are_balanced_by_the_radius_of_the_fitted_ones():
    (view,) = balanced(Task.of([[[3.0]]], 1).views, like=Task.of([[[2.0], [-(28**0.5)]]], 1).views)

    np.testing.assert_allclose(view, [[0.6, 0.8]], rtol=1e-6)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_rows_of_one_length_get_no_coordinate_that_would_set_the_empty_rows_apart(storage):
    matrix = joined(Task.of([storage(np.array([[3.0, 4], [5, 0], [0, 0]]))], 2).views)

    np.testing.assert_allclose(sparse.csr_array(matrix).toarray(), [[0.6, 0.8, 0], [1, 0, 0], [0, 0, 0]])


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_a_row_that_is_filled_in_among_unit_rows_is_not_set_apart_by_being_shorter(storage):
    text = View.of(storage(np.array([[3.0, 0], [0, 5], [0, 0]]))).scaled(Scaling(unit_rows=True))
    task = Task([text, View.of([[0.0], [2], [1]])], 2, present=np.array([[1, 1], [1, 1], [0, 1]], bool))

    view = balanced(completed(task, method("kmeans_concat").info).views)[0]

    np.testing.assert_allclose(view, [[1, 0, 0], [0, 1, 0], [0.5**0.5, 0.5**0.5, 0]], atol=1e-6)


@pytest.mark.parametrize("first", [-1.5, 0, 1, 20])
@pytest.mark.parametrize("name", [*INDUCTIVE, "spectral_concat", "scikit-learn"])
def test_groups_along_a_line_are_found_wherever_the_origin_is(name, first):
    clusterer = as_method(AgglomerativeClustering)() if name == "scikit-learn" else method(name)

    assert adjusted_rand_score(CLASSES, clusterer.run(line(first), Context()).labels) == 1


def test_rmsl_places_the_rows_that_it_did_not_fit_by_their_length_too():
    extended = _extend(np.eye(4)[CLASSES[:40]], np.arange(40), line())

    np.testing.assert_array_equal(extended.argmax(axis=1), CLASSES)


@pytest.mark.parametrize("name", INDUCTIVE)
def test_new_rows_are_scaled_as_the_fitted_ones_were(name):
    task, rows = line(), np.flatnonzero(CLASSES == 3)
    result = method(name).run(task, Context())

    found = method(name).assign(result.model, task.take(rows), Context())

    np.testing.assert_array_equal(found, result.labels[rows])


def test_a_model_that_holds_no_scalings_has_its_centres_among_unit_rows():
    model, task = {"centres": np.array([[-1], [1], [9]], np.float32)}, Task.of([[[-0.1], [9.0]]], 3)

    assert method("kmeans_concat").assign(model, task, Context()).tolist() == [0, 1]


@pytest.mark.parametrize(
    "name", [*INDUCTIVE, "spectral_concat", "gmc", "snf", "coreg_spectral", "bmvc", "opmc"]
)
def test_a_wide_sparse_view_is_not_made_dense_beside_a_narrow_dense_one(name):
    rng = np.random.default_rng(0)
    words = sparse.random_array((1000, 50_000), density=2e-4, rng=rng, format="csr", dtype=np.float32)
    task = Task.of([words, rng.normal(size=(1000, 5))], 2)
    narrow = {"rank": 3} if name == "mcca" else {"epochs": 2} if name == "gmc" else {}
    fitted = method(name).model_copy(update=narrow)

    tracemalloc.start()
    try:
        fitted.run(task, Context())
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert peak < 4 * 1000 * 50_000 / 4
