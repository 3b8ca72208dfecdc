"""SUMVC's second stage at Multi-COIL-10's shape: our forms and the plain loop."""

import pytest
import torch

from methods.base import Task
from methods.parts.training import DeviceViews
from methods.sumvc import SUMVC, Network
from tests.plain.sumvc import PlainSUMVC, train_stage

WORK, EPOCH_STEPS, ROUNDS = "sumvc, Multi-COIL-10's shape", 5, 4
EPOCHS = {"cpu": 2, "cuda": 20}


@pytest.fixture(scope="module")
def images():
    return torch.rand(3, 720, 1, 32, 32, generator=torch.Generator().manual_seed(0))


def test_ours(measure, images, form):
    name, context = form
    method, task, epochs = SUMVC(), Task.of(images.numpy(), 10), EPOCHS[context.device]
    network, data = Network(task, method).to(context.device), DeviceViews(task.views, context)

    def stage():
        method.stage(network, data, context, epochs, method.beta)

    measure(WORK, name, stage, steps=epochs * EPOCH_STEPS, rounds=ROUNDS)


def test_plain(measure, images, device):
    plain, views, epochs = PlainSUMVC(3, 10).to(device), images.to(device), EPOCHS[device]

    def stage():
        train_stage(plain, views, epochs, True)

    measure(WORK, "plain", stage, steps=epochs * EPOCH_STEPS, rounds=ROUNDS, target="2x ours")
