"""Concord against MSRL's plain loop, on a million rows, and with each of its parts taken out.

Run with `-s` to see what the last two print.
"""

import time
from collections import defaultdict

import numpy as np
import pytest
import torch
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix
from tabulate import tabulate

import bench
from bench.runner.meters import peak_memory
from methods import concord
from methods.base import Context, Task
from methods.concord import Concord, choose, directions
from methods.concord.discriminant import Discriminant
from methods.msrl import Msrl
from tests.plain.msrl import PlainMsrl

PETS = "concord against msrl, a whole fit on Pets"
SEEDS = 2


def accuracy(classes, labels):
    table = contingency_matrix(classes, labels)
    return 100 * table[linear_sum_assignment(-table)].sum() / len(labels)


def test_pets_ours(measure, pets):
    measure(PETS, "ours", lambda: Concord().run(Task.of(pets, 37), Context()), rounds=1, warm_up=False)


def test_pets_plain_msrl(measure, pets):
    """One epoch is timed, and multiplied by the schedule."""
    plain, views = PlainMsrl([512, 512], 37), [torch.tensor(view).float() for view in pets]
    share = 1 / Msrl().epochs
    measure(PETS, "plain", lambda: plain.epoch(views, 100), steps=share, rounds=10, target="10x ours")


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
        f"peak {peak_memory():.0f} MB with the data, ACC {accuracy(classes, labels):.1f}"
    )


def ablation_sets(folder):
    options = {"pets": {"split": "train", "views": ["clipvitB16", "clipvitB32"]}}
    for name in ("pets", "scene-15", "orl", "msrc_v1", "bbcsport", "3-sources", "hw"):
        split = bench.load(name, data_dir=folder, **options.get(name, {})).train
        task, classes = Task(split.views, len(set(split.labels))), split.labels
        if name == "hw":
            # A long tail: 200 / (c + 1) rows of class c.
            rows = np.concatenate([np.flatnonzero(classes == c)[: 200 // (c + 1)] for c in range(10)])
            name, task, classes = "hw, long tail", task.take(rows), classes[rows]
        yield name, task, classes


def without_graph(position):
    graphs = Concord.graphs
    return Concord, "graphs", lambda *given: [g for at, g in enumerate(graphs(*given)) if at != position]


class RememberingDiscriminant(Discriminant):
    def __init__(self, points, ridge):
        super().__init__(points, ridge)
        self.leverage[:] = 0


def among(*kinds):
    return lambda pool, power: choose([one for one in pool if one.name.startswith(kinds)], power)


# These choose again among the candidates of the whole method.
OTHER_CHOICES = {
    "whole": choose,
    "no self-training": among("diffusion", "k-means"),
    "no swaps": among("diffusion", "k-means", "free", "balanced 0"),
    "no equal sizes": among("diffusion", "k-means", "free"),
    "no free sizes": among("diffusion", "k-means", "balanced"),
    "no choice: always equal sizes": among("balanced 4"),
    "no choice: always the 4-step start": among("diffusion 4"),
    "no entropy in the score": lambda pool, power: choose(pool, 0),
    "no bonus for equal sizes": lambda pool, power: choose([one._replace(prior=1) for one in pool], power),
}
# These need a fit of their own, and leave Pets out for time.
OTHER_FITS = {
    "no graphs of single views": without_graph(0),
    "no graph of the joined views": without_graph(1),
    "no graph of the shared subspace": without_graph(2),
    "no leaving out of a row's own label": (concord, "Discriminant", RememberingDiscriminant),
    "no damping of counts": (directions, "_damped", lambda counts, rarity: counts),
}


def candidates(task, seed, patch=None):
    """A fit's candidates with their labels in the task's order, and its power of the entropy."""
    calls = []
    with pytest.MonkeyPatch.context() as patcher:
        patcher.setattr(concord, "choose", lambda *given: calls.append(given) or choose(*given))
        if patch:
            patcher.setattr(*patch)
        Concord().run(task, Context(seed))
    pool, power = calls[-1]
    back = np.argsort(Context(seed).rng.permutation(task.n_samples))
    return [one._replace(labels=one.labels[back]) for one in pool], power


def test_ablation(real_data):
    scores = defaultdict(lambda: defaultdict(float))
    for name, task, classes in ablation_sets(real_data):
        for seed in range(SEEDS):
            whole = candidates(task, seed)
            winners = {variant: pick(*whole) for variant, pick in OTHER_CHOICES.items()}
            if name != "pets":
                winners |= {
                    variant: choose(*candidates(task, seed, it)) for variant, it in OTHER_FITS.items()
                }
            for variant, winner in winners.items():
                scores[variant][name] += accuracy(classes, winner.labels) / SEEDS
    rows = [{"variant": variant, **by_set} for variant, by_set in scores.items()]
    print("\n" + tabulate(rows, "keys", "github", floatfmt=".1f"))

    assert sum(scores["whole"].values()) > sum(scores["no self-training"].values())
