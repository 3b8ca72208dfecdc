"""MFLVC, whose autoencoders most deep rivals share: its steps, and pretraining that runs share."""

from itertools import combinations, pairwise

import pytest
import torch
import torch.nn.functional as F
from sklearn.datasets import load_digits
from torch import nn

from methods.base import Context, Task
from methods.mflvc import Mflvc, Network
from methods.parts.products import onednn_is_faster
from methods.parts.training import adam, descend

HIDDEN, CODE, K, BATCH, RATE = (500, 500, 2000), 512, 10, 256, 3e-4
STEPS = 7
each_stage = pytest.mark.parametrize("stage", ["pretraining", "contrast"])


@pytest.fixture(scope="module")
def views():
    """Real rows, since they decide how many units are idle: the digits, and their mirror images."""
    images = torch.tensor(load_digits().images, dtype=torch.float32) / 16
    return [images.flatten(1), images.flip(2).flatten(1)]


@pytest.fixture
def batches(views, device):
    torch.manual_seed(0)
    return [[view[rows].to(device) for view in views] for rows in torch.randperm(STEPS * BATCH).split(BATCH)]


def plain_mlp(widths):
    layers = [module for pair in pairwise(widths) for module in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def plain_contrast(first, second, temperature):
    pool = F.normalize(torch.cat([first, second]))
    scores = (pool @ pool.T / temperature).fill_diagonal_(-torch.inf)
    return F.cross_entropy(scores, torch.arange(len(pool), device=pool.device).roll(len(first)))


@each_stage
def test_ours(measure, batches, stage, device):
    network = Network([64, 64], HIDDEN, CODE, K).to(device)
    autoencoders, optimizer = network.autoencoders, adam(network.parameters(), RATE)

    def loss(batch):
        if stage == "contrast":
            return network.loss(batch, 0.5)
        return autoencoders.reconstruction(batch, autoencoders.encode(batch))

    measure(f"mflvc, {stage}", "ours", lambda: [descend(optimizer, loss(x)) for x in batches], steps=STEPS)


@each_stage
def test_plain(measure, batches, stage, device):
    encoders = [plain_mlp([64, *HIDDEN, CODE]) for _ in range(2)]
    decoders = [plain_mlp([CODE, *HIDDEN[::-1], 64]) for _ in range(2)]
    features, clusters = nn.Linear(CODE, 128), nn.Linear(CODE, K)
    everything = nn.ModuleList([*encoders, *decoders, features, clusters]).to(device)
    optimizer = torch.optim.Adam(everything.parameters(), RATE)

    def loss(batch):
        codes = [encode(rows) for encode, rows in zip(encoders, batch)]
        total = sum(F.mse_loss(decode(code), rows) for decode, code, rows in zip(decoders, codes, batch))
        for pair in combinations(codes, 2) if stage == "contrast" else ():
            shares = [clusters(code).softmax(dim=1).T for code in pair]
            total += plain_contrast(*map(features, pair), 0.5) + plain_contrast(*shares, 1)
            total -= sum(torch.special.entr(each.mean(dim=1)).sum() for each in shares)
        return total

    def epoch():
        return [descend(optimizer, loss(batch)) for batch in batches]

    measure(f"mflvc, {stage}", "plain", epoch, steps=STEPS, target="2x ours")


def test_floor(measure, device):
    """Three full products a layer, each as quick as the forward one in the faster library."""
    pairs = []
    for fan_in, fan_out in pairwise([64, *HIDDEN, CODE, *HIDDEN[::-1], 64]):
        rows, weight = torch.rand(BATCH, fan_in, device=device), torch.rand(fan_out, fan_in, device=device)
        pairs.append((rows.to_mkldnn() if rows.is_cpu and onednn_is_faster() else rows, weight))

    def multiply():
        for _ in range(2 * 3 * STEPS):
            for rows, weight in pairs:
                F.linear(rows, weight)

    measure("mflvc, pretraining", "floor", multiply, steps=STEPS, target="ours is 1.2x this")


@pytest.mark.parametrize("contender", ["ours", "apart"])
def test_five_temperatures(measure, views, contender, device):
    """A twenty-fifth of each stage's default length."""
    task, kept = Task.of([view.numpy() for view in views], K), {}

    def keep(train):
        if not kept:
            kept.update({name: value.copy() for name, value in train().items()})
        return {name: value.copy() for name, value in kept.items()}

    def fits():
        for temperature in 0.1, 0.3, 0.5, 0.7, 1.0:
            method = Mflvc(pretrain_epochs=8, epochs=2, tune_steps=2, restarts=4, temperature=temperature)
            method.run(task, Context(device=device, keep_stage=keep if contender == "ours" else None))
        kept.clear()

    target = "" if contender == "ours" else "3x ours"
    measure("mflvc, five temperatures", contender, fits, rounds=1, warm_up=False, target=target)
