import numpy as np
import pytest
import torch

from methods.base import Context, Task
from methods.mflvc import Mflvc, Network, add_matching_gradient, renamed
from methods.parts.training import INFERENCE_ROWS, DeviceViews


def test_clusters_are_renamed_one_to_one_for_the_most_agreement():
    # Clusters 0 and 1 both meet name 2 most often; the best naming gives it to cluster 1.
    clusters, reference = np.array([0, 0, 0, 1, 1, 1, 2]), np.array([2, 2, 1, 2, 2, 2, 0])

    assert renamed(clusters, reference, 3).tolist() == [1, 1, 1, 2, 2, 2, 0]


def test_the_gradient_summed_over_chunks_is_that_of_the_full_batch_with_a_second_softmax():
    torch.manual_seed(0)
    n_rows = INFERENCE_ROWS + 100
    views, targets = [torch.rand(n_rows, 3), torch.rand(n_rows, 4)], torch.randint(3, (2, n_rows))
    network = Network([3, 4], hidden=[8], code=4, n_clusters=3)
    logs = network.probabilities(views).log_softmax(dim=2)
    whole = -sum(logs[view, range(n_rows), targets[view]].mean() for view in range(2))
    (expected,) = torch.autograd.grad(whole, network.cluster_head.weight)

    data = DeviceViews(Task.of([view.numpy() for view in views], 3).views, Context())
    assert add_matching_gradient(network, data, targets, Context()).item() == pytest.approx(whole.item())
    torch.testing.assert_close(network.cluster_head.weight.grad, expected, rtol=1e-3, atol=1e-7)


def test_the_readout_enters_a_runs_identity_only_when_it_is_not_the_authors():
    assert "readout" not in Mflvc().model_dump()
    assert Mflvc(readout="kmeans").model_dump()["readout"] == "kmeans"
