import numpy as np
import pytest
import torch

from methods.dcp import Network
from tests.plain.soft_codes import codes_and_errors, information, prediction_error


@pytest.mark.parametrize("predict", [False, True])
@pytest.mark.parametrize("n_views", [2, 4])
def test_the_loss_is_that_of_the_equations(n_views, predict):
    torch.manual_seed(0)
    views = [torch.rand(9, 3 + view) for view in range(n_views)]
    network = Network([3 + view for view in range(n_views)], hidden=[8], code=4)
    z, errors = codes_and_errors(network, [view.numpy() for view in views])
    both_ways = [
        prediction_error(network, z, 0, view) + prediction_error(network, z, view, 0)
        for view in range(1, n_views)
    ]
    if n_views == 2:
        contrast, reconstruction = -information(z[0], z[1]), sum(errors)
    else:
        contrast = -np.mean([weight * information(z[0], code) for weight, code in zip([1, 0.1, 0.1], z[1:])])
        reconstruction = sum(errors) / 2
    expected = contrast + 0.1 * reconstruction + 0.1 * predict * np.mean(both_ways)

    assert network.loss(views, predict).item() == pytest.approx(expected, abs=5e-5)
