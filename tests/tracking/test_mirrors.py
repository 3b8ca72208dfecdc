"""MLflow holds what the records hold, and can always be rebuilt from them."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
import urllib.request
from contextlib import closing, contextmanager, suppress

import pytest

import bench
from bench.cli import main
from bench.store.folder import Store
from bench.store.record import METRICS
from bench.tracking.database import database_uri, open_database
from bench.tracking.glance import not_in
from bench.tracking.mirrors import Mirrors
from tests.commands import Command, folder_runs, free_port, linux_only, mlflow_runs, wait_until
from tests.report.records import record
from tests.runner.own_methods import __file__ as OWN

pytestmark = linux_only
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
    curve = open_database(first_grid[1] / "mlflow.db").get_metric_history(run.info.run_id, "curve/train/loss")

    assert [(point.step, point.value) for point in curve] == [(0, 1), (1, 1 / 2), (2, 1 / 3)]


def test_an_awkward_path_is_taken_as_it_is(first_grid):
    assert [path.name for path in first_grid[1].parent.iterdir() if not path.suffix] == [ODD_NAME]


def test_only_url_syntax_is_escaped_in_a_databases_address(tmp_path):
    assert database_uri(tmp_path / "my résults 1%?" / "x.db").endswith("/my résults 1%25%3F/x.db")


def test_a_glance_at_the_database_finds_what_it_lacks(moved):
    mirrors = Mirrors(Store(moved))
    assert not mirrors.may_be_behind()

    Store(moved).put(record())

    assert mirrors.may_be_behind()
    assert not_in(moved / "mlflow.db", Store(moved).records()) == [record()]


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


def test_a_half_written_run_is_completed_and_a_repeated_run_replaced(moved):
    half_written = folder_runs(moved)[0].info.run_id
    open_database(moved / "mlflow.db").update_run(half_written, "RUNNING")
    for item in (record(status="timeout"), record(finished_at=2, details={"a=b (%)": 1, "../x": 2})):
        Store(moved).put(item)
        assert sync(moved) == 0

    assert accuracies(folder_runs(moved)) == recorded(moved)
    assert {run.info.status for run in folder_runs(moved)} == {"FINISHED"}


def test_merged_runs_reach_mlflow(moved, tmp_path):
    Store.create(tmp_path / "other").put(record())

    assert main(["merge", str(tmp_path / "other"), "--results", str(moved)]) == 0
    assert len(recorded(moved)) == 5 and accuracies(folder_runs(moved)) == recorded(moved)


def test_a_server_that_was_down_gets_the_runs_later_and_once(first_grid, moved, tmp_path):
    assert "Cannot log to http://127.0.0.1" in first_grid[0].err and "secret" not in first_grid[0].err
    port = free_port()
    options = ["--backend-store-uri", database_uri(tmp_path / "team.db"), "--workers", "1"]
    server = subprocess.Popen(
        [sys.executable, "-m", "mlflow", "server", *options, "--host", "127.0.0.1", "--port", str(port)],
        env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
        cwd=tmp_path,
        start_new_session=True,
    )
    with answering(port, server) as uri:
        bench.run("kmeans_concat", "breast_cancer", seeds=2, results=moved, tracking_uri=uri)
        assert sync(first_grid[1], "--tracking-uri", uri) == 0
        assert accuracies(mlflow_runs(uri)) == recorded(moved)
    assert sync(moved, "--tracking-uri", uri) == 1


def test_the_ui_serves_a_moved_folder_that_has_lost_its_database(moved, tmp_path):
    (moved / "mlflow.db").unlink()
    port = free_port()
    command = Command(tmp_path, "ui", "--results", moved, "--port", port)

    with answering(port, command.process) as uri:
        assert accuracies(mlflow_runs(uri)) == recorded(moved)
        assert b"<title>MLflow" in urllib.request.urlopen(uri).read()
        assert main(["ui", "--results", str(moved), "--port", str(port)]) == 2
