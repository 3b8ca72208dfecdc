"""`--batch` and LSI: views that become coordinates."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.preprocessing import normalize

import bench
from bench.data.prepare import with_absent
from tests.data.samples import frame, new_rows, refusal

RANDOM = np.random.default_rng(0)
MEANS = 10 * np.eye(6)[:3]
SHIFTS = dict(zip("abc", RANDOM.normal(0, 8, (3, 6))))


def cohort(**sizes):
    """For each batch, the rows that it has of each of three groups."""
    groups = np.concatenate([np.repeat([0, 1, 2], own) for own in sizes.values()])
    batches = np.repeat(list(sizes), list(map(sum, sizes.values())))
    clean = MEANS[groups] + np.random.default_rng(1).normal(size=(len(groups), 6))
    return frame(clean + [SHIFTS[name] for name in batches], "x").assign(run=batches), clean


def corrected(table, **options):
    return bench.load(table, batch="run", scaling="none", **options)


def distortion(found, clean):
    """The root mean square of each row's error, in units of the noise, once the means coincide."""
    return (np.asarray(found) - clean).std(axis=0).mean()


@pytest.mark.parametrize("other", [(60, 60, 60), (120, 40, 20), (90, 90, 0)])
def test_batches_line_up_even_if_they_hold_other_mixes(other):
    table, clean = cohort(a=(60, 60, 60), b=other)
    assert distortion(table.iloc[:, :6], clean) > 3
    assert distortion(corrected(table).train.views[0], clean) < 0.4


def test_new_rows_of_a_known_batch_get_its_correction_one_by_one():
    table, _ = cohort(a=(30, 30, 30), b=(40, 30, 20))
    data, rows = corrected(table), [3, 170]
    new = new_rows(table.iloc[rows].assign(run=["A", "b "]), data)
    np.testing.assert_allclose(new.views[0], data.train.views[0][np.array(rows)], atol=1e-5)


@pytest.mark.parametrize("named", [True, False])
def test_a_new_batch_is_moved_onto_the_fitted_rows(named):
    table, clean = cohort(a=(60, 60, 60), b=(60, 60, 60), c=(60, 30, 10))
    data = corrected(table[:360])
    new = new_rows(table[360:] if named else table[360:].drop(columns="run"), data)
    assert distortion(np.vstack([data.train.views[0], new.views[0]]), clean) < 0.4


def test_the_batches_are_part_of_the_identity_and_only_when_corrected():
    table, _ = cohort(a=(9, 9, 9), b=(9, 9, 9))
    plain = bench.load(table.drop(columns="run")).digest
    assert bench.load(table, annotations="run").digest == plain
    assert len({plain, corrected(table).digest, corrected(table.assign(run=list("ab") * 27)).digest}) == 3


def test_hidden_values_move_no_correction():
    table, clean = cohort(a=(20, 20, 20), b=(20, 20, 20))
    has, wide = np.arange(120) % 4 > 0, np.tile(clean, 20)
    first, second = (
        with_absent(
            corrected({"table": table, "wide": np.where(has[:, None], wide, hidden)}),
            [np.column_stack([np.ones(120, bool), has])],
        ).train.views[1]
        for hidden in (1, 99)
    )
    np.testing.assert_array_equal(first, second)
    assert not first[~has].any() and not first.measured[~has].any()


def test_a_view_of_zeros_throughout_a_batch_is_absent_there():
    table, clean = cohort(a=(9, 9, 9), b=(9, 9, 9))
    data = corrected({"table": table, "panel": clean * (table.run == "a").to_numpy()[:, None]})
    assert data.train.present.tolist() == [[True, name == "a"] for name in table.run]


@pytest.mark.slow
def test_a_sparse_view_too_large_to_be_dense_is_corrected():
    counts = sparse.random_array((5000, 200_000), density=1e-5, rng=0)
    runs = pd.DataFrame({"run": np.arange(5000) % 2})
    (view,) = bench.load({"counts": counts, "metadata": runs}, batch="run").train.views
    assert view.shape == (5000, 50) and view.measured.is_sparse


def test_a_column_of_measurements_is_no_batch_and_a_tiny_batch_is_left_as_it_is():
    table, _ = cohort(a=(9, 9, 9), b=(9, 9, 9), c=(1, 1, 0))
    assert "column of categories" in refusal(table, batch="x0", annotations="run")
    data = corrected(table)
    np.testing.assert_allclose(data.train.views[0][54:], table.iloc[54:, :6], rtol=1e-6)
    assert any("not corrected" in warning for warning in data.warnings)


@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_lsi_is_the_svd_of_tf_idf_without_its_first_component(store):
    depth = np.exp(np.random.default_rng(2).normal(-2, 0.7, (40, 1)))
    peaks = np.random.default_rng(3).random((40, 300)) < depth
    left, lengths, _ = np.linalg.svd(normalize(peaks * np.log(1 + 40 / (1 + peaks.sum(axis=0)))), False)

    data = bench.load(store(peaks), scaling="lsi")

    assert abs(np.corrcoef(left[:, 0], np.log(peaks.sum(axis=1)))[0, 1]) > 0.9
    np.testing.assert_allclose(pdist(data.train.views[0]), pdist((left * lengths)[:, 1:]), atol=1e-4)
    np.testing.assert_allclose(new_rows(peaks[:2], data).views[0], data.train.views[0][:2], atol=1e-5)
    assert data.digest == bench.load(store(peaks)).digest
