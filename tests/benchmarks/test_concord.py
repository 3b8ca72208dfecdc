"""Concord against MSRL's plain loop, on a million rows, and with k estimated.

Run with `-s` to see what the last two print.
"""

import time

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import bench
from bench.runner.process.meters import peak_memory
from methods.base import Context, Task
from methods.catalogue import catalogue
from methods.cluster_count import estimate_clusters
from methods.concord import Concord
from methods.concord.partitions import overlap
from methods.msrl import Msrl
from tests.plain.msrl import PlainMsrl

PETS = "concord against msrl, a whole fit on Pets"
FEW_CLASSES = [
    *("3-sources", "bbc4view", "bbcsport", "cora_formated", "ngs", "webkb", "prokaryotic"),
    *("hw", "my_uci", "msrc_v1", "scene-15", "multi_coil10", "multi_coil20"),
]


def test_pets_ours(measure, pets):
    measure(PETS, "ours", lambda: Concord().run(Task.of(pets, 37), Context()), rounds=1, warm_up=False)


def test_pets_plain_msrl(measure, pets):
    """One epoch is timed, and multiplied by the schedule."""
    plain, views = PlainMsrl([512, 512], 37), [torch.tensor(view).float() for view in pets]
    share = 1 / Msrl().epochs
    measure(PETS, "plain", lambda: plain.epoch(views, 100), steps=share, rounds=10, target="10x ours")


@pytest.mark.parametrize(("name", "contender"), [("concord", "ours"), ("kmeans_concat", "kmeans_concat")])
def test_five_hundred_clusters(measure, name, contender):
    points = make_blobs(5000, 200, centers=500, cluster_std=8, random_state=0)[0]
    task, method = Task.of(np.hsplit(points, 2), 500), catalogue()[name].load()()
    work, target = "concord, k = 500 on 5,000 rows", "" if contender == "ours" else "ours at most 6x this"
    measure(work, contender, lambda: method.run(task, Context()), rounds=1, warm_up=False, target=target)


def test_a_million_rows(measure):
    """Two float16 views of 512 columns: 100 centres, plus rows drawn from a pool of noise."""
    rng, n = np.random.default_rng(0), 1_000_000
    classes, views = rng.integers(100, size=n), np.empty((2, n, 512), np.float16)
    for view in views:
        centres, noise = (
            scale * rng.standard_normal((m, 512), np.float32) for scale, m in [(1, 100), (4, 50_000)]
        )
        for rows in np.split(np.arange(n), 200):
            view[rows] = centres[classes[rows]] + noise[rng.integers(len(noise), size=len(rows))]

    def fit():
        return Concord().run(Task.of(list(views), 100), Context()).labels

    wall, cpu = time.perf_counter(), time.process_time()
    labels = measure(
        "concord, a million rows", "ours", fit, rounds=1, warm_up=False, target="300 s on 2 cores"
    )
    print(
        f"\n{time.process_time() - cpu:.0f} CPU s, {time.perf_counter() - wall:.0f} wall s, "
        f"peak {peak_memory():.0f} MB with the data, ACC {100 * overlap(classes, labels, 100):.1f}"
    )


def test_estimated_counts(real_data):
    lines = []
    for name in FEW_CLASSES:
        split = bench.load(name, data_dir=real_data).train
        start = time.process_time()
        estimate = estimate_clusters(split.views)[0][0]
        line = {"data": name, "classes": len(set(split.labels)), "estimate": estimate}
        line["estimate, s"] = time.process_time() - start
        for count in ("classes", "estimate"):
            start = time.process_time()
            labels = Concord().run(Task(split.views, line[count]), Context()).labels
            line[f"fit with {count}, s"] = time.process_time() - start
            line[f"ARI with {count}"] = adjusted_rand_score(split.labels, labels)
        lines.append(line)
    table = pd.DataFrame(lines).set_index("data")
    means = table.mean()
    print("\n" + table.to_markdown(floatfmt=".2f"), means, sep="\n")

    assert means["ARI with estimate"] >= 0.85 * means["ARI with classes"]
