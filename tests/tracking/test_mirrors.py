"""MLflow holds what the records hold, and can always be rebuilt from them."""

import os
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
import urllib.request
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pandas as pd
import pytest

import bench
from bench.cli import main
from bench.store.folder import Store
from bench.store.record import METRICS
from bench.tracking.database import database_uri, open_database
from bench.tracking.mirrors import Mirrors
from tests.commands import Command, descendants, folder_runs, free_port, linux_only, mlflow_runs, wait_until
from tests.report.records import folder, record, seeds
from tests.runner.own_methods import __file__ as OWN
from tests.test_sharing import leaky

pytestmark = [linux_only, pytest.mark.slow]
ODD_NAME = "my résults 100%20?x=1#データ"


@contextmanager
def answering(port, process):
    def healthy():
        with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5):
            return True

    try:
        wait_until(healthy, 180)
        yield f"http://127.0.0.1:{port}"
    finally:
        os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture(scope="module")
def first_grid(tmp_path_factory):
    """Run in a folder with an awkward name, while the team's server is down."""
    scratch, port = tmp_path_factory.mktemp("tracking"), free_port()
    grid = ["--methods", f"{OWN}:Sound,kmeans_concat", "--datasets", "breast_cancer", "--seeds", 2, "--json"]
    server = ["--tracking-uri", f"http://someone:secret@127.0.0.1:{port}"]
    command = Command(scratch, "run", *grid, *server, "--results", scratch / ODD_NAME)
    assert command.wait() == 0, command.err
    return command, scratch / ODD_NAME


@pytest.fixture
def moved(first_grid, tmp_path):
    return shutil.copytree(first_grid[1], tmp_path / f"moved {ODD_NAME}")


def accuracies(runs):
    return sorted((run.data.tags["id"], run.data.metrics.get("acc")) for run in runs)


def recorded(results):
    return [(item.id, item.acc) for item in Store(results).records()]


def client_of(results):
    from mlflow import MlflowClient

    return MlflowClient(database_uri(results / "mlflow.db"))


def sync(results, *more):
    return main(["sync", "--results", str(results), *more])


def test_json_has_the_promised_fields_and_mlflow_has_them_by_the_same_names(first_grid):
    command, results = first_grid
    promised = "method dataset seed status reason reused n_samples n_views acc nmi ari fit_seconds"
    logged = {run.data.tags["id"]: run.data for run in folder_runs(results)}

    assert len(logged) == len(command.rows) == 4
    for row in command.rows:
        data = logged[row["id"]]
        assert {*promised.split(), "fit_cpu_seconds", "peak_memory_mb"} <= row.keys()
        assert all(data.metrics.get(name) == row[name] for name in METRICS)
        assert all(data.params[name] == str(row[name]) for name in ("method", "seed", "data_digest"))
        assert all(data.params[f"settings.{name}"] == str(value) for name, value in row["settings"].items())
        assert data.tags["hardware"] == row["hardware"]
        assert data.tags["versions.numpy"] == row["versions"]["numpy"]


def test_training_curves_are_logged(first_grid):
    run = next(run for run in folder_runs(first_grid[1]) if run.data.tags["method"] == "sound")
    curve = client_of(first_grid[1]).get_metric_history(run.info.run_id, "curve/train/loss")

    assert [(point.step, point.value) for point in curve] == [(0, 1), (1, 1 / 2), (2, 1 / 3)]


def test_an_awkward_path_is_taken_as_it_is(first_grid):
    assert [path.name for path in first_grid[1].parent.iterdir() if not path.suffix] == [ODD_NAME]


def test_only_url_syntax_is_escaped_in_a_databases_address(tmp_path):
    assert database_uri(tmp_path / "my résults 1%?" / "x.db").endswith("/my résults 1%25%3F/x.db")


def test_a_database_that_is_in_step_is_not_opened(moved, monkeypatch):
    assert sync(moved) == 0
    monkeypatch.setattr("bench.tracking.database.open_database", None)

    assert Mirrors(Store(moved)).catch_up([])
    Store(moved).put(record())
    assert not Mirrors(Store(moved)).catch_up([])


