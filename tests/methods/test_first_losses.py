"""The first losses of a fixed tiny fit, for every trained method.

So few steps do not amplify a processor's rounding. After a change that is meant, raise the method's
revision and renew its losses with `python -m tests.methods.test_first_losses NAME...`.
"""

import json
import sys
from pathlib import Path

import pytest
import torch

from methods.base import Context, Task
from methods.catalogue import catalogue
from tests.methods.test_contract import NAMES, K, arrays, tiny

STORED = Path(__file__).with_name("first_losses.json")
POINTS = 4
WITH_DROPOUT_OR_GUMBEL_NOISE = ("cmvc", "divide", "gcfagg", "multi_vae", "sagl", "sparsemvc", "sure")


def draws_as_stored():
    """Builds of torch differ in these two samplers: 2.6 and 2.14 do."""
    coins = torch.empty(8).bernoulli_(0.5, generator=torch.Generator().manual_seed(0))
    wait = torch.empty(3).exponential_(generator=torch.Generator().manual_seed(0))[0]
    return coins.tolist() == [0, 0, 1, 0, 0, 0, 1, 1] and abs(wait - 3.5083) < 1e-3


def fits(name):
    """Methods with convolutions are also fitted to images."""
    settings = catalogue()[name].load().model_fields
    kinds = ["features", "images"] if "channels" in settings else ["features"]
    return [f"{name} on {kind}" for kind in kinds if "lr" in settings]


def first_losses(fit):
    (name, kind), context = fit.split(" on "), Context()
    tiny(name).run(Task.of(arrays(name, kind), K), context)
    return {
        curve: [float(f"{y:.7g}") for _, y in points[:POINTS]] for curve, points in context.curves.items()
    }


@pytest.mark.parametrize("fit", [fit for name in NAMES for fit in fits(name)])
def test_the_first_losses_are_the_stored_ones(fit):
    if fit.split(" on ")[0] in WITH_DROPOUT_OR_GUMBEL_NOISE and not draws_as_stored():
        pytest.skip("this build of torch draws other random numbers than the stored losses had")
    found, stored = first_losses(fit), json.loads(STORED.read_text())[fit]

    assert found and found == {
        curve: pytest.approx(values, rel=2e-4, abs=2e-5) for curve, values in stored.items()
    }


if __name__ == "__main__":
    renewed = {fit: first_losses(fit) for name in sys.argv[1:] for fit in fits(name)}
    everything = json.loads(STORED.read_text()) | renewed
    lines = [f"{json.dumps(fit)}: {json.dumps(curves)}" for fit, curves in sorted(everything.items())]
    STORED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
