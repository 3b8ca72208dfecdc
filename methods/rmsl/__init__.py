"""RMSL: reciprocal multi-layer subspace learning. Samples are columns here, as in the paper."""

from collections.abc import Callable

import numpy as np
import torch
from pydantic import Field
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import minmax_scale, normalize
from torch import Tensor
from torch.nn import functional

from methods.base import Clustering, Context, Info, Method, Task, View
from methods.parts.centres import kmeans
from methods.parts.eigenvectors import normalise_in_place, top_eigenvectors
from methods.parts.joining import balanced, side_by_side
from methods.parts.snapshots import rough_kmeans
from methods.rmsl.low_rank import (
    cap_singular_values,
    low_rank_representation,
    positive_eigenpairs,
    ridge_representation,
    row_space,
)
from methods.view import row_chunks

PENALTY_GROWTH = 1.5
LAST_PENALTY = 1e6
TOLERANCE = 1e-2
NEIGHBOURS = 5
RESTARTS = 20
BINS = 16


class RMSL(Method):
    """One latent code predicts every view's self-representation; its own self-representation is clustered."""

    info = Info(
        name="rmsl",
        source="Li, Zhang, Fu, Peng, Zhou and Hu, ICCV 2019",
        revision=2,
        cost="cubic",
        departures=(
            "The authors' settings for BBCSport serve all data; they change them for each data set.",
            "It stops when the constraints hold to 1e-2 in every view, not to 1e-5 in the first.",
            "The low-rank start solves the same convex problem with a faster growing penalty.",
            "A view of one column, which unit length would reduce to its sign, is spread over 16 soft bins.",
            "The short schedule fits 300 random rows; each other row takes its nearest ones' embedding.",
        ),
    )
    quick = {
        "max_rows": 300,
        "first_penalty": 0.3,
        "epochs": 10,
        "steps": 8,
        "start_steps": 10,
        "lr": 0.1,
        "latent_lr": 0.1,
        "latent_dim": 64,
        "hidden_dim": 64,
    }
    search_space = {"alpha": [0.2, 0.4, 0.6], "beta": [0.1, 0.7], "lr": [0.01, 0.1]}

    alpha: float = Field(default=0.4, gt=0, description="The weight of the networks' prediction error.")
    beta: float = Field(default=0.7, gt=0, description="The weight of the nuclear norms.")
    gamma: float = Field(default=0.1, gt=0, description="The networks' weight decay.")
    lr: float = Field(default=0.01, gt=0, description="The step size of the networks' first layers.")
    latent_lr: float = Field(default=0.01, gt=0, description="The step size of the latent code.")
    latent_dim: int = Field(default=200, ge=1, description="The width of the latent code.")
    hidden_dim: int = Field(default=200, ge=1, description="The width of the networks' hidden layers.")
    epochs: int = Field(default=100, ge=1, description="The most rounds of the augmented Lagrangian.")
    steps: int = Field(default=31, ge=1, description="Gradient steps a round, of networks and of the code.")
    start_steps: int = Field(default=100, ge=1, description="The most steps of the low-rank start.")
    first_penalty: float = Field(
        default=1e-5, gt=0, description="The augmented Lagrangian's first mu, which grows by half each round."
    )
    max_rows: int | None = Field(
        default=None,
        ge=2,
        examples=[30],
        description="Fit this many random rows (5 a cluster or more); the rest follow their neighbours.",
    )

    def memory_needed(self, task: Task) -> int:
        return 4 * (3 * len(task.views) + 8) * self._fitted_rows(task) ** 2

    def _fitted_rows(self, task: Task) -> int:
        return min(task.n_samples, max(self.max_rows or task.n_samples, 5 * task.n_clusters))

    def fit(self, task: Task, context: Context) -> Clustering:
        rows = np.sort(context.rng.permutation(task.n_samples)[: self._fitted_rows(task)])

        def embed(common: Tensor) -> np.ndarray:
            graph = normalise_in_place((common.abs() + common.abs().T).cpu().numpy())
            start = context.rng.standard_normal((len(rows), task.n_clusters))
            embedding = normalize(top_eigenvectors(graph, start))
            return _extend(embedding, rows, task) if len(rows) < task.n_samples else embedding

        def labels(common: Tensor) -> np.ndarray:
            return rough_kmeans(embed(common), task.n_clusters, context.seed)

        embedding = embed(self._common_representation(task.take(rows), context, labels))
        return Clustering(kmeans(embedding, task.n_clusters, context.seed, RESTARTS)[0], embedding=embedding)

    def _common_representation(
        self, task: Task, context: Context, labels: Callable[[Tensor], np.ndarray] | None = None
    ) -> Tensor:
        """C (n x n), with which the latent code H represents itself: H is close to HC."""
        starts = context.epochs(len(task.views), "start")
        branches = [Branch(task.views[position], self, context.device) for position in starts]
        latent = torch.rand(self.latent_dim, task.n_samples, device=context.device) / 10
        common = torch.zeros(task.n_samples, task.n_samples, device=context.device)
        constraint = NuclearNorm(torch.zeros_like(common), self.beta)
        mu = self.first_penalty
        current = None if labels is None else lambda: labels(common)
        # The constraints usually hold, and end the fit, before half of the rounds.
        for _ in context.epochs(self.epochs, labels=current, snapshots=20):
            for branch in branches:
                branch.train_network(latent)
            latent, loss = self.descend(latent, common, branches)
            context.log(loss=loss)
            gaps = [branch.represent(latent, mu) for branch in branches]
            common = ridge_representation(*row_space(latent), constraint.target(mu), mu)
            if max(constraint.update(common, mu), *gaps) < TOLERANCE:
                break
            mu = min(PENALTY_GROWTH * mu, LAST_PENALTY)
        return common

    def descend(self, latent: Tensor, common: Tensor, branches: list["Branch"]) -> tuple[Tensor, float]:
        """Gradient steps on the latent code H, up to and including the first that raises the loss."""
        previous = torch.inf
        for step in range(self.steps + 1):
            residual = latent - latent @ common
            errors, gradients = zip(*(branch.error_and_gradient(latent) for branch in branches))
            loss = float(self.alpha * sum(errors) + len(branches) * residual.norm())
            if loss > previous or step == self.steps:
                break
            previous = loss
            latent = latent - self.latent_lr * (self.alpha * sum(gradients) + residual - residual @ common.T)
        return latent, loss


