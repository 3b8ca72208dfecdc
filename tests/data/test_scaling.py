import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import minmax_scale, normalize, scale

import bench
from bench.data.prepare import with_absent
from tests.data.samples import A, N, refusal

WORD_COUNTS = np.random.default_rng(0).poisson(0.05, (N, 300))


def scaled(values, **options):
    return np.asarray(bench.load(values, **options).train.views[0])


@pytest.mark.parametrize(
    ("rule", "reference"),
    [("standard", scale), ("minmax", minmax_scale), ("unit_rows", normalize), ("none", np.array)],
)
def test_each_rule_agrees_with_scikit_learn(rule, reference):
    np.testing.assert_allclose(scaled(A, scaling=rule), reference(A), atol=1e-5)


@pytest.mark.parametrize(
    ("values", "rule"), [(A, "standard"), (WORD_COUNTS, "unit_rows"), (WORD_COUNTS[:, :20], "standard")]
)
def test_the_automatic_rule_looks_at_values_and_not_at_storage(values, rule):
    assert bench.load(values).view_facts[0].scaling == rule
    np.testing.assert_allclose(scaled(sparse.csr_array(values)), scaled(values), atol=1e-6)


def test_a_sparse_view_too_large_to_be_dense_loads():
    matrix = sparse.random_array((5000, 10**6), density=1e-6, rng=0)
    assert bench.load(matrix).train.views[0].is_sparse


@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_huge_and_tiny_scales_constant_columns_and_repeated_rows_are_ordinary(factor):
    values = np.hstack([A, np.ones((N, 1))])[[0, *range(N)]]
    np.testing.assert_allclose(scaled(values * factor), scale(values), atol=1e-5)


def test_values_that_would_overflow_unscaled_are_refused():
    assert "--scaling standard" in refusal(A * 1e30, scaling="none")


def test_test_rows_are_scaled_by_the_training_rows(tmp_path):
    np.savez(tmp_path / "set.npz", X_train=A, X_test=A[:9] + 5)
    expected = (A[:9] + 5 - A.mean(axis=0)) / A.std(axis=0)
    np.testing.assert_allclose(
        np.asarray(bench.load(tmp_path / "set.npz").test.views[0]), expected, atol=1e-5
    )


@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
@pytest.mark.parametrize(("rule", "reference"), [("standard", scale), ("unit_rows", normalize)])
def test_hidden_rows_are_erased_before_scaling_and_read_as_zeros(store, rule, reference):
    has = np.arange(N) % 3 > 0
    data = bench.load([store(np.where(has[:, None], A, 9999)), A], scaling=rule)
    view = with_absent(data, [np.column_stack([has, np.ones(N, bool)])]).train.views[0]

    np.testing.assert_allclose(np.asarray(view)[has], reference(A[has]), atol=1e-5)
    assert not np.asarray(view.take(np.flatnonzero(~has))).any()
    assert view.stored.max() == A[has].max()