def test_ctrl_c_never_lands_inside_the_databases_code(tmp_path, monkeypatch):
    finished = threading.Event()

    def interrupted(path):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.1)
        finished.set()

    monkeypatch.setattr("bench.tracking.database.open_database", interrupted)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert sync(Store.create(tmp_path).folder) == 130
    finally:
        signal.signal(signal.SIGINT, usual)
    assert finished.wait(10)


def test_a_moved_folder_is_reused_through_the_python_api(moved):
    frame = bench.run("kmeans_concat", "breast_cancer", seeds=2, results=moved)

    assert frame["reused"].tolist() == [True, True] and len(frame["assignments"][0]) == 569
    assert accuracies(folder_runs(moved)) == recorded(moved)


def truncate(database):
    database.write_bytes(database.read_bytes()[:5000])


def date_from_the_future(database):
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = 'unknown'")


@pytest.mark.parametrize("harm", [truncate, date_from_the_future])
def test_an_unusable_database_is_named_kept_and_rebuilt(harm, moved, capsys):
    harm(moved / "mlflow.db")

    assert sync(moved) == 0
    assert str(moved / "mlflow.db") in capsys.readouterr().err
    assert accuracies(folder_runs(moved)) == recorded(moved)
    assert len(list(moved.glob("mlflow.db.*.old"))) == 1


@pytest.mark.parametrize("kind", ["another version's", "no MLflow's"])
def test_a_users_own_database_is_left_alone(kind, moved, capsys):
    if kind == "no MLflow's":
        (moved / "mlflow.db").unlink()
    else:
        date_from_the_future(moved / "mlflow.db")
    with closing(sqlite3.connect(moved / "mlflow.db")) as connection:
        connection.executescript("PRAGMA application_id = 0; CREATE TABLE mine (x)")
    before = (moved / "mlflow.db").read_bytes()

    assert sync(moved) == 1
    assert "may be your own" in capsys.readouterr().err
    assert (moved / "mlflow.db").read_bytes() == before and not list(moved.glob("*.old"))


def test_what_is_done_in_the_ui_stays_done(tmp_path):
    deleted, noted = seeds("one", [0.1, 0.2])
    results = folder(tmp_path, [deleted, noted])
    assert sync(results) == 0
    client, runs = client_of(results), {run.data.tags["id"]: run.info for run in folder_runs(results)}
    client.delete_run(runs[deleted.id].run_id)
    client.set_tag(runs[noted.id].run_id, "mlflow.note.content", "my note")
    client.rename_experiment(runs[noted.id].experiment_id, "renamed")

    folder(results, [record(seed=1, acc=0.9, finished_at=2), record(seed=2)])
    assert sync(results) == 0

    again = client.get_run(runs[noted.id].run_id).data
    assert (again.metrics["acc"], again.tags["mlflow.note.content"]) == (0.9, "my note")
    assert sorted(run.data.params["seed"] for run in folder_runs(results)) == ["1", "2"]
    assert {run.info.experiment_id for run in folder_runs(results)} == {runs[noted.id].experiment_id}


def test_only_the_seeds_of_one_cell_share_a_variant(tmp_path):
    others = [
        record(n_clusters=10),
        record(views=["left"]),
        record(scaling=["none", "none"]),
        record(revision="0", finished_at=0.5),
        record(data_digest="earlier", finished_at=0.5),
        record(seed=2, status="skipped"),
    ]
    assert sync(folder(tmp_path, [*seeds("one", [0.1, 0.2]), *others])) == 0
    variants = {run.data.tags["id"]: run.data.tags["variant"] for run in folder_runs(tmp_path)}

    assert variants[record().id] == variants[record(seed=1).id] and len(set(variants.values())) == 7
    assert [variants[run.id].split()[0] for run in others] == [*["one"] * 3, *["[stale]"] * 2, "[skipped]"]


