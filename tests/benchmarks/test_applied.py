"""What `cluster` and `predict --confidence` add to the work that they cannot avoid."""

import subprocess
import sys
import time

import numpy as np
import pytest
from sklearn.datasets import make_blobs

import bench

# The work is in child processes, so these take wall time and need a quiet machine.
wall = pytest.mark.benchmark(timer=time.perf_counter)


def python(*arguments):
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def saved_views(folder, rows):
    folder.mkdir()
    for name, view in zip("ab", np.hsplit(make_blobs(rows, 100, centers=10, random_state=0)[0], 2)):
        np.save(folder / f"{name}.npy", view.astype(np.float32))
    return folder


@wall
@pytest.mark.parametrize("method", ["kmeans_concat", "concord"])
@pytest.mark.parametrize("contender", ["ours", "without --confidence"])
def test_confidence_of_200_000_new_rows(measure, tmp_path, method, contender):
    bench.cluster(saved_views(tmp_path / "old", 2000), method=method, clusters=10).save(tmp_path / "m.npz")
    command = [
        "-m",
        "bench",
        "predict",
        saved_views(tmp_path / "new", 200_000),
        "--model",
        tmp_path / "m.npz",
    ]
    command += ["--confidence"] if contender == "ours" else []

    measure(f"predict with {method} (wall)", contender, lambda: python(*command), target="ours 1.2x at most")


@wall
@pytest.mark.parametrize("contender", ["ours", "import sklearn.cluster"])
def test_cluster_with_a_fit_that_costs_nothing_and_no_page(measure, tmp_path, contender):
    command = [
        "-m",
        "bench",
        "cluster",
        saved_views(tmp_path / "data", 200),
        "--output",
        tmp_path / "out.csv",
    ]
    command += ["--method", "kmeans_concat", "--clusters", 10]
    command = command if contender == "ours" else ["-c", contender]

    measure("cluster (wall)", contender, lambda: python(*command), target="ours 2x at most")
