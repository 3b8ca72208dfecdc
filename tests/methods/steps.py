"""Watch a real fit, and hold each of its steps to an objective that a test writes from the equations."""

import copy
import sys
from dataclasses import dataclass

import pytest
import torch

from methods.base import Context
from methods.parts.training import DeviceViews


@dataclass
class Step:
    number: int
    """From 1, over all stages."""
    stage: str
    network: torch.nn.Module
    """A float64 copy, as it was before the step."""
    batch: list[torch.Tensor]
    rows: torch.Tensor | slice
    data: list[torch.Tensor]
    """All the rows, as the method scaled them."""
    generator: torch.Tensor
    """The state of torch's generator when the batch was read, so that the step's draws can be repeated."""
    loss: float
    gradients: list[torch.Tensor | None]


def steps_of(method, task):
    """Every backward pass of a fit, by a method that trains the class `Network` of its module."""
    kind, context = sys.modules[type(method).__module__].Network, Context()
    build, read, backward = kind.__init__, DeviceViews.__getitem__, torch.Tensor.backward
    networks, stages, reads, steps = [], [], [], []
    context.on_epoch = lambda stage, done, total: stages.append(stage)

    def watched_build(network, *arguments, **options):
        build(network, *arguments, **options)
        networks.append(network)

    def watched_read(data, rows):
        whole = [view.double() for view in read(data, slice(None))]
        reads.append(([view[rows] for view in whole], rows, whole, torch.get_rng_state()))
        return read(data, rows)

    def watched_backward(loss):
        backward(loss)
        gradients = [copy.deepcopy(value.grad) for value in networks[0].parameters()]
        network = copy.deepcopy(networks[0]).double()
        steps.append(Step(len(steps) + 1, stages[-1], network, *reads[-1], loss.item(), gradients))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kind, "__init__", watched_build)
        patch.setattr(DeviceViews, "__getitem__", watched_read)
        patch.setattr(torch.Tensor, "backward", watched_backward)
        method.run(task, context)
    return steps


def assert_steps_follow(steps, **objectives):
    """Each stage's steps have the value and the gradients of `objectives[stage](step)`."""
    assert list(dict.fromkeys(step.stage for step in steps)) == list(objectives)
    for step in steps:
        torch.set_rng_state(step.generator)
        step.network.zero_grad()
        expected = objectives[step.stage](step)
        expected.backward()

        assert step.loss == pytest.approx(expected.item(), rel=1e-5, abs=1e-5), step.stage
        for found, (name, value) in zip(step.gradients, step.network.named_parameters()):
            found, wanted = (
                torch.zeros_like(value) if each is None else each for each in (found, value.grad)
            )
            assert (found - wanted).norm() <= 1e-3 * wanted.norm() + 1e-6, f"{step.stage}: {name}"
