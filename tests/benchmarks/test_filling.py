"""The shared fill grows about linearly with the rows."""

import numpy as np
import pytest
from scipy import sparse

from bench.runner.corrupting import missing_mask
from methods.base import Info, Task, View
from methods.parts.filling import completed


@pytest.mark.parametrize("rows", [20_000, 200_000])
def test_filling_half_of_the_rows(measure, rows):
    rng = np.random.default_rng(0)
    words = sparse.random_array((rows, 5000), density=0.004, dtype=np.float32, rng=rng)
    views = [View.of(view) for view in (*rng.standard_normal((2, rows, 64), np.float32), words)]
    task = Task(views, 10, present=missing_mask(rows, 3, 0.5, rng))
    contender, target = ("ours", "") if rows == 20_000 else (f"{rows:,} rows", "about 10x ours")

    done = measure(
        "filling 20,000 rows",
        contender,
        lambda: completed(task, Info("any", "a benchmark")),
        rounds=1,
        warm_up=False,
        target=target,
    )

    assert done.views[2].is_sparse
