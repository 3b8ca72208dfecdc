"""RMSL avoids inverses, SVDs and n x n products; these tests put them back."""

import numpy as np
import pytest
import torch
from scipy import sparse
from torch.linalg import inv, matrix_norm
from torch.nn.functional import normalize

from methods.base import Context, Task, View
from methods.rmsl import RMSL, Branch, unit_row_space
from methods.rmsl.low_rank import cap_singular_values, low_rank_representation, row_space

N = 24


def threshold(matrix, amount):
    left, values, right = torch.linalg.svd(matrix, full_matrices=False)
    return left * (values - amount).clamp(min=0) @ right


def samples(width, seed=0):
    return normalize(torch.tensor(np.random.default_rng(seed).normal(size=(width, N))), dim=0)


@pytest.mark.parametrize("cap", [1e-3, 1.5, 100])
def test_capping_is_what_singular_value_thresholding_takes_away(cap):
    matrix = samples(10)

    torch.testing.assert_close(matrix - cap_singular_values(matrix, cap), threshold(matrix, cap))


@pytest.mark.parametrize("width", [6, 40])
def test_the_start_solves_low_rank_representation(width):
    x, eye = samples(width), torch.eye(N)
    z, q, e, p = 0 * eye.double(), 0 * eye.double(), 0 * x, 0 * x
    for mu in 1e-5 * 1.1 ** np.arange(200):
        j = threshold(z + q / mu, 1 / mu)
        z = inv(x.T @ x + eye) @ (x.T @ (x - e) + j + (x.T @ p - q) / mu)
        e = x - x @ z + p / mu
        e = e * (1 - 1 / mu / e.norm(dim=0)).clamp(min=0)
        p, q = p + mu * (x - x @ z - e), q + mu * (z - j)

    def objective(z):
        return float(matrix_norm(z, "nuc") + (x - x @ z).norm(dim=0).sum())

    assert objective(low_rank_representation(*row_space(x), 100)) == pytest.approx(objective(z), rel=1e-3)


def plain_rounds(method, xs):
    """The updates as written, in float64 and with gradients from autograd, from the same random start."""
    branches = [Branch(View.of(x.T.numpy()), method, "cpu") for x in xs]
    h = (torch.rand(method.latent_dim, N) / 10).double()
    zs, firsts = [each.z.double() for each in branches], [each.first.double() for each in branches]
    rs = [each.constraint.copy.double() for each in branches]
    eye = torch.eye(N).double()
    c, j, y, ys, seconds = 0 * eye, 0 * eye, 0 * eye, [0 * eye, 0 * eye], [None, None]
    alpha, beta, gamma = method.alpha, method.beta, method.gamma

    def error(v, first, h):
        return (zs[v] - seconds[v] @ torch.tanh(first @ h)).norm()

    def network_loss(first, v, h):
        return (alpha * error(v, first, h) ** 2 + gamma * first.norm() ** 2) / 2

    def latent_loss(h, c):
        return (alpha * sum(error(v, firsts[v], h) ** 2 for v in (0, 1)) + (h - h @ c).norm() ** 2) / 2

    def watched(h, c):
        return sum(alpha * error(v, firsts[v], h) + (h - h @ c).norm() for v in (0, 1))

    for mu in method.first_penalty * 1.5 ** np.arange(method.epochs):
        for v in (0, 1):
            for _ in range(method.steps):
                m = torch.tanh(firsts[v] @ h)
                seconds[v] = zs[v] @ m.T @ inv(m @ m.T + (gamma / alpha + 1e-6) * torch.eye(len(m)))
                firsts[v] = firsts[v] - method.lr * torch.func.grad(network_loss)(firsts[v], v, h)
        for _ in range(method.steps):
            before, h = h, h - method.latent_lr * torch.func.grad(latent_loss)(h, c)
            if watched(h, c) > watched(before, c):
                break
        for v, x in enumerate(xs):
            predicted = seconds[v] @ torch.tanh(firsts[v] @ h)
            z = inv(x.T @ x + (mu + alpha) * eye) @ (x.T @ x + alpha * predicted + mu * rs[v] - ys[v])
            zs[v] = normalize(z.abs() + z.abs().T, dim=0)
            rs[v] = threshold(zs[v] + ys[v] / mu, beta / mu)
            ys[v] = ys[v] + mu * (zs[v] - rs[v])
        c = inv(h.T @ h + mu * eye) @ (h.T @ h + mu * j - y)
        j = threshold(c + y / mu, beta / mu)
        y = y + mu * (c - j)
    return c


@pytest.mark.parametrize("first_penalty", [1e-5, 0.5])
def test_the_rounds_are_those_of_the_plain_updates(first_penalty):
    method = RMSL(epochs=5, steps=3, latent_dim=6, hidden_dim=8, lr=0.1, first_penalty=first_penalty)
    xs = [samples(6), samples(40, seed=1)]

    torch.manual_seed(0)
    found = method._common_representation(Task.of([x.T.numpy() for x in xs], 2), Context())
    torch.manual_seed(0)

    torch.testing.assert_close(found.double(), plain_rounds(method, xs), atol=1e-4, rtol=1e-3)


def test_a_views_gap_is_the_largest_row_sum_of_its_distance_from_its_low_rank_copy():
    torch.manual_seed(0)
    branch, latent = Branch(View.of(samples(6).T.numpy()), RMSL(latent_dim=6), "cpu"), torch.rand(6, N)
    branch.train_network(latent)

    gap = branch.represent(latent, mu=2)

    assert gap == pytest.approx(
        float(matrix_norm(branch.z - threshold(branch.z, 0.7 / 2), torch.inf)), rel=1e-3
    )


def test_a_wide_sparse_view_has_its_row_space_found_without_being_made_dense(monkeypatch):
    rows = sparse.random_array((N, 500), density=0.1, rng=0, format="csr")
    monkeypatch.delattr(View, "__getitem__")

    basis, squares = unit_row_space(View.of(rows), "cpu")

    unit = normalize(torch.tensor(rows.toarray()).float())
    torch.testing.assert_close(basis * squares @ basis.T, unit @ unit.T)


def test_a_row_limit_bounds_the_memory():
    small, large = (Task.of([np.zeros((rows, 1))], 2) for rows in (100, 1000))

    assert RMSL().memory_needed(large) == 100 * RMSL().memory_needed(small)
    assert RMSL(max_rows=100).memory_needed(large) == RMSL().memory_needed(small)
