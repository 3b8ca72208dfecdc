"""Ten times the rows, at a fixed batch and schedule, for every method that claims a linear cost."""

import numpy as np
import pytest

from methods.base import Context, Declined, Task
from methods.catalogue import catalogue

ROWS, K, PASSES = 2000, 10, 2
LINEAR = [
    name
    for name, entry in catalogue().items()
    if entry.info.cost == "linear" and not entry.info.uses_class_names
]


def blobs(rows, info):
    rng = np.random.default_rng(0)
    shapes = [(1, 8, 8)] * 2 if info.inputs == "images" else [(64,), (48,)]
    centres = [rng.random((K, *shape), np.float32) for shape in shapes]
    classes = rng.integers(K, size=rows)
    noise = [rng.random((rows, *shape), np.float32) for shape in shapes]
    return Task.of([0.6 * own[classes] + 0.4 * spread for own, spread in zip(centres, noise)], K)


def brief(name):
    """The short schedule, cut further, with a batch that does not depend on the rows."""
    cls = catalogue()[name].load()
    short = cls.at_effort("quick").model_dump()
    cut = {
        key: min(value, PASSES) for key, value in short.items() if key.endswith(("epochs", "steps")) and value
    }
    batch = {"batch_size": 250} if "batch_size" in short else {}
    return cls(**short | cut | batch)


@pytest.mark.parametrize("factor", [1, 10])
@pytest.mark.parametrize("name", LINEAR)
def test_growth(measure, name, factor):
    method = brief(name)
    task, work = blobs(factor * ROWS, method.info), f"{name}, {ROWS:,} rows"
    try:
        method.check(task)
    except Declined as reason:
        pytest.skip(str(reason))
    if factor == 1:
        measure(work, "ours", lambda: method.run(task, Context()), rounds=2)
    else:
        options = {"rounds": 1, "warm_up": False, "target": "at most 15x"}
        measure(work, "10x the rows", lambda: method.run(task, Context()), **options)
