"""`cluster`: its files, its model, and that every way to a fit gives the same labels."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import bench
from bench.applied import maps
from bench.applied.csv_files import csv_text
from bench.cli import main
from bench.outputs import write_output
from methods.base import Clustering, Info, Method
from methods.estimator import ConcordClustering, MultiviewClustering

N = 60
GROUPS = np.arange(N) % 3
IDS = ["=1+1", "</script><b>", *(f"p{row}" for row in range(2, N))]
QUICK = "--method", "kmeans_concat", "--clusters", 3
OWN_METHOD = """
from pathlib import Path
from methods.base import Info
from methods.kmeans import ConcatKMeans

Path(__file__).with_name("was run").touch()

class Ours(ConcatKMeans):
    info = Info(name="ours", source="a test", inductive=True)
"""
TWO_WAYS = """
import numpy as np
from methods.base import Clustering, Info, Method

class Two(Method):
    info = Info(name="two", source="a test")

    def fit(self, task, context):
        return Clustering(task.views[0][:].argmax(axis=1), alternatives=[np.arange(task.n_samples) % 2])
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    """Run in a folder that holds `cohort`, with two views."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cohort").mkdir()
    rng = np.random.default_rng(0)
    for name, columns in (("blood", ["iron", "<i>sugar", "salt"]), ("scans", ["a", "b", "c"])):
        values = 9 * np.eye(3)[GROUPS] + rng.normal(size=(N, 3))
        pd.DataFrame(values, IDS, columns).to_csv(f"cohort/{name}.csv", index_label="id")

    def call(*arguments):
        return main(list(map(str, arguments))), *capfd.readouterr()

    return call


@pytest.fixture
def clinical(command):
    times = np.random.default_rng(0).exponential(10.0**GROUPS)
    table = {"site": np.array([*"xyz"])[GROUPS], "time": times, "event": np.arange(N) % 5 > 0}
    pd.DataFrame(table, IDS).to_csv("cohort/clinical.csv", index_label="id")


@pytest.mark.slow
@pytest.mark.parametrize("method", ["concord", "kmeans_concat"])
def test_one_seed_gives_the_same_labels_by_every_way(tmp_path, method):
    # In noise the clusters depend on every detail of the filling and the shuffle.
    views = list(np.random.default_rng(0).normal(size=(1, 80, 5)))
    views.append(np.where(np.arange(80)[:, None] % 4, np.sin(3 * views[0]), np.nan))
    runs = bench.run(method, bench.load(views), clusters=4, seeds=2, results=tmp_path, threads=1)
    found = bench.cluster(views, method=method, clusters=4, seed=1)
    found.save(tmp_path / "model.npz")

    ways = [
        found.labels,
        found.predict(views),
        bench.load_model(tmp_path / "model.npz").predict(views),
        bench.predict(views, tmp_path, seed=1, confidence=True)["cluster"],
        MultiviewClustering(method, 4, random_state=1).fit_predict(views),
    ]
    if method == "concord":
        ways.append(ConcordClustering(4, random_state=1).fit_predict(views))

    other, expected = map(list, runs.sort_values("seed")["assignments"])
    assert other != expected and all(list(labels) == expected for labels in ways)


@pytest.mark.slow
def test_a_folder_of_tables_gives_clusters_markers_associations_and_a_model_that_needs_no_data(
    command, clinical
):
    status, out, err = command("cluster", "cohort", "--output", "out")

    assert status == 0 and "60 rows of cohort in 3 clusters by concord" in out
    assert "--batch site" in err and "holds data" in err
    table, markers = pd.read_csv("out/clusters.csv"), pd.read_csv("out/markers.csv")
    assert list(table)[:5] == ["id", "cluster", "confidence", "x", "y"]
    assert table["id"].tolist() == ["'=1+1", *IDS[1:]] and adjusted_rand_score(GROUPS, table["cluster"]) == 1
    assert list(markers) == ["method", "dataset", "seed", "cluster", "view", "feature", "effect"]
    assert set(markers[markers["cluster"] == table["cluster"][0]]["feature"][:2]) == {"iron", "a"}
    tested = pd.read_csv("out/associations.csv")
    assert list(tested) == ["annotation", "test", "effect", "p"] and tested["p"].max() < 1e-6
    assert set(tested["annotation"]) == {"site", "time, event"}
    assert not any(str(Path.cwd()).encode() in path.read_bytes() for path in Path("out").iterdir())

    Path("cohort").rename("new")
    assigned = pd.read_csv(
        io.StringIO(command("predict", "new", "--model", "out/model.npz", "--confidence")[1])
    )
    pd.testing.assert_frame_equal(assigned, table[["id", "cluster", "confidence"]], atol=1e-3)


@pytest.mark.slow
def test_the_page_draws_without_errors_and_keeps_names_as_text(command, clinical):
    browsers = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    command("cluster", "cohort", *QUICK, "--output", "out")

    with browsers.sync_playwright() as driver:
        page, errors = driver.chromium.launch(executable_path=chromium).new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(Path("out/index.html").resolve().as_uri())
        page.select_option("#colouring", "site")

        assert page.inner_text("#legend").split() == ["x", "y", "z"] and not errors
        text = page.inner_text("body")
        assert "<i>sugar" in text and "Kaplan-Meier" in text and text.count("stability 1.00") == 3


def test_a_users_file_is_not_replaced_and_that_is_said_before_the_data_is_read(command):
    Path("out").mkdir()
    Path("out/index.html").write_text("mine")

    for output, name in (
        ("out", "index.html"),
        ("cohort/blood.csv", "blood.csv"),
        ("out/index.html", "is a file"),
    ):
        status, _, err = command("cluster", "no such data", "--output", output)
        assert status == 2 and name in err
    assert [path.read_text() for path in Path("out").iterdir()] == ["mine"]


@pytest.mark.slow
def test_outputs_beside_the_input_are_no_views_and_a_fit_without_a_model_leaves_no_earlier_one(command):
    assert command("cluster", "cohort", *QUICK, "--output", "cohort", "--refits", 0)[0] == 0

    status, _, err = command("cluster", "cohort", *QUICK, "--method", "spectral_concat", "--output", "cohort")

    assert status == 0 and "no model" in err and not Path("cohort/model.npz").exists()
    assert set(pd.read_csv("cohort/markers.csv")["view"]) == {"blood", "scans"}


@pytest.mark.slow
def test_a_file_that_a_model_or_a_record_names_is_run_only_if_the_user_names_it(command):
    Path("ours.py").write_text(OWN_METHOD)
    command("cluster", "cohort", *QUICK, "--method", "ours.py:Ours", "--output", "model.npz")
    bench.run("ours.py:Ours", "cohort", clusters=3, seeds=1, results="results", threads=1)

    for source in (["--model", "model.npz"], ["--results", "results"]):
        Path("was run").unlink()
        status, _, err = command("predict", "cohort", *source)
        assert status == 2 and "ours.py" in err and not Path("was run").exists()

        status, out, _ = command("predict", "cohort", *source, "--methods", "ours.py:Ours")
        assert status == 0 and adjusted_rand_score(GROUPS, pd.read_csv(io.StringIO(out))["cluster"]) == 1
        Path("was run").touch()


def test_what_is_no_model_is_refused_and_never_unpickled(command):
    np.savez("objects.npz", multiview_bench_model=np.array([Path()], object))
    np.save("array.npy", GROUPS)
    command("cluster", "cohort", *QUICK, "--output", "model.npz")
    Path("cut.npz").write_bytes(Path("model.npz").read_bytes()[:-200])

    for name in ("objects.npz", "array.npy", "cut.npz", "cohort/blood.csv"):
        status, _, err = command("predict", "cohort", "--model", name)
        assert status == 2 and f"{name} is not a model" in err


def test_data_without_groups_gets_one_cluster_and_a_plain_message(command, monkeypatch):
    monkeypatch.setattr("bench.applied.fitting.estimate_clusters", lambda *_: [(1, 0.2), (4, 0.1)])

    status, _, err = command("cluster", "cohort", "--output", "out")

    assert status == 0 and "no groups were found" in err and "Runners-up: 4 (0.100)" in err
    assert not pd.read_csv("out/clusters.csv")["cluster"].any()
    assert not bench.load_model("out/model.npz").predict("cohort").any()


def test_alternatives_come_in_the_inputs_order_with_their_own_markers(tmp_path):
    class TwoWays(Method):
        info = Info(name="two_ways", source="a test")

        def fit(self, task, context):
            first, second = (task.views[0][:] > 0).T
            return Clustering(first, alternatives=[second][: context.alternatives])

    truth = np.c_[np.arange(N) % 2, np.arange(N) // 30]
    frame = pd.DataFrame(truth + np.random.default_rng(0).normal(0, 0.01, (N, 2)), columns=["size", "hue"])

    bench.cluster(frame, method=TwoWays, clusters=2).save(tmp_path, refits=0)

    assert pd.read_csv(tmp_path / "clusters.csv")["alternative_1"].tolist() == truth[:, 1].tolist()
    assert pd.read_csv(tmp_path / "alternative_markers.csv")["feature"][0] == "hue"


def test_rows_beyond_the_landmarks_land_among_their_own_kind(monkeypatch):
    monkeypatch.setattr(maps, "LANDMARKS", 45)
    groups = np.where(np.arange(600) < 12, 2, np.arange(600) % 2)
    points = 20 * np.eye(3)[groups] + np.random.default_rng(0).normal(size=(600, 3))

    spots = maps.plane(points, groups)

    middles = np.array([spots[groups == group].mean(axis=0) for group in range(3)])
    assert np.linalg.norm(spots[:, None] - middles, axis=2).argmin(axis=1).tolist() == groups.tolist()


def test_csv_keeps_formulas_as_text_in_cells_and_headers_and_numbers_as_numbers():
    frame = pd.DataFrame({"@a": ["=1", " -x", "-5", None], "b": [-1.5, 2, 3, 4]})

    assert csv_text(frame) == "'@a,b\n'=1,-1.5\n' -x,2.0\n-5,3.0\n,4.0\n"


@pytest.mark.slow
def test_cluster_and_predict_import_neither_torch_nor_the_benchmark(command):
    script = """
