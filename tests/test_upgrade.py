"""Clusters and models that earlier releases stored outlive later revisions of their methods."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import bench
from bench.cli import main
from bench.store.folder import Store
from bench.store.migrations import prepare_for_runs
from methods.catalogue import catalogue
from tests.test_store import contents

FIXTURES = Path(__file__).parent / "fixtures"
METHODS = ["concord", "kmeans_single", "msrl", "selfpaced_kmeans", "turtle"]


@pytest.fixture
def results(tmp_path, monkeypatch):
    """The folder names its data by a relative path."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FIXTURES / "format-1-data", "format-1-data")
    return shutil.copytree(FIXTURES / "release-0.1", tmp_path / "results")


def table(results, *arguments):
    assert main([*arguments, "--results", str(results), "--output", "out.csv"]) == 0
    return pd.read_csv("out.csv")


def stored_clusters(results, method):
    store = Store(results)
    (record,) = [each for each in store.records() if each.method == method]
    return store.arrays(record.id)["assignments"].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_a_stored_model_predicts_as_it_did(results, method):
    found = bench.predict("format-1-data", results, methods=method, confidence=True)

    assert found["cluster"].tolist() == stored_clusters(results, method)
    assert found["confidence"].between(0, 1).all()


def test_runs_of_an_earlier_revision_are_exported_and_predict_with_a_note(results, caplog):
    store = Store(results)
    (record,) = [each for each in store.records() if each.method == "kmeans_single"]
    earlier = record.model_copy(update={"revision": "0", "settings": record.settings | {"gone": 1}})
    store.put(earlier, store.arrays(record.id), store.model(record.id))
    (results / "runs" / f"{record.id}.json").unlink()

    for arguments in (["export"], ["predict", "format-1-data"]):
        caplog.clear()
        found = table(results, *arguments, "--methods", "kmeans_single")

        assert found["cluster"].tolist() == stored_clusters(results, "kmeans_single")
        assert "earlier revision" in caplog.text


@pytest.mark.slow
def test_a_run_is_explained_from_its_data_as_a_new_one_is_unless_the_data_has_changed(results, capsys):
    explained = table(results, "explain", "--methods", "kmeans_single")
    bench.run("kmeans_single", "format-1-data", seeds=1, effort="quick", results="new", threads=1)

    pd.testing.assert_frame_equal(explained, table("new", "explain"))
    left = Path("format-1-data/left.csv")
    left.write_text(left.read_text().replace("1.67", "7.61"))
    assert main(["explain", "--results", str(results)]) == 2
    assert "has changed" in capsys.readouterr().err


@pytest.fixture
def release_02(results, tmp_path):
    shutil.copytree(FIXTURES / "release-0.2-data", tmp_path, dirs_exist_ok=True)
    folder = shutil.copytree(FIXTURES / "release-0.2", tmp_path / "release-0.2")
    for path in folder.glob("runs/*.json"):
        path.write_text(path.read_text().replace("/project", tmp_path.as_posix()))
    return folder


def test_release_02_opens_whole_and_unchanged(release_02):
    before = contents(release_02)
    exported = table(release_02, "export", "--datasets", "format-1-data")
    concord = bench.predict("format-1-data", release_02, methods="concord", confidence=True)
    filled = table(release_02, "predict", "gaps", "--datasets", "gaps")

    assert set(exported["method"]) == {"concord", "kmeans_concat", "ours"}
    assert concord["cluster"].tolist() == stored_clusters(release_02, "concord")
    assert filled["cluster"].tolist() == table(release_02, "export", "--datasets", "gaps")["cluster"].tolist()
    assert table(release_02 / "sweeps", "export", "--clusters", "3")["cluster"].nunique() == 3
    assert contents(release_02) == before


def test_a_trial_of_an_old_sweep_is_reused_when_a_grid_asks_for_it(release_02):
    store = Store(release_02)
    (trial,) = [run for run in store.trials().records() if run.n_clusters == 3]
    assert store.record(trial.id) is None

    prepare_for_runs(store, [trial.id])

    assert store.record(trial.id) == trial and store.arrays(trial.id) and store.has_model(trial.id)


def test_a_run_whose_one_column_view_was_cut_to_its_sign_is_not_reused(results):
    store = Store(results)
    run = store.records()[0]
    prepare_for_runs(store, [run.id])
    assert store.arrays(run.id)

    facts = store.data_facts(run.data_key)
    facts.views[0].width = 1
    store.put_data(run.data_key, facts, {})
    prepare_for_runs(store, [run.id])

    assert not store.arrays(run.id)


def test_an_upgrade_leaves_the_runs_in_the_tables_until_they_are_repeated(release_02):
    store = Store(release_02)
    old = next(run for run in store.records() if run.method == "concord")

    def shown():
        return bench.table(release_02, "acc", methods="concord", datasets=old.dataset)

    assert shown()["mean"].tolist() == [old.acc] and "stale" in shown()["method"][0]
    store.put(old.model_copy(update={"revision": str(catalogue()["concord"].info.revision), "acc": 0.25}))
    assert shown()["mean"].tolist() == [0.25]
