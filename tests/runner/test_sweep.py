import argparse
import json

import numpy as np
import pytest

import bench
from bench.cli import main
from bench.cli.sweep import cluster_counts
from bench.runner.plan.grid import Grid, plan
from bench.runner.trials import trial_table, trials_text
from bench.store.record import Record
from methods.catalogue import catalogue


@pytest.fixture(scope="module")
def cancer():
    return bench.load("breast_cancer")


def planned(data, methods, trials, **grid):
    return [run.spec for run in plan(Grid(methods, [data], seeds=1, trials=trials, **grid)).runs]


def test_each_method_gets_as_many_trials_from_its_own_space_the_defaults_first(cancer):
    specs = planned(cancer, ["lmvsc", "bmvc"], 3)

    for name in ("lmvsc", "bmvc"):
        space, own = catalogue()[name].load().search_space, [s for s in specs if s.method == name]
        assert len({spec.id for spec in own}) == 3 and own[0].overrides == {}
        assert all(value in space[key] for spec in own for key, value in spec.overrides.items())


def test_a_larger_sweep_reuses_a_smaller_one_and_a_small_space_is_reported(cancer, caplog):
    caplog.set_level("INFO", "bench")
    larger = planned(cancer, ["lmvsc"], 500)

    assert planned(cancer, ["lmvsc"], 3) == larger[:3]
    assert f"allows {len(larger)} of 500 trials" in caplog.text


def test_what_the_user_sets_is_held_even_at_its_default(cancer):
    method = catalogue()["lmvsc"].load()
    name = next(iter(method.search_space))

    specs = planned(cancer, ["lmvsc"], 6, settings={name: getattr(method(), name)})

    assert len(specs) > 1 and not any(name in spec.overrides for spec in specs)


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"clusters": [1, 2]}, "from 2"),
        ({"clusters": [2, 570]}, "its 569 rows"),
        ({"preset": "paper"}, "no preset"),
    ],
)
def test_a_sweep_that_cannot_be_fair_is_refused(cancer, grid, message):
    with pytest.raises(bench.InputError, match=message):
        planned(cancer, ["lmvsc"], 1, **grid)


@pytest.mark.parametrize("text", ["2-4,8", "8, 2 - 4", "2..4,8,3", "2:4,8,"])
def test_a_range_of_k_includes_both_ends_however_it_is_typed(text):
    assert cluster_counts(text) == [2, 3, 4, 8]


@pytest.mark.parametrize("text", ["", "9-2", "two", "2-", "2.5", "2:10:2", "2-" + "9" * 30])
def test_a_bad_range_of_k_is_refused(text):
    with pytest.raises(argparse.ArgumentTypeError):
        cluster_counts(text)


def test_the_score_chooses_among_whole_trials_and_the_labels_choice_is_only_an_upper_bound(cancer):
    (spec,) = planned(cancer, ["kmeans_concat"], 1)
    runs = [(1, 0.2, 0.9), (2, 0.3, 0.6), (3, 0.1, 0.5), (4, 0.9, 0.7), (4, None, None)]
    about = spec.model_dump(exclude={"overrides"}) | {"status": "ok", "finished_at": 1}
    records = [
        Record(**about, overrides={"a": a}, neighbour_agreement=score, acc=acc) for a, score, acc in runs
    ]

    text = trials_text(trial_table(records))

    assert "Chosen without labels: k=2, a=2." in text and "ACC is 60.0. Labels would choose 90.0" in text
    assert "with ACC is 0.50" in text  # Ranks 2 1 3 and 1 2 3: 1 - 6 x 2 / 24.


@pytest.mark.slow
def test_a_sweep_finds_six_clusters_without_labels(tmp_path, capsys):
    rng, data = np.random.default_rng(0), tmp_path / "blobs.npz"
    views = rng.normal(0, 4, (2, 6, 8))[:, np.arange(240) % 6] + rng.normal(0, 1, (2, 240, 8))
    np.savez(data, left=views[0], right=views[1])
    grid = ["--methods", "kmeans_concat", "--datasets", str(data), "--seeds", "1", "--clusters", "4-8,20"]

    assert main(["sweep", *grid, "--results", str(tmp_path / "results"), "--json"]) == 0

    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert len(lines) == 6
    assert [(line["n_clusters"], line["k_source"]) for line in lines if line["chosen"]] == [(6, "sweep")]