import sys
from bench.cli import main
assert not main("cluster cohort --clusters 3 --refits 0 --output out".split())
assert not main("predict cohort --model out/model.npz --output new.csv".split())
heavy = {"torch", "mlflow", "matplotlib", "bench.runner", "bench.report"} & sys.modules.keys()
assert not heavy, heavy
"""
    environment = {**os.environ, "PYTHONPATH": str(Path(bench.__file__).parents[1])}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)

    assert done.returncode == 0, done.stderr


def test_the_remedy_is_named_for_a_batch_of_any_name_without_marking_the_result(command):
    table = {"flow wave": np.array([*"xyz"])[GROUPS], "hand": np.array([*"lr"])[np.arange(N) // 30]}
    pd.DataFrame(table, IDS).assign(cell_type=GROUPS).to_csv("about.csv", index_label="id")
    grid = "--methods", "kmeans_concat", "--datasets", "cohort", "--clusters", 3, "--seeds", 2

    status, out, err = command("run", *grid, "--annotations", "about.csv", "--debug")

    assert status == 0 and "--batch 'flow wave'" in err and err.count("--batch") == 1
    assert "warning" not in out
    out = command("cluster", "cohort", *QUICK, "--annotations", "about.csv", "--output", "a.csv")[1]
    assert "cell_type" in out and "--batch 'flow wave'" in out and out.count("--batch") == 1


def test_run_skips_data_without_groups_and_export_says_why(command, monkeypatch):
    monkeypatch.setattr("methods.cluster_count.estimate_clusters", lambda *_: [(1, 0.2), (4, 0.1)])
    monkeypatch.setattr("bench.tracking.mirrors._try", lambda *_, **__: None)
    grid = "--methods", "kmeans_concat", "--datasets", "cohort", "--clusters", "auto", "--seeds", 1

    for flags in ([], ["--debug"]):
        assert "1 skipped" in command("run", *grid, *flags)[2]
    status, _, err = command("export")
    assert status == 2 and "no groups in the data; give --clusters K" in err


def test_the_terminal_tells_of_alternatives(command):
    Path("two.py").write_text(TWO_WAYS)

    out = command("cluster", "cohort", "--method", "two.py:Two", "--clusters", 3, "--output", "a.csv")[1]

    assert "1 other grouping" in out and "alternative_1 in a.csv" in out


def test_a_file_that_cannot_be_written_does_not_become_a_folder(command):
    status, _, err = command("cluster", "cohort", "--output", "clusters.XLSX")

    assert status == 2 and ".csv" in err and not Path("clusters.XLSX").exists()


def test_a_stopped_save_leaves_nothing_of_an_earlier_fit(command, monkeypatch):
    Path("out").mkdir()
    write_output(Path("out/clusters.csv"), "of an earlier fit")
    monkeypatch.setattr("bench.applied.saving.plane", Mock(side_effect=KeyboardInterrupt))

    assert command("cluster", "cohort", *QUICK, "--output", "out")[0] == 130
    assert Path("out/model.npz").exists() and not Path("out/clusters.csv").exists()


def test_a_method_may_be_typed_in_capitals_and_a_model_named_by_its_folder(command):
    Path("out").mkdir()
    command("cluster", "cohort", *QUICK, "--method", "KMeans_Concat", "--output", "out/model.npz")

    assert len(command("predict", "cohort", "--model", "out")[1].splitlines()) == 1 + N


@pytest.mark.skipif(sys.platform == "win32", reason="such files cannot exist there")
def test_no_message_passes_on_a_control_character_of_the_data(command):
    Path("cohort/blood.csv").rename("cohort/\x1b[2J.csv")
    Path("cohort/\x1b[5m.pdf").touch()

    for options in (["--views", "none such"], []):
        _, out, err = command("cluster", "cohort", *QUICK, *options, "--output", "a.csv")
        assert "\\x1b[" in err and "\x1b" not in out + err
