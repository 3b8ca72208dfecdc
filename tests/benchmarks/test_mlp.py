"""A step of the rivals' usual autoencoder, with our linear layers and with torch's."""

import pytest
import torch
import torch.nn.functional as F

from methods.parts import mlp
from methods.parts.training import adam, descend

WIDTHS, BATCH, STEPS = [512, 500, 500, 2000, 512], 256, 10


@pytest.mark.parametrize("contender", ["ours", "plain"])
def test_autoencoder(measure, contender, device, monkeypatch):
    if contender == "plain":
        monkeypatch.setattr(mlp, "Linear", torch.nn.Linear)
    network = torch.nn.Sequential(mlp.mlp(WIDTHS), mlp.mlp(WIDTHS[::-1])).to(device)
    optimizer, rows = adam(network.parameters(), 3e-4), torch.rand(BATCH, WIDTHS[0], device=device)

    def steps():
        return [descend(optimizer, F.mse_loss(network(rows), rows)) for _ in range(STEPS)]

    measure("an autoencoder, batch 256", contender, steps, steps=STEPS)
