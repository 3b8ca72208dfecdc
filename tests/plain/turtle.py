"""TURTLE as an ordinary PyTorch loop: the reference for results and for speed."""

import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.parametrizations import weight_norm


class PlainTurtle:
    def __init__(
        self, widths, n_clusters, lr=1e-3, inner_lr=1e-3, gamma=10.0, warm_start=False, device="cpu"
    ):
        self.encoders = nn.ModuleList(weight_norm(nn.Linear(width, n_clusters)) for width in widths).to(
            device
        )
        self.optimizer = torch.optim.Adam(self.encoders.parameters(), lr=lr)
        self.inner_lr, self.gamma, self.warm_start = inner_lr, gamma, warm_start
        self.probes = None

    def new_probes(self):
        return nn.ModuleList(
            nn.Linear(layer.in_features, layer.out_features, device=layer.bias.device)
            for layer in self.encoders
        )

    def label(self, batch):
        by_view = [encoder(rows).softmax(dim=1) for encoder, rows in zip(self.encoders, batch)]
        return torch.stack(by_view).mean(dim=0), by_view

    def step(self, batch, inner_steps=10):
        labelling, by_view = self.label(batch)
        if self.probes is None or not self.warm_start:
            self.probes = self.new_probes()
            self.inner = torch.optim.Adam(self.probes.parameters(), lr=self.inner_lr)
        for _ in range(inner_steps):
            scores = [probe(rows) for probe, rows in zip(self.probes, batch)]
            self.inner.zero_grad()
            sum(functional.cross_entropy(score, labelling.detach()) for score in scores).backward()
            self.inner.step()

        with torch.no_grad():
            scores = [probe(rows) for probe, rows in zip(self.probes, batch)]
        error = sum(functional.cross_entropy(score, labelling) for score in scores)
        loss = error - self.gamma * sum(torch.special.entr(view.mean(dim=0)).sum() for view in by_view)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.detach()
