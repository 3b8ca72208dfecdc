"""Self-representation under a nuclear norm. Samples are columns here, as in the literature."""

import torch
from torch import Tensor

PENALTY_GROWTH = 1.2
TOLERANCE = 1e-4


def cap_singular_values(matrix: Tensor, cap: float) -> Tensor:
    """`matrix` with no singular value above `cap`: what singular value thresholding takes away.

    The eigenvectors of the Gram matrix cost a third of an SVD. The matrix must not be taller than wide.
    """
    if torch.linalg.matrix_norm(matrix) <= cap:
        return matrix
    vectors = torch.linalg.eigh(matrix @ matrix.T).eigenvectors
    rotated = vectors.T @ matrix
    # These lengths are the singular values, and more exact than the roots of small eigenvalues.
    return vectors @ (rotated * (cap / rotated.norm(dim=1, keepdim=True)).clamp(max=1))


def row_space(samples: Tensor) -> tuple[Tensor, Tensor]:
    """Q (n x r, orthonormal) and s (r, positive) with X'X = Q diag(s) Q'."""
    exact = samples.double()
    if samples.shape[0] < samples.shape[1]:
        vectors, squares = positive_eigenpairs(exact @ exact.T)
        basis = exact.T @ (vectors / squares.sqrt())
    else:
        basis, squares = positive_eigenpairs(exact.T @ exact)
    return basis.to(samples.dtype), squares.to(samples.dtype)


def positive_eigenpairs(gram: Tensor) -> tuple[Tensor, Tensor]:
    squares, vectors = torch.linalg.eigh(gram)
    kept = squares > 1e-12 * squares[-1]
    return vectors[:, kept], squares[kept]


def ridge_representation(basis: Tensor, squares: Tensor, prior: Tensor, weight: float) -> Tensor:
    """The Z with the least |X - XZ|^2 + weight |Z - prior|^2, given X's `row_space`. Nothing is inverted."""
    return torch.addmm(prior, basis * (squares / (squares + weight)), basis.T - basis.T @ prior)


def low_rank_representation(basis: Tensor, squares: Tensor, steps: int) -> Tensor:
    """The Z with the least |Z|_* + |X - XZ|_2,1 (Liu, Lin and Yu, 2010), given X's `row_space`.

    Z lies in that space, so the augmented Lagrangian works on r x n coordinates and not on n x n.
    """
    singular = squares.sqrt()[:, None]
    data = singular * basis.T
    z, error, data_dual, rank_dual = (torch.zeros_like(data) for _ in range(4))
    mu = 0.1
    for _ in range(steps if len(squares) else 0):
        shifted = z + rank_dual / mu
        low_rank = shifted - cap_singular_values(shifted, 1 / mu)
        z = (singular * (data - error + data_dual / mu) + low_rank - rank_dual / mu) / (singular**2 + 1)
        unexplained = data - singular * z
        error = unexplained + data_dual / mu
        error *= (1 - 1 / (mu * error.norm(dim=0))).clamp(min=0)
        data_gap, rank_gap = unexplained - error, z - low_rank
        if max(data_gap.norm(dim=0).max(), rank_gap.norm(dim=0).max()) < TOLERANCE:
            break
        data_dual += mu * data_gap
        rank_dual += mu * rank_gap
        mu *= PENALTY_GROWTH
    return basis @ z
