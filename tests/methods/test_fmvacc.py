import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import orthogonal_procrustes

from methods.base import Context, Task, View
from methods.fmvacc import FMVACC, fit_anchors, match_anchors, standardised


@pytest.mark.parametrize("feature_weight", [1, 1e4])
def test_matching_undoes_a_shuffle_of_the_anchors(feature_weight):
    rng = np.random.default_rng(0)
    reference = rng.dirichlet(np.full(6, 0.05), 60)
    shuffled = reference[:, [2, 0, 5, 1, 3, 4]]

    np.testing.assert_allclose(shuffled @ match_anchors(reference, shuffled, feature_weight).T, reference)


def test_structure_alone_matches_the_heaviest_anchors_of_graphs_whose_rows_are_unrelated():
    reference = np.eye(2)[[0] * 8 + [1] * 2]
    other = np.eye(2)[[0] * 2 + [1] * 8]

    np.testing.assert_array_equal(match_anchors(reference, other, 0), [[0, 1], [1, 0]])


@pytest.mark.parametrize("width", [4, 2])
def test_anchors_are_procrustes_for_the_view_padded_with_zeros(width):
    rng = np.random.default_rng(0)
    graph, view = rng.dirichlet(np.ones(4), 30), rng.normal(size=(30, width))
    rotation, _ = orthogonal_procrustes(graph, np.pad(view, [(0, 0), (0, 4 - width)]))

    np.testing.assert_allclose(fit_anchors(view.T @ graph).T, rotation[:, :width])


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_sparse_and_dense_views_are_standardised_alike(store):
    rows = np.random.default_rng(0).poisson(0.7, (40, 5)).astype(float)
    expected = (rows - rows.mean(axis=0)) / rows.std(axis=0)

    data, squared = standardised(View.of(store(rows)))

    np.testing.assert_allclose(data @ np.eye(5), expected, atol=1e-5)
    np.testing.assert_allclose(data.T @ np.eye(40), expected.T, atol=1e-5)
    assert squared == pytest.approx(40 * 5)


@pytest.mark.parametrize("width", [12, 3])
def test_the_loss_never_rises(width):
    context = Context()
    FMVACC(beta=1).run(Task.of(np.random.default_rng(0).normal(size=(2, 60, width)), 3), context)

    losses = np.array(context.curves["graph1/loss"])[:, 1]
    assert losses[-1] < losses[0] and np.diff(losses).max() < 1e-3
