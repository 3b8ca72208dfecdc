"""A first stage of training that several runs have in common is trained once, and charged to each."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from bench.runner.process.meters import Meter

MOST_KEPT = 4
"""On Dask, the last run to need a stage may go to another worker, which cannot delete this one's copy."""
_COST = "runner/cost"


def trained_once(
    scratch: Path, name: str, needed_again: bool, meter: Meter, train: Callable[[], Mapping[str, np.ndarray]]
) -> Mapping[str, np.ndarray]:
    """`scratch` is the run's own folder. Those of the other runs are beside it."""
    file = scratch.with_name(f"{name}.npz")
    with suppress(FileNotFoundError), meter.paused(), np.load(file) as stored:
        kept = dict(stored)
        meter.charge(*kept.pop(_COST).tolist())
        if not needed_again:
            file.unlink(missing_ok=True)
        return kept
    with meter.section("stage"):
        arrays = train()
    if needed_again:
        cost = {_COST: np.array(meter.stage_cost())}
        # A full disk only means that the stage is trained again.
        with meter.paused(), suppress(OSError):
            for old in sorted(file.parent.glob("*.npz"), key=os.path.getmtime)[: 1 - MOST_KEPT]:
                old.unlink()
            np.savez(scratch / file.name, allow_pickle=False, **arrays, **cost)
            (scratch / file.name).replace(file)
    return arrays
