"""MSRL's equations 2 to 14 as an ordinary PyTorch loop: the reference for results and for speed."""

from itertools import combinations, permutations

import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.parametrizations import weight_norm


class Branch(nn.Module):
    def __init__(self, width, n_clusters, dropout):
        super().__init__()
        self.linear = weight_norm(nn.Linear(width, n_clusters))
        self.vector = nn.Parameter(nn.init.xavier_uniform_(torch.empty(2 * n_clusters, 1)))
        self.dropout = nn.Dropout(dropout)

    def forward(self, rows):
        h = self.linear(rows)
        own, other = self.vector.chunk(2)
        attention = functional.relu(h @ own + (h @ other).T).softmax(dim=1)
        return (self.dropout(attention) @ h + h).log_softmax(dim=1)


def loss_terms(logs, released=False):
    """L_s, L_a and L_c, from each view's log probabilities."""
    shares = [log.exp() for log in logs]
    labels = torch.stack(shares).mean(dim=0).argmax(dim=1)
    balance = [(q * q.log()).sum() for q in (s.mean(dim=0) for s in shares)]
    pairs = list((combinations if released else permutations)(range(len(logs)), 2))
    consistency = sum(-(shares[q] * logs[p]).sum(dim=1).mean() for p, q in pairs)
    if released:
        semantic = sum(functional.nll_loss(s, labels) for s in shares)
        return semantic, sum(balance[p] + balance[q] for p, q in pairs), consistency
    return sum(functional.nll_loss(log, labels) for log in logs) / len(logs), sum(balance), consistency


class PlainMsrl:
    def __init__(
        self, widths, n_clusters, lr=1e-3, alpha=5.0, beta=1.0, dropout=0.1, released=False, device="cpu"
    ):
        self.branches = nn.ModuleList(Branch(width, n_clusters, dropout) for width in widths).to(device)
        self.optimizer = torch.optim.Adam(self.branches.parameters(), lr=lr)
        self.alpha, self.beta, self.released = alpha, beta, released

    def step(self, batch):
        logs = [branch(rows) for branch, rows in zip(self.branches, batch)]
        semantic, diversity, consistency = loss_terms(logs, self.released)
        loss = semantic + self.alpha * diversity + self.beta * consistency
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.detach()

    def epoch(self, views, batch_size):
        order = torch.randperm(len(views[0]), device=views[0].device).split(batch_size)
        return torch.stack([self.step([view[rows] for view in views]) for rows in order]).mean()
