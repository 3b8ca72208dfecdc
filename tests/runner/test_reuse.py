"""What is reused, a stored run or a stage of training, must be what would have been computed."""

from pathlib import Path

import numpy as np
import pytest

import bench
from bench.runner.coordinator import execute
from bench.runner.plan.grid import Grid, plan
from bench.runner.process.resources import Resources
from bench.store.folder import Store
from tests.commands import linux_only

OWN = Path(__file__).with_name("own_methods.py")
pytestmark = linux_only


def views_in(folder):
    folder.mkdir()
    view = np.eye(3)[np.arange(90) // 30] + np.random.default_rng(0).normal(0, 0.02, (90, 3))
    np.save(folder / "view.npy", view)
    np.save(folder / "labels.npy", np.arange(90) // 30)
    return view


@pytest.mark.parametrize("how", ["in place", "shorter", "renamed over"])
def test_a_view_that_is_saved_again_after_loading_fails_its_runs(tmp_path, how):
    view, file = views_in(tmp_path / "data"), tmp_path / "data" / "view.npy"
    runs = plan(Grid(["kmeans_concat"], [bench.load(tmp_path / "data")], seeds=1)).runs
    if how == "renamed over":
        file.unlink()
    np.save(file, view[:1] if how == "shorter" else view[::-1])

    (result,) = execute(runs, Resources(tmp_path / "results", mirrored=False))

    assert result.record.status == "failed" and result.record.reason.startswith("view.npy has changed")
    assert not Store(tmp_path / "results").has_data(result.record.data_key)


@pytest.mark.slow
def test_a_view_that_changes_during_a_run_fails_that_run(tmp_path):
    views_in(tmp_path / "data")
    file = str(tmp_path / "data" / "view.npy")

    def saves_again(views, n_clusters, seed):
        if seed == 1:
            np.save(file, np.load(file)[::-1])
        return views[0].argmax(axis=1)

    runs = plan(Grid([saves_again], [tmp_path / "data"], seeds=3)).runs
    execute(runs, Resources(tmp_path / "results", jobs=1, mirrored=False))

    stored = sorted(Store(tmp_path / "results").records(), key=lambda record: record.seed)
    assert [(record.status, record.acc) for record in stored] == [
        ("ok", 1),
        ("failed", None),
        ("failed", None),
    ]


@pytest.mark.slow
def test_a_first_stage_is_trained_once_a_seed_and_charged_to_every_run(tmp_path):
    grid = Grid(
        [f"{OWN}:Staged"],
        ["breast_cancer"],
        seeds=2,
        settings={"folder": str(tmp_path)},
        vary={"late": [1, 2, 3]},
    )

    results = execute(plan(grid).runs, Resources(tmp_path / "results", jobs=1, mirrored=False))

    assert len(list(tmp_path.glob("*.trained"))) == 2
    assert all(result.record.fit_seconds >= 0.5 for result in results)
    assert len({(result.record.seed, result.record.nmi) for result in results}) == 2
    assert results[0].record.nmi != results[1].record.nmi
