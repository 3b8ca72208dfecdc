"""What the figures draw, read back from matplotlib's own objects."""

from itertools import product

import numpy as np
import pytest

from bench.report.board import Board
from bench.report.grid import Grid
from bench.report.metrics import METRICS
from bench.report.plots import clusters, curves, settings, trends
from bench.report.standings import Standings
from bench.report.verdict import verdict
from tests.report.records import record, seeds


def board(runs):
    return Board(Grid.of(runs), METRICS["acc"])


def test_score_against_rate_has_a_line_a_method_from_the_clean_run_on_with_its_spread():
    runs = [
        *seeds("one", [0.8, 0.9]),
        *seeds("one", [0.5, 0.7], corruption="missing=0.5", filled=True),
        *seeds("one", [0.7, 0.7], corruption="missing=0.25", filled=True),
        *seeds("one", [0.1, 0.1], corruption="noisy=0.5"),
        *seeds("clean_only", [0.1, 0.1]),
    ]
    missing, noisy = trends.against_rate(board(runs))
    ((line, _, (bars,)),) = missing.figure.axes[0].containers

    assert np.array(line.get_xydata()) == pytest.approx(np.array([[0, 85], [0.25, 70], [0.5, 60]]))
    assert np.ptp(bars.get_segments()[2][:, 1]) == pytest.approx(2 * np.std([50, 70], ddof=1))
    assert "shared filling" in missing.caption and "shared filling" not in noisy.caption


def test_score_against_views_averages_the_choices_of_as_many_views():
    scores = {("a",): 0.2, ("b",): 0.4, ("a", "b"): 0.9}
    runs = [record(views=list(views), n_views=len(views), acc=acc) for views, acc in scores.items()]
    (plot,) = trends.against_views(board(runs))

    assert np.array(plot.figure.axes[0].lines[0].get_xydata()) == pytest.approx(np.array([[1, 30], [2, 90]]))


def test_an_ablation_in_the_folder_leaves_the_heat_map_of_a_grid_and_the_line_of_a_sweep():
    defaults = {"lam": 1.0, "tau": 0.5, "weight": 1.0, "decoder": True}
    changes = [{"lam": lam, "tau": tau} for lam, tau in product((0.1, 1.0), (0.2, 0.5))]
    changes += [{"decoder": False}, {"weight": 0.0}, {"weight": 2.0}]
    runs = [
        record(settings=defaults | own, overrides=own, acc=number / 10) for number, own in enumerate(changes)
    ]
    heat_map, line = settings.sensitivity([board(runs)])

    assert heat_map.figure.axes[0].images[0].get_array().tolist() == [[0, 0.2], [0.1, 0.3]]
    assert list(line.figure.axes[0].lines[0].get_ydata()) == pytest.approx([50, 30, 60])


def test_training_curves_keep_their_values_on_named_axes():
    points = np.array([[0, 40.0], [1, 25.0], [2, 21.0]])
    (plot,) = curves.training_curves({"one": {"curve/train/loss": points, "curve/tune/loss": points / 2}})
    train, tune = plot.figure.axes

    assert train.lines[0].get_xydata().tolist() == points.tolist()
    assert (train.get_xlabel(), tune.get_title()) == ("Epoch", "one: tune") and len(train.get_yticks()) > 2


def test_every_chosen_method_gets_a_map():
    labels = np.arange(12) % 2
    points = labels[:, None] + np.random.default_rng(0).normal(size=(12, 2))
    data = {"preview": points, "sample_rows": np.arange(12), "labels": labels}
    learned = {"embedding": points, "embedding_rows": np.arange(12)}
    arrays = {"first": {}, "second": {}, "deep": learned}
    (plot,) = clusters.maps(
        [clusters.Shown(m, record(m), {"assignments": labels} | own) for m, own in arrays.items()], data
    )

    assert [" ".join(axes.get_title().split()) for axes in plot.figure.axes] == [
        "Input, by true class",
        "Input, by the clusters of first",
        "Input, by the clusters of second",
        "Learned by deep, by true class",
    ]


def test_the_verdict_names_the_best_how_often_it_stays_so_and_a_cheaper_rival():
    runs = [record("slow", f"d{n}", acc=0.9 if n else 0.1, fit_cpu_seconds=50.0) for n in range(5)]
    runs += [record("fast", f"d{n}") for n in range(5)]
    best, sure, cost = verdict(Standings.of(Grid.of(runs), None, with_corrupted=False))

    assert (best.answer, cost.answer) == ("slow", "50.0 s a fit") and "fast: place 2, 1.90 s" in cost.detail
    # It stays first unless its one loss is drawn three times of five, a chance of 5.8%.
    assert int(sure.answer.split()[2].rstrip("%")) == pytest.approx(94, abs=2)
    assert "wins 4, ties 0 and loses 1" in sure.detail
