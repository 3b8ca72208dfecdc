"""What a run is given, and how its answer is mapped back."""

from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

import bench
from bench.runner.plan.grid import Grid, plan
from bench.runner.process.execute import execute
from bench.runner.process.job import Inputs, Job, tasks_of
from bench.runner.process.meters import Stopwatch
from bench.runner.protocol import extend
from bench.runner.scores import label_scores
from methods.base import Task

OWN = Path(__file__).with_name("own_methods.py")


def outcomes(method, dataset, seeds=1, **options):
    """Each run with its outcome, from the same steps as a run's process takes."""
    for run in plan(Grid([method], [dataset], seeds=seeds, effort="quick", **options)).runs:
        tasks = tasks_of(run.given.data, run.spec.n_clusters, False)
        yield run, execute(Job(run.spec, 1, "cpu", None, None, False), tasks, lambda *progress: None)


def accuracy(method, dataset, seeds=1, **options):
    """Mean ACC by row order."""
    scores = {}
    for run, outcome in outcomes(method, dataset, seeds, **options):
        score = label_scores(run.dataset.scored.labels, outcome.arrays["assignments"])["acc"]
        scores.setdefault(run.spec.row_order, []).append(score)
    return {order: np.mean(values) for order, values in scores.items()}


def blobs(order=slice(None), spread=0.1):
    rng, classes = np.random.default_rng(0), np.repeat(np.arange(4), 100)
    views = [np.eye(4, width)[classes] + rng.normal(0, spread, (400, width)) for width in (6, 9)]
    return bench.load([view[order] for view in views], labels=classes[order])


def test_assignments_come_back_in_the_inputs_order():
    assert accuracy("kmeans_concat", blobs()) == {"shuffled": 1}


@pytest.mark.parametrize("from_fit", [True, False])
def test_confidence_comes_back_in_the_inputs_order(from_fit):
    shares = np.linspace(0, 1, 20)
    data = bench.load([np.c_[shares, 1 - shares]], scaling="none")

    ((_, outcome),) = outcomes(f"{OWN}:Soft", data, clusters=2, settings={"from_fit": from_fit})

    np.testing.assert_allclose(outcome.arrays["confidence"], np.maximum(shares, 1 - shares), 1e-6)


def test_row_position_tells_a_method_nothing_unless_an_audit_asks():
    scores = accuracy(f"{OWN}:ByPosition", blobs(), audit_order=True)

    assert scores["file"] == 1
    assert scores["shuffled"] < 0.35


def test_a_sorted_and_a_shuffled_copy_score_alike():
    shuffled = np.random.default_rng(1).permutation(400)
    first, second = (accuracy("msrl", blobs(order, 0.3), 3)["shuffled"] for order in (slice(None), shuffled))

    assert first == pytest.approx(second, abs=0.05)
    assert first > 0.7


def test_what_a_run_receives_does_not_depend_on_the_labels():
    views = [np.random.default_rng(0).random((30, 3))]
    first, second = (bench.load(views, labels=np.arange(30) % count) for count in (2, 3))

    assert Inputs.of(first, False).packed == Inputs.of(second, False).packed
    assert {field.name for field in fields(Task)} == {"views", "n_clusters", "naming", "present"}


def test_a_method_without_predict_is_extended_by_its_neighbours():
    angles = np.r_[np.linspace(0, 0.2, 12), np.linspace(1.3, 1.5, 12)]
    fitted = Task.of([np.c_[np.cos(angles), np.sin(angles)]], 2).views
    new = Task.of([np.array([[0.1, 5], [9, 1]])], 2).views

    assert extend(fitted, np.repeat([1, 0], 12), new).tolist() == [0, 1]


def test_compilation_is_not_charged_to_the_fit(monkeypatch):
    clock, ticks = Stopwatch("cpu"), iter([(0, 0), (1, 2), (4, 8), (10, 20)])
    monkeypatch.setattr(clock, "_now", lambda: next(ticks))

    with clock.section("fit"), clock.section("compile"):
        pass

    assert (clock.wall, clock.cpu) == ({"fit": 7, "compile": 3}, {"fit": 14, "compile": 6})
