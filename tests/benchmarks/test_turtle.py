"""TURTLE's outer step on Pets: our forms, the plain loop, and its 23 products a view."""

import torch

from methods.base import Task
from methods.turtle import Turtle
from tests.benchmarks.floor import bare_products
from tests.plain.turtle import PlainTurtle

WORK, STEPS = "turtle, Pets", 20
# A fit includes its set-up and its final labelling, which a few steps would not repay.
FIT_STEPS = {"cpu": 60, "cuda": 200}


def test_ours(measure, pets, form):
    name, context = form
    method, task = Turtle(steps=FIT_STEPS[context.device]), Task.of(pets, 37)
    target = "a third of plain" if name == "bfloat16" else ""
    measure(WORK, name, lambda: method.run(task, context), steps=method.steps, warm_up=False, target=target)


def test_plain(measure, pets, device):
    plain = PlainTurtle([512, 512], 37, device=device)
    views = [torch.tensor(view, device=device).float() for view in pets]
    measure(WORK, "plain", lambda: [plain.step(views) for _ in range(STEPS)], steps=STEPS, warm_up=False)


def test_floor(measure, device):
    products = bare_products(3680, [512, 512], 37, 12 * STEPS, 11 * STEPS, device)
    measure(WORK, "floor", products, steps=STEPS, warm_up=False, target="ours at most 1.25x")
