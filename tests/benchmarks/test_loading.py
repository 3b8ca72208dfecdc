"""Ten times the rows should cost about ten times as much, and `inspect` little more than parsing."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

import bench
from bench.cli import main

ROWS = 4000


def write(kind, folder, n):
    random = np.random.default_rng(0)
    views, labels = random.normal(size=(2, n, 32)).round(4), random.integers(10, size=n)
    if kind == "sparse mat":
        views = [sparse.random_array((n, 5000), density=0.004, format="csc", rng=seed) for seed in (0, 1)]
    if kind.endswith("mat"):
        savemat(folder / "set.mat", {"X1": views[0], "X2": views[1], "Y": labels})
    elif kind == "npy":
        for name, values in zip(("a", "b", "labels"), (*views, labels)):
            np.save(folder / f"{name}.npy", values)
    else:
        for name, values in zip(("a", "b", "labels"), (*views, labels)):
            table = pd.DataFrame(values, pd.Index([f"s{row}" for row in range(n)], name="id")).add_prefix(
                name
            )
            getattr(table.sample(frac=1, random_state=random), f"to_{kind}")(folder / f"{name}.{kind}")


@pytest.mark.parametrize("times", [1, 10])
@pytest.mark.parametrize("kind", ["npy", "mat", "sparse mat", "csv", "parquet"])
def test_loading(measure, benchmark, tmp_path, capsys, kind, times):
    write(kind, tmp_path, times * ROWS)

    def load():
        return bench.load(tmp_path).digest

    contender, target = ("ours", "") if times == 1 else ("ten times the rows", "about 10x")
    measure(f"load {kind}, {ROWS:,} rows", contender, load, rounds=2, target=target)
    tracemalloc.start()
    load()
    benchmark.extra_info["peak_mb"] = peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    with capsys.disabled():
        print(f"\n{kind}, {times * ROWS:,} rows: {peak:.1f} MB allocated at the peak")


@pytest.fixture(scope="module", params=[(50_000, 100), (300_000, 10), (1000, 5000)], ids=str)
def large_table(request, tmp_path_factory):
    rows, columns = request.param
    ids = pd.Index([f"s{row}" for row in range(rows)], name="id")
    table = pd.DataFrame(np.random.default_rng(0).normal(size=request.param).round(5), ids).add_prefix("f")
    table.to_csv(path := tmp_path_factory.mktemp("inspect") / f"{rows} x {columns}.csv")
    return path


@pytest.mark.parametrize("contender", ["ours", "pandas"])
def test_inspect(measure, large_table, contender):
    calls = {"ours": lambda: main(["inspect", str(large_table)]), "pandas": lambda: pd.read_csv(large_table)}
    target = "ours within 1.5x" if contender == "pandas" else ""
    measure(f"inspect {large_table.name}", contender, calls[contender], rounds=2, target=target)
