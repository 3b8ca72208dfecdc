"""MSRL's training step at three shapes: ours, the plain loop, and the heads' bare products."""

import numpy as np
import pytest
import torch

from methods.base import Task
from methods.msrl import Msrl, Network
from methods.parts import training
from tests.benchmarks.floor import bare_products
from tests.plain.msrl import PlainMsrl

PETS, PETS_EPOCH = "msrl, Pets", 37
WIDTHS = [1536, 768]
# Batch, clusters, rows made, whether the whole data set would be held as float32, and the targets.
SHAPES = {
    "CIFAR-10": (10_000, 10, 50_000, True, "50x ours", ""),
    "ImageNet": (5000, 1000, 20_000, False, "4x ours", "ours at most 2x"),
}
each_shape = pytest.mark.parametrize("shape", SHAPES)


def features(rows):
    rng = np.random.default_rng(0)
    return [(rng.random((rows, width), np.float32) - 0.5).astype(np.float16) for width in WIDTHS]


def test_pets_ours(measure, pets, form):
    """A whole fit of a twelfth of the schedule, with its set-up and its final labelling."""
    (name, context), task, method = form, Task.of(pets, 37), Msrl(epochs=50)
    measure(PETS, name, lambda: method.run(task, context), steps=50 * PETS_EPOCH, warm_up=False)


def test_pets_plain(measure, pets, device):
    plain = PlainMsrl([512, 512], 37, device=device)
    views = [torch.tensor(view, device=device).float() for view in pets]
    measure(PETS, "plain", lambda: plain.epoch(views, 100), steps=PETS_EPOCH, rounds=20, target="4x ours")


def test_pets_floor(measure, device):
    measure(PETS, "floor", bare_products(100, [512, 512], 37, 500, 500, device), steps=500)


@each_shape
def test_large_ours(measure, shape, form, monkeypatch):
    (name, context), (batch, k, rows, resident, *_) = form, SHAPES[shape]
    if not resident:
        monkeypatch.setattr(training, "RESIDENT_BYTES", 0)
    data = training.DeviceViews(Task.of(features(rows), k).views, context)
    step = Msrl().fastest_step(Network(WIDTHS, k, Msrl().dropout).to(context.device), context)
    measure(f"msrl, {shape}'s shape", name, lambda: step(data, data.shuffled_rows(batch)[0]), rounds=4)


@each_shape
def test_large_plain(measure, shape, device):
    batch, k, _, _, target, _ = SHAPES[shape]
    plain = PlainMsrl(WIDTHS, k, device=device)
    views = [torch.tensor(view, device=device).float() for view in features(batch)]
    work = f"msrl, {shape}'s shape"
    measure(work, "plain", lambda: plain.epoch(views, batch), rounds=2, warm_up=False, target=target)


@each_shape
def test_large_floor(measure, shape, device):
    batch, k, *_, target = SHAPES[shape]
    products = bare_products(batch, WIDTHS, k, device=device)
    measure(f"msrl, {shape}'s shape", "floor", products, target=target)
