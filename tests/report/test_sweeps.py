import argparse
import json

import numpy as np
import pytest

import bench
from bench.cli.sweep import cluster_counts
from bench.errors import InputError
from bench.report.sweep_tables import sweep_text
from bench.report.sweeps import searches
from bench.runner.plan.grid import Grid
from bench.runner.plan.sweep import plan_sweep
from methods.catalogue import catalogue
from tests.commands import folder_runs
from tests.report.records import record


@pytest.fixture(scope="module")
def cancer():
    return bench.load("breast_cancer")


def planned(data, methods, trials, clusters=(), **grid):
    return [run.spec for run in plan_sweep(Grid(methods, [data], seeds=1, **grid), trials, clusters).runs]


def test_each_method_gets_as_many_trials_from_its_own_space_the_defaults_first(cancer):
    specs = planned(cancer, ["msrl", "sumvc"], 4)

    for name in ("msrl", "sumvc"):
        space, own = catalogue()[name].load().search_space, [s for s in specs if s.method == name]
        assert len({spec.id for spec in own}) == 4 and own[0].overrides == {}
        assert all(value in space[key] for spec in own for key, value in spec.overrides.items())


def test_a_larger_sweep_reuses_a_smaller_one_and_a_small_space_is_reported(cancer, caplog):
    caplog.set_level("INFO", "bench")
    larger = planned(cancer, ["sumvc"], 50)

    assert planned(cancer, ["sumvc"], 3) == larger[:3]
    assert f"allows {len(larger)} of 50 trials" in caplog.text


def test_what_the_user_sets_is_held_even_at_its_default(cancer):
    specs = planned(cancer, ["msrl"], 6, settings={"msrl.alpha": 5, "epochs": 7})

    assert len(specs) > 1
    assert {(spec.settings["alpha"], spec.settings["epochs"]) for spec in specs} == {(5, 7)}


@pytest.mark.parametrize(
    ("clusters", "grid", "message"),
    [([1, 2], {}, "2 or more"), ([2, 570], {}, "its 569 rows"), ([], {"preset": "paper"}, "no preset")],
)
def test_a_sweep_that_cannot_be_fair_is_refused(cancer, clusters, grid, message):
    with pytest.raises(InputError, match=message):
        planned(cancer, ["msrl"], None, clusters, **grid)


@pytest.mark.parametrize("text", ["2-4,8", "8, 2 - 4", "2..4,8,3", "2:4,8,"])
def test_a_range_of_k_includes_both_ends_however_it_is_typed(text):
    assert cluster_counts(text) == [2, 3, 4, 8]


@pytest.mark.parametrize("text", ["", "9-2", "two", "2-", "2.5", "2:10:2", "2-" + "9" * 30])
def test_a_bad_range_of_k_is_refused(text):
    with pytest.raises(argparse.ArgumentTypeError):
        cluster_counts(text)


def trial(alpha, score, acc, **fields):
    return record(overrides={"alpha": alpha}, silhouette=score, neighbour_agreement=score, acc=acc, **fields)


def test_the_score_chooses_and_the_labels_choice_is_only_an_upper_bound(monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    (search,) = searches([trial(1, 0.2, 0.9), trial(2, 0.3, 0.6), trial(3, 0.1, 0.5)], "silhouette")
    text = " ".join(sweep_text([search]).split())

    assert (search.describe(search.chosen), search.describe(search.upper_bound)) == ("alpha=2", "alpha=1")
    assert search.correlation == pytest.approx(0.5)  # Ranks 2 1 3 and 1 2 3: 1 - 6 x 2 / 24.
    assert "60.0 (1) 90.0 (1) 0.50" in text and "it is not a result" in text


def test_a_trial_that_lost_a_seed_cannot_be_chosen():
    runs = [trial(1, 0.2, 0.5), trial(2, 0.9, 0.9), trial(2, None, None, seed=1, status="failed")]
    (search,) = searches(runs, "silhouette")

    assert search.describe(search.chosen) == "alpha=1"


def test_a_sweep_finds_six_clusters_without_labels_and_stays_out_of_ordinary_tables(tmp_path, command):
    rng, data, results = np.random.default_rng(0), tmp_path / "blobs.npz", tmp_path / "results"
    views = rng.normal(0, 4, (2, 6, 8))[:, np.arange(240) % 6] + rng.normal(0, 1, (2, 240, 8))
    np.savez(data, left=views[0], right=views[1])
    grid = ["--methods", "kmeans_concat", "--datasets", data, "--seeds", 1, "--clusters", "4-8,20"]
    status, output, _ = command("sweep", *grid, "--threads", 1, "--results", results, "--json")
    lines = [json.loads(line) for line in output.splitlines()]

    assert status == 0 and len(lines) == 6
    assert [(line["n_clusters"], line["k_source"]) for line in lines if line["chosen"]] == [(6, "sweep")]
    assert "shown by `report`" in command("table", "--results", results)[2]
    assert command("report", "--results", results)[0] == 0
    assert "k=6" in (results / "report" / "tables" / "sweep.tex").read_text()

    # Every figure of a table is that of the runs which it names, in MLflow too.
    logged = {int(run.data.params["n_clusters"]): run.data.metrics for run in folder_runs(results / "sweeps")}
    cells = bench.table(results / "sweeps", "silhouette,fit_seconds")
    assert len(cells) == 12
    assert all(cell.mean == logged[cell.n_clusters][cell.metric] for cell in cells.itertuples())
