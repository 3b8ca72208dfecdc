"""Every command and Python call on inputs of three shapes and two sizes, each beside a plain yardstick.

A command's yardstick runs in a fresh interpreter too, and the time counts all child processes.
Choose a part with `-k`, as in `-k "python and narrow"`.
"""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import bench

ROWS = 1000
SHAPES = {"narrow": 6, "wide": 500, "sparse": 5000}
"""The columns of each of two views."""
READ = """
from pathlib import Path
import numpy as np, pandas as pd
from scipy import sparse
paths = sorted(Path("data").glob("view*"))
if paths[0].suffix == ".npz":
    rows = sparse.hstack([sparse.load_npz(path) for path in paths], format="csr")
else:
    rows = np.hstack([pd.read_csv(path) for path in paths])
"""
FIT = "from sklearn.cluster import KMeans; KMeans(k, n_init=10, random_state=0).fit(rows)"
ASSIGN = "from sklearn.metrics import pairwise_distances_argmin as nearest; nearest(rows, rows[:k])"
RECORDS = """
import json, pathlib, pandas as pd
runs = [json.loads(path.read_text()) for path in pathlib.Path("results").glob("runs/*.json")]
pd.DataFrame(runs).groupby("method")["acc"].mean()
"""
GRID = "--methods kmeans_concat --datasets data --seeds 1"
# The command, and what a short script would do in its place.
COMMANDS = {
    "inspect": ("inspect data", READ),
    "cluster": ("cluster data --clusters {k} --output found", READ + FIT),
    "predict": ("predict data --model model.npz --confidence", READ + ASSIGN),
    "run": (f"run {GRID} --results again --force", READ + FIT),
    "table": ("table --results results", RECORDS),
    "report": ("report --results results --output report", RECORDS),
    "figure": ("figure map --results results --output map.png", RECORDS),
    "export": ("export --results results", RECORDS),
    "explain": ("explain --results results", RECORDS),
    "merge": ("merge results --results merged", RECORDS),
    "sync": ("sync --results results", RECORDS),
}
CALLS = {
    "load": (lambda k: bench.load("data"), READ),
    "cluster": (lambda k: bench.cluster("data", clusters=k).labels, READ + FIT),
    "cluster by k-means": (lambda k: bench.cluster("data", method="kmeans_concat", clusters=k), READ + FIT),
    "predict": (lambda k: bench.predict("data", model="model.npz"), READ + ASSIGN),
    "table": (lambda k: bench.table("results"), RECORDS),
}
each_contender = pytest.mark.parametrize("contender", ["ours", "yardstick"])


def cpu_with_children():
    return sum(os.times()[:4])


@pytest.fixture(
    scope="module",
    params=[(shape, n, k) for shape in SHAPES for n in (ROWS, 10 * ROWS) for k in (4, 60)],
    ids=lambda case: "{}, {} rows, k={}".format(*case),
)
def case(request, tmp_path_factory):
    """A folder with `data`, a model of it and its `results`; its description; and k."""
    (shape, n, k), rng = request.param, np.random.default_rng(0)
    folder, classes, width = tmp_path_factory.mktemp(shape), rng.integers(k, size=n), SHAPES[shape]
    (data := folder / "data").mkdir()
    np.save(data / "labels.npy", classes)
    for name in ("view1", "view2"):
        if shape == "sparse":
            words = np.hstack([rng.integers(width, size=(k, 10))[classes], rng.integers(width, size=(n, 50))])
            cells = np.int32([np.arange(n).repeat(60), words.ravel()])
            sparse.save_npz(data / name, sparse.csr_array((np.ones(60 * n), tuple(cells)), (n, width)))
        else:
            values = rng.normal(size=(k, width))[classes] + rng.normal(0, width**0.25 / 3, (n, width))
            pd.DataFrame(values.round(4)).add_prefix("x").to_csv(data / f"{name}.csv", index=False)
    bench.cluster(data, clusters=k).save(folder / "model.npz")
    bench.run("kmeans_concat", data, seeds=1, results=folder / "results")
    return folder, f"{shape}, {n} rows, k = {k}", k


@pytest.mark.benchmark(timer=cpu_with_children)
@each_contender
@pytest.mark.parametrize("name", COMMANDS)
def test_command(measure, case, name, contender):
    (folder, described, k), (command, script) = case, COMMANDS[name]
    ours = ["-m", "bench", *command.format(k=k).split()]
    arguments = [sys.executable, *(ours if contender == "ours" else ["-c", f"k = {k}\n{script}"])]

    def run():
        subprocess.run(arguments, cwd=folder, check=True, capture_output=True)

    measure(f"{name}: {described}", contender, run, rounds=1, warm_up=False)


@each_contender
@pytest.mark.parametrize("name", CALLS)
def test_python(measure, case, name, contender, monkeypatch):
    (folder, described, k), (call, script) = case, CALLS[name]
    monkeypatch.chdir(folder)
    run = (lambda: call(k)) if contender == "ours" else (lambda: exec(script, {"k": k}))

    measure(f"bench.{name}: {described}", contender, run, rounds=1, warm_up=False)
