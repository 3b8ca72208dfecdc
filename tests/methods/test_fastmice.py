"""FastMICE's graph, cut and k-means, against their definitions."""

import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import eigh
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from methods.base import Context, Task
from methods.fastmice import FastMICE, anchor_links, lloyd, transfer_cut


def test_a_row_is_linked_to_its_nearest_anchors_by_a_gaussian_as_wide_as_the_mean_distance():
    # The distances are (1, 3) and (1, 3), whose mean is 2.
    links = anchor_links(np.array([[1.0], [7]]), np.array([[0.0], [4], [8]]), 2, cosine=False)

    near, far = np.exp(-1 / 8), np.exp(-9 / 8)
    np.testing.assert_allclose(links.toarray(), normalize([[near, far, 0], [0, far, near]]))


def test_cosine_links_ignore_empty_anchors_and_give_an_empty_row_no_weight():
    points = np.array([[0.3, 0.4, 0.75**0.5], [0, 0, 0]])

    links = anchor_links(points, np.array([[0.0, 0, 0], [1, 0, 0], [0, 1, 0]]), 2, cosine=True)

    np.testing.assert_allclose(links.toarray(), [[0.6, 0.8], [0, 0]], atol=1e-12)


def test_the_transfer_cut_is_the_normalised_cut_of_the_whole_bipartite_graph():
    links = np.random.default_rng(0).random((30, 8)) ** 4
    whole = np.block([[np.zeros((30, 30)), links], [links.T, np.zeros((8, 8))]])
    values, vectors = eigh(whole, np.diag(whole.sum(axis=1)), subset_by_index=[35, 37])
    # The authors leave out the division by the eigenvalue.
    expected = normalize(vectors[:30] * values)

    found = transfer_cut(sparse.csr_array(np.c_[links, np.zeros(30)]), 3)

    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-9)


def test_its_kmeans_takes_scikit_learns_steps():
    points = np.random.default_rng(1).normal(size=(200, 3))
    start = points[np.random.default_rng(0).permutation(200)[:6]]

    centres = lloyd(points, 6, 5, False, np.random.default_rng(0))[1]

    np.testing.assert_allclose(centres, KMeans(6, init=start, max_iter=5, tol=0).fit(points).cluster_centers_)


@pytest.mark.parametrize(("width", "distance"), [(400, "cosine"), (40, "euclidean")])
def test_word_counts_get_the_cosine(width, distance):
    task = Task.of([np.random.default_rng(0).poisson(0.1, (60, width))], 3)
    found = [FastMICE(members=3, distance=each).run(task, Context()) for each in ("auto", distance)]

    np.testing.assert_array_equal(found[0].embedding, found[1].embedding)