def test_snapshots_and_warnings_arrive_but_nothing_private(tmp_path):
    snapshots = [{"stage": "train", "epoch": epoch, "acc": epoch / 10} for epoch in (1, 5)]
    assert sync(folder(tmp_path / "results", [leaky(snapshots=snapshots)])) == 0
    (run,) = folder_runs(tmp_path / "results")
    curve = client_of(tmp_path / "results").get_metric_history(run.info.run_id, "snapshot/train/acc")

    assert [(point.step, point.value) for point in curve] == [(1, 0.1), (5, 0.5)]
    assert "repeats the labels" in run.data.tags["data_warnings"]
    stored = (tmp_path / "results" / "mlflow.db").read_bytes()
    assert not any(secret.encode() in stored for secret in ("alice", "P017", str(tmp_path), str(Path.cwd())))


def test_the_commands_of_a_runs_page_repeat_and_export_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format-1-data", "my data")
    shutil.copy(Path(__file__).parents[1] / "fixtures" / "release-0.2-data" / "ours.py", ".")
    options = {"clusters": 3, "seeds": 1, "views": ["left"], "settings": {"ours.column": 1}, "threads": 1}
    bench.run("ours.py:Ours", "my data", results="out", labels="none", scaling="minmax", **options)
    (first,) = Store("out").records()
    lines = folder_runs(tmp_path / "out")[0].data.tags["mlflow.note.content"].splitlines()
    repeat, export = (shlex.split(line)[1:] for line in lines if line.startswith("    "))

    assert main(repeat) == 0
    (second,) = Store("out").records()
    assert second.id == first.id and second.finished_at > first.finished_at
    capsys.readouterr()
    assert main(export) == 0 and len(capsys.readouterr().out.splitlines()) == 1 + first.n_samples


@pytest.mark.parametrize(
    "uri",
    [
        "http://me:s3c/r3t@127.0.0.1:{port}",
        "http://me:s3c?r3t@127.0.0.1:{port}",
        "http://127.0.0.1:{port}/?password=s3c@r3t",
        "nodriver://127.0.0.1:{port}/db?password=s3cr3t",
        "./mlruns",
    ],
)
def test_an_address_that_can_never_work_is_not_waited_for_and_shows_no_password(
    uri, tmp_path, monkeypatch, caplog
):
    monkeypatch.chdir(tmp_path)
    mirrors = Mirrors(Store.create("results"), uri.format(port=free_port()), local=False)

    assert not mirrors.catch_up()
    assert "mended" in caplog.text and "s3c" not in caplog.text and "r3t" not in caplog.text
    assert [path.name for path in tmp_path.iterdir()] == ["results"]


def test_a_half_written_run_is_completed_and_a_repeated_run_replaced(moved):
    half_written = folder_runs(moved)[0].info.run_id
    client_of(moved).update_run(half_written, "RUNNING")
    for item in (record(status="timeout"), record(finished_at=2, details={"a=b (%)": 1, "../x": 2})):
        Store(moved).put(item)
        assert sync(moved) == 0

    assert accuracies(folder_runs(moved)) == recorded(moved)
    assert {run.info.status for run in folder_runs(moved)} == {"FINISHED"}


def test_merged_runs_reach_mlflow(moved, tmp_path):
    Store.create(tmp_path / "other").put(record())

    assert main(["merge", str(tmp_path / "other"), "--results", str(moved)]) == 0
    assert len(recorded(moved)) == 5 and accuracies(folder_runs(moved)) == recorded(moved)


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """The address of a real server."""
    home, port = tmp_path_factory.mktemp("team"), free_port()
    open_database(home / "team.db").dispose()
    options = ["--backend-store-uri", database_uri(home / "team.db"), "--workers", "1"]
    server = subprocess.Popen(
        [sys.executable, "-m", "mlflow", "server", *options, "--host", "127.0.0.1", "--port", str(port)],
        env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
        cwd=home,
        start_new_session=True,
    )
    with answering(port, server) as uri:
        yield uri


def on_server(uri, dataset):
    return [run for run in mlflow_runs(uri) if run.data.tags["dataset"] == dataset]


