from itertools import combinations, permutations

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import entropy
from sklearn.metrics import mutual_info_score

from methods.base import Context, Declined, Task
from methods.hsacc import Hsacc, Network, discrepancy
from methods.parts.soft_codes import information_loss
from tests.plain.soft_codes import codes_and_errors, information, prediction_error


def plain_mmds(codes):
    weights = softmax([-np.sum((code.mean(axis=0) - codes.mean(axis=(0, 1))) ** 2) for code in codes])
    fused = np.tensordot(weights, codes, 1)

    def kernel(left, right):
        squares = cdist(left, right, "sqeuclidean")
        return sum(np.exp(-squares / (32768 * scale)).mean() for scale in (1e3, 1e2, 10, 1, 0.1, 0.01))

    return [kernel(code, code) + kernel(fused, fused) - 2 * kernel(code, fused) for code in codes]


def test_the_information_loss_rewards_mutual_information_and_nine_times_each_entropy():
    # The table of counts is symmetric, so averaging it with its transpose changes nothing.
    first, second = [0, 0, 0, 1, 1, 2, 2, 2], [0, 0, 1, 0, 1, 2, 2, 2]
    expected = -mutual_info_score(first, second) - 18 * entropy([3, 2, 3])

    assert information_loss(torch.eye(3)[first], torch.eye(3)[second]).item() == pytest.approx(expected)


def test_the_discrepancy_in_float32_is_the_plain_mmd_in_float64():
    codes = softmax(
        np.random.default_rng(0).normal(size=(3, 20, 4)) + np.diag([0, 2, 5, 0])[:3, None], axis=2
    )
    expected = sum(plain_mmds(codes))

    assert discrepancy(torch.tensor(codes).float()).item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("n_views", [2, 3])
@pytest.mark.parametrize("predict", [False, True])
def test_the_predictors_learn_only_after_the_warmup(n_views, predict):
    torch.manual_seed(0)
    network = Network([3] * n_views, hidden=[8], code=4)
    network.loss(list(torch.rand(n_views, 6, 3)), predict).backward()

    for name, weights in network.named_parameters():
        assert (weights.grad is not None) == (predict or "predictors" not in name), name


@pytest.mark.parametrize("predict", [False, True])
@pytest.mark.parametrize("n_views", [2, 4])
def test_the_loss_is_that_of_the_equations(n_views, predict, monkeypatch):
    # The MMD is too small a part of the loss to be seen in float32.
    monkeypatch.setattr(torch.Tensor, "float", torch.Tensor.double)
    torch.manual_seed(0)
    views = [torch.rand(9, 3 + view).double() for view in range(n_views)]
    network = Network([3 + view for view in range(n_views)], hidden=[8], code=4).double()
    z, errors = codes_and_errors(network, [view.numpy() for view in views])
    shared = np.mean([information(*pair) for pair in combinations(z, 2)])
    mmds = plain_mmds(np.array(z))
    misses = [predict * prediction_error(network, z, *route) for route in permutations(range(n_views), 2)]
    if n_views == 2:
        expected = 0.1 * sum(errors) - 10 * shared + sum(mmds) + 0.1 * sum(misses)
    else:
        expected = 0.1 * np.mean(errors) - 10 * shared + 5 * np.mean(mmds) + 0.1 * np.mean(misses)

    assert network.loss(views, predict).item() == pytest.approx(expected, abs=1e-8)


def test_a_model_stored_without_predictors_assigns_whole_rows_and_declines_others():
    task = Task.of(list(np.random.default_rng(0).random((2, 30, 4))), 3)
    method = Hsacc.at_effort("quick")
    result = method.run(task, Context())
    model = {name: array for name, array in result.model.items() if "predictors" not in name}

    np.testing.assert_array_equal(method.assign(model, task, Context()), result.labels)
    with pytest.raises(Declined, match="fit it again"):
        method.assign(model, Task(task.views, 3, present=~np.eye(30, 2, dtype=bool)), Context())
