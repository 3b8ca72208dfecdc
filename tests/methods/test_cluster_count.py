import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs

from methods.base import Task
from methods.cluster_count import estimate_clusters, modularity, silhouette
from methods.concord.partitions import linkage
from methods.estimator import MultiviewClustering


def blobs(sizes, n_views=2, width=6):
    points, _ = make_blobs(list(sizes), n_features=n_views * width, random_state=0)
    return np.hsplit(points, n_views)


def estimate(arrays, present=None):
    return estimate_clusters(Task.of(arrays, 1).views, present)


@pytest.mark.parametrize("sizes", [[60] * 2, [15] * 3, [200, 60, 25, 15], [40] * 7, [15] * 27])
def test_separate_groups_are_counted(sizes):
    assert estimate(blobs(sizes))[0][0] == len(sizes)


def test_groups_in_a_single_plane_are_counted():
    points, _ = make_blobs(600, centers=[[0, 0], [12, 0], [0, 12], [12, 12]], random_state=0)

    assert estimate([points])[0][0] == 4


@pytest.mark.parametrize("width", [1, 2])
def test_groups_along_a_line_are_counted(width):
    points, _ = make_blobs(400, centers=np.outer([0, 12, 24, 36], np.ones(width)), random_state=0)

    assert estimate([points])[0][0] == 4


@pytest.mark.parametrize(("factors", "width"), [(2, 2), (1, 5), (3, 20), (200, 200)])
def test_one_gaussian_cloud_is_one_cluster_however_its_views_are_correlated(factors, width):
    rng = np.random.default_rng(0)
    common = rng.normal(size=(400, factors))
    views = [common @ rng.normal(size=(factors, width)) + rng.normal(size=(400, width)) for _ in range(2)]
    counts = [k for k, _ in estimate(views)]

    assert counts[0] == 1 and min(counts[1:]) > 1


def test_runners_up_follow_in_order_of_their_scores():
    counts, scores = zip(*estimate(blobs([40] * 5)))

    assert len(set(counts)) == 5
    assert list(scores) == sorted(scores, reverse=True)


def test_rows_that_lack_a_view_make_no_group_of_their_own():
    views = blobs([60] * 4)
    present = np.ones((240, 2), bool)
    present[:60, 0] = present[60:120, 1] = False

    assert estimate([view * held[:, None] for view, held in zip(views, present.T)], present)[0][0] == 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [np.eye(1), np.eye(2), np.eye(3), np.ones((30, 3))])
def test_degenerate_data_gets_the_fewest_clusters(rows):
    assert estimate([rows])[0][0] == min(len(rows), 2)


def test_the_silhouette_matches_a_hand_calculation():
    # The centres are at 1 and 11, so every row is 1 from its own and 9 or 11 from the other.
    points = np.array([[0.0], [2], [10], [12]])

    assert silhouette(points, np.array([0, 0, 3, 3])) == pytest.approx((10 / 11 + 8 / 9) / 2)


def test_modularity_matches_a_hand_calculation():
    # Two triangles and a bridge: 6 of 7 edges lie within, and each side has half of the degrees.
    graph = np.kron(np.eye(2), 1 - np.eye(3))
    graph[2, 3] = graph[3, 2] = 1

    assert modularity(linkage(sparse.csr_array(graph), np.repeat([0, 1], 3), 2)) == pytest.approx(
        6 / 7 - 1 / 2
    )


@pytest.mark.parametrize("method", ["concord", "kmeans_concat"])
def test_the_estimator_finds_the_count_itself(method):
    model = MultiviewClustering(method, "auto", random_state=0).fit(blobs([30] * 5))

    assert model.n_clusters_ == 5
    assert np.bincount(model.labels_).tolist() == [30] * 5
