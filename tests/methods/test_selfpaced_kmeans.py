import numpy as np

from methods.parts.centres import move_centres
from methods.selfpaced_kmeans import assign_rows, pace_weights, view_weights


def test_each_cluster_paces_its_own_rows():
    losses = np.array([1.0, 2, 3, 4, 5, 10, 20, 30, 40, 50])
    labels = np.repeat([0, 1], 5)

    np.testing.assert_allclose(pace_weights(losses, labels, 0.5), [1, 1, 1, 0.5, 0] * 2, atol=1e-3)
    np.testing.assert_allclose(pace_weights(losses, labels, 1), 1)


def test_a_view_with_four_times_the_loss_gets_half_the_weight():
    np.testing.assert_allclose(view_weights(np.array([1.0, 4.0])), [2 / 3, 1 / 3])


def test_a_centre_goes_to_the_median_and_an_empty_one_stays():
    points, centres = np.array([[0.0], [1], [2], [3], [100]]), np.array([[21.2], [-7.0]])

    for _ in range(30):
        pull = 1 / np.maximum(np.abs(points - centres[0]).ravel(), 1e-9)
        centres = move_centres(points, centres, np.zeros(5, int), pull)

    np.testing.assert_allclose(centres, [[2], [-7]], atol=1e-4)


def test_a_row_follows_the_weighted_sum_of_unsquared_distances():
    # Distances are (0, 5) to one cluster and (3, 3) to the other, which squares would prefer.
    views, centres = [np.zeros((1, 1))] * 2, [np.array([[0.0], [3]]), np.array([[5.0], [3]])]

    assert assign_rows(views, centres, np.array([0.5, 0.5]))[0] == [0]
    assert assign_rows(views, centres, np.array([0.1, 0.9]))[0] == [1]