def test_a_server_gets_the_grid_from_run_the_rest_from_sync_and_ids_on_request(
    team, first_grid, moved, caplog
):
    from mlflow import MlflowClient

    assert "Cannot log to http://127.0.0.1" in first_grid[0].err and "secret" not in first_grid[0].err
    bench.run("kmeans_concat", "breast_cancer", seeds=2, results=moved, tracking_uri=team)
    assert [run.data.tags["method"] for run in on_server(team, "breast_cancer")] == ["kmeans_concat"] * 2
    assert team in caplog.text

    assert sync(moved, "--tracking-uri", team) == sync(first_grid[1], "--tracking-uri", team) == 0
    runs = on_server(team, "breast_cancer")
    assert accuracies(runs) == recorded(moved)
    assert not MlflowClient(team).list_artifacts(runs[0].info.run_id)

    assert sync(moved, "--tracking-uri", team, "--assignments") == 0
    assert [file.path for file in MlflowClient(team).list_artifacts(runs[0].info.run_id)] == [
        "assignments.csv"
    ]


def test_a_colleagues_runs_and_deleted_experiments_are_not_touched(team, tmp_path):
    from mlflow import MlflowClient

    def send(results):
        assert Mirrors(Store(results), team, local=False).catch_up()

    send(theirs := folder(tmp_path / "theirs", [record(acc=0.1)]))
    (before,) = on_server(team, "toy")
    ours = shutil.copytree(theirs, tmp_path / "ours")
    send(folder(ours, [record(acc=0.2, finished_at=2)]))
    send(folder(ours.rename(tmp_path / "renamed"), [record(acc=0.3, finished_at=3)]))

    assert sorted(run.data.metrics["acc"] for run in on_server(team, "toy")) == [0.1, 0.3]
    client = MlflowClient(team)
    assert client.get_run(before.info.run_id).to_dictionary() == before.to_dictionary()

    client.delete_experiment(before.info.experiment_id)
    send(folder(theirs, [record(seed=1)]))

    assert client.get_experiment(before.info.experiment_id).lifecycle_stage == "deleted"
    assert [run.data.params["seed"] for run in on_server(team, "toy")] == ["1"]


def test_the_ui_serves_a_moved_folder_from_one_link_and_stops_quietly(moved, tmp_path):
    port = free_port()
    command = Command(tmp_path, "ui", "--results", moved, "--port", port)
    try:
        printed = tmp_path / f"{command.mark}.out"
        wait_until(lambda: not command.process.is_alive() or (printed.exists() and "\n" in command.out), 180)
        uri = f"http://127.0.0.1:{port}"
        runs = mlflow_runs(uri)
        artifact = f"{uri}/get-artifact?path=assignments.csv&run_uuid={runs[0].info.run_id}"
        clusters = pd.read_csv(urllib.request.urlopen(artifact))["cluster"]

        assert command.out.startswith(f"{uri}/#/experiments/{runs[0].info.experiment_id}/runs?")
        assert accuracies(runs) == recorded(moved)
        assert clusters.tolist() == Store(moved).arrays(runs[0].data.tags["id"])["assignments"].tolist()
        assert main(["ui", "--results", str(moved), "--port", str(port)]) == 2
    finally:
        os.killpg(command.process.pid, signal.SIGINT)
    assert command.wait() == 0 and "Traceback" not in command.err
    wait_until(lambda: not descendants(command.mark), 60)


def test_the_link_opens_each_cells_mean_in_a_browser(tmp_path):
    browsers = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    runs = [*seeds("one", [0.5, 0.75]), *seeds("one", [0.125, 0.375], n_clusters=10), record(dataset="other")]
    port = free_port()
    command = Command(tmp_path, "ui", "--results", folder(tmp_path / "results", runs), "--port", port)

    with answering(port, command.process) as uri, browsers.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page(
            viewport={"width": 1900, "height": 900}
        )
        page.route(lambda url: not url.startswith(uri), lambda route: route.abort())
        page.set_default_timeout(180_000)
        page.goto(wait_until(lambda: command.out.strip()))
        cells = page.locator('.ag-cell[col-id="metrics.`acc`"]', has_text="average")
        cells.nth(2).wait_for()

        assert sorted(float(text.split()[0]) for text in cells.all_inner_texts()) == [0.25, 0.5, 0.625]
        assert {"Dataset", "nmi", "fit_seconds", "peak_memory_mb"} <= set(
            page.inner_text(".ag-header").split()
        )
