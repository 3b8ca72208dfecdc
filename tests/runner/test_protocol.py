"""What a run is given, and how its answer is mapped back."""

import sys
import time
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
from bench.runner.plan.grid import Grid, plan
from bench.runner.process.execute import execute
from bench.runner.process.inputs import Inputs, tasks_of
from bench.runner.process.job import Job
from bench.runner.process.meters import Meter
from bench.runner.protocol import extend
from bench.runner.recording import Scorer
from bench.runner.scores import label_scores
from methods.base import Clustering, Info, Method, Task

OWN = Path(__file__).with_name("own_methods.py")


def outcomes(method, dataset, seeds=1, **options):
    """Each run with its outcome, from the same steps as a run's process takes."""
    for run in plan(Grid([method], [dataset], seeds=seeds, effort="quick", **options)).runs:
        tasks = tasks_of(run.given.data, run.spec.n_clusters, False)
        yield run, execute(Job(run.spec), run.method, tasks)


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


@pytest.mark.slow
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


def test_a_method_without_predict_is_extended_by_its_neighbours_even_along_one_ray():
    classes, rng = np.arange(80) % 4, np.random.default_rng(0)
    fitted, new = (Task.of([10.0 * (classes[:, None] + 1) + rng.normal(0, 0.5, (80, 2))], 4) for _ in "ab")

    assert extend(fitted.views, classes, new.views).tolist() == classes.tolist()


def test_compilation_is_not_charged_to_the_fit(monkeypatch):
    meter, ticks = Meter("cpu"), iter([(0, 0), (1, 2), (4, 8), (10, 20)])
    monkeypatch.setattr(meter, "_now", lambda: next(ticks))

    with meter.section("fit"), meter.section("compile"):
        pass

    readings = meter.readings()
    assert [readings[name] for name in ("fit_seconds", "fit_cpu_seconds", "compile_seconds")] == [7, 14, 3]


class Snapping(Method):
    """Right at first, through a slow and hungry read-out, and at last in one cluster."""

    info = Info(name="snapping", source="a test")

    def fit(self, task, context):
        def right():
            time.sleep(0.3)
            np.ones(100 * 2**17)
            return np.asarray(task.views[0])[:, :4].argmax(axis=1)

        for epoch in context.epochs(3, "tune"):
            context.snapshot([right, lambda: 1 / 0, np.zeros(task.n_samples, int)][epoch])
        return Clustering(np.arange(task.n_samples) % 2)


def test_snapshots_are_scored_in_the_inputs_order_and_cost_the_run_nothing():
    ((run, outcome),) = outcomes(Snapping, blobs())
    record = Scorer().record(run, outcome)
    first, last = record.snapshots

    assert (first.stage, first.epoch, first.acc, first.nmi) == ("tune", 1, 1, pytest.approx(1))
    # Four even clusters that no neighbourhood crosses: the logarithm of 399 others over 99 mates.
    assert first.neighbour_agreement == pytest.approx(np.log(399 / 99), abs=0.02)
    assert (last.epoch, last.acc, last.neighbour_agreement) == (3, 0.25, None)
    assert record.status == "ok" and record.acc < 0.35 and record.fit_seconds < 0.3
    assert sys.platform != "linux" or record.peak_memory_mb - record.baseline_memory_mb < 50


def test_a_held_out_run_has_no_snapshots_as_they_would_be_of_the_fitted_rows():
    data = blobs()

    ((run, outcome),) = outcomes(Snapping, replace(data, test=data.train))

    assert (run.spec.protocol, outcome.status, outcome.snapshots) == ("held-out", "ok", [])


def test_a_result_near_chance_is_warned_of_without_labels_and_a_good_one_is_not():
    data = bench.load([np.asarray(view) for view in blobs().train.views])

    chance, good = (
        Scorer().record(*next(outcomes(method, data, clusters=4)))
        for method in (f"{OWN}:ByPosition", "kmeans_concat")
    )

    assert chance.acc is None and chance.flat()["warnings"][0].startswith("near chance")
    assert good.all_warnings == []


def test_clusters_that_follow_a_batch_are_warned_of():
    data = blobs()
    annotations = pd.DataFrame({"batch": pd.Categorical(data.train.labels.astype(str))})
    data = data.with_splits([replace(data.train, annotations=annotations)])

    assert "follow 'batch'" in Scorer().record(*next(outcomes("kmeans_concat", data))).warnings[0]


def test_warnings_about_the_data_reach_the_record():
    data = replace(blobs(), warnings=["view 1 repeats the labels"])

    assert Scorer().record(*next(outcomes("kmeans_concat", data))).data_warnings == data.warnings
