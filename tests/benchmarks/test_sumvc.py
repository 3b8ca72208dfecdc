"""SUMVC's second stage at Multi-COIL-10's shape: our forms, the plain loop, and our bare products."""

import pytest
import torch

from methods.base import Context, Task
from methods.parts import convolutions
from methods.parts.training import DeviceViews
from methods.sumvc import SUMVC, Network
from tests.benchmarks.floor import products_of
from tests.plain.sumvc import PlainSUMVC, train_stage

WORK, EPOCH_STEPS, ROUNDS = "sumvc, Multi-COIL-10's shape", 5, 4
EPOCHS = {"cpu": 2, "cuda": 20}


@pytest.fixture(scope="module")
def images():
    return torch.rand(3, 720, 1, 32, 32, generator=torch.Generator().manual_seed(0))


def measure_ours(measure, images, name, context):
    method, task, epochs = SUMVC(), Task.of(images.numpy(), 10), EPOCHS[context.device]
    network, data = Network(task, method).to(context.device), DeviceViews(task.views, context)

    def stage():
        method.stage(network, data, context, epochs, method.beta)

    measure(WORK, name, stage, steps=epochs * EPOCH_STEPS, rounds=ROUNDS)


def test_ours(measure, images, form):
    measure_ours(measure, images, *form)


def test_plain(measure, images, device):
    plain, views, epochs = PlainSUMVC(3, 10).to(device), images.to(device), EPOCHS[device]

    def stage():
        train_stage(plain, views, epochs, True)

    measure(WORK, "plain", stage, steps=epochs * EPOCH_STEPS, rounds=ROUNDS, target="2x ours")


def test_ours_with_torchs_convolutions(measure, images, device, monkeypatch):
    if device == "cuda":
        pytest.skip("a GPU always uses them")
    monkeypatch.setattr(convolutions, "WINOGRAD_UP_TO", 0)
    measure_ours(measure, images, "channels-last", Context())


def test_floor(measure, images, device):
    if device == "cuda":
        pytest.skip("cuDNN's convolutions are not made of products that can be timed apart")
    method, task = SUMVC(), Task.of(images[:, : SUMVC().batch_size].numpy(), 10)
    network, batch = Network(task, method), DeviceViews(task.views, Context())[:]
    products = products_of(lambda: method.objective(network, batch, method.beta).backward())
    measure(WORK, "floor", products, rounds=5 * ROUNDS)