class NuclearNorm:
    """The term beta |Z|_*, split off as a low-rank copy of Z with a Lagrange multiplier."""

    def __init__(self, copy: Tensor, beta: float) -> None:
        self.copy, self.multiplier, self.beta = copy, torch.zeros_like(copy), beta

    def target(self, mu: float) -> Tensor:
        """Where the penalty pulls Z."""
        return self.copy.sub(self.multiplier, alpha=1 / mu)

    def update(self, z: Tensor, mu: float) -> float:
        """Threshold the singular values, and return the largest absolute row sum of Z less its copy."""
        shifted = z.add(self.multiplier, alpha=1 / mu)
        removed = cap_singular_values(shifted, self.beta / mu)
        # Y + mu (Z - copy) equals mu * removed; the sum itself would lose its digits when mu is large.
        self.copy, self.multiplier = shifted - removed, mu * removed
        return float((z - self.copy).abs_().sum(dim=1).max())


class Branch:
    """One view's self-representation Z, and the network B tanh(A H) that predicts it from the latent H."""

    def __init__(self, view: View, settings: RMSL, device: str) -> None:
        self.settings = settings
        self.space = unit_row_space(view, device)
        self.z = functional.normalize(low_rank_representation(*self.space, settings.start_steps), dim=0)
        self.first = torch.rand(settings.hidden_dim, settings.latent_dim, device=device) / 10
        self.constraint = NuclearNorm(torch.rand_like(self.z), settings.beta)

    def train_network(self, latent: Tensor) -> None:
        """Alternate the exact B with a gradient step on A.

        Gradients need B only as B'Z and B'B, and with B = Z solved' both follow from Z'Z.
        """
        alpha, gamma = self.settings.alpha, self.settings.gamma
        ridge = (gamma / alpha + 1e-6) * torch.eye(len(self.first), device=latent.device)
        gram = self.z.T @ self.z
        for _ in range(self.settings.steps):
            hidden = torch.tanh(self.first @ latent)
            solved = torch.linalg.inv(hidden @ hidden.T + ridge) @ hidden
            self.second_z = solved @ gram
            self.second_gram = self.second_z @ solved.T
            slope = (1 - hidden**2) * (self.second_gram @ hidden - self.second_z)
            self.first -= self.settings.lr * (alpha * slope @ latent.T + gamma * self.first)
        self.second = self.z @ solved.T
        self.z_squared = gram.trace()

    def error_and_gradient(self, latent: Tensor) -> tuple[Tensor, Tensor]:
        """|Z - B tanh(A H)|, and the gradient in H of half its square, with no n x n product."""
        hidden = torch.tanh(self.first @ latent)
        back = self.second_gram @ hidden - self.second_z
        squared = self.z_squared + (hidden * (back - self.second_z)).sum()
        return squared.clamp(min=0).sqrt(), self.first.T @ ((1 - hidden**2) * back)

    def represent(self, latent: Tensor, mu: float) -> float:
        """Update Z, and return how far it is from its low-rank copy."""
        alpha = self.settings.alpha
        hidden = torch.tanh(self.first @ latent)
        prior = self.constraint.target(mu).addmm_(
            self.second, hidden, beta=mu / (mu + alpha), alpha=alpha / (mu + alpha)
        )
        z = ridge_representation(*self.space, prior, mu + alpha).abs_()
        self.z = functional.normalize(z + z.T, dim=0)
        return self.constraint.update(self.z, mu)


def unit_row_space(view: View, device: str) -> tuple[Tensor, Tensor]:
    """The `row_space` of the view's rows at unit length."""
    if view.is_sparse and view.width >= len(view):
        rows = normalize(view.matrix(dtype=np.float64))
        basis, squares = positive_eigenpairs(torch.from_numpy((rows @ rows.T).toarray()).to(device))
        return basis.float(), squares.float()
    rows = view[:] if view.width > 1 else _soft_bins(view[:])
    return row_space(torch.from_numpy(normalize(rows)).to(device).T)


def _soft_bins(column: np.ndarray) -> np.ndarray:
    """Near values get near directions, and far ones orthogonal directions."""
    return np.exp(-np.square(minmax_scale(column, (0, BINS - 1)) - np.arange(BINS, dtype=np.float32)) / 2)


def _extend(embedding: np.ndarray, rows: np.ndarray, task: Task) -> np.ndarray:
    """The fitted rows keep their embedding; the others take the mean of their nearest fitted rows'."""
    views = balanced(task.views)
    index = NearestNeighbors(n_neighbors=NEIGHBOURS).fit(side_by_side(views, rows))
    chunks = (side_by_side(views, chunk) for chunk in row_chunks(views))
    extended = np.vstack([index.kneighbors_graph(chunk) @ embedding for chunk in chunks])
    extended[rows] = embedding
    return normalize(extended)
