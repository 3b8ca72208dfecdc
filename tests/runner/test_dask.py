"""Runs on a real Dask cluster, whose workers are processes on this machine."""

import os
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

import bench
from bench.cli import main
from bench.runner.plan.grid import Grid, plan
from bench.runner.process.inputs import Inputs
from bench.runner.process.job import Job
from bench.store.folder import Store
from tests.commands import Command, folder_runs, free_port, linux_only, wait_until

distributed = pytest.importorskip("distributed")
pytestmark = [linux_only, pytest.mark.slow]
OWN = Path(__file__).with_name("own_methods.py")


@pytest.fixture(scope="module")
def cluster():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=2, **options) as local:
        yield local


def gated(cluster, folder):
    grid = ["--methods", f"{OWN}:Gated", "--datasets", "breast_cancer", "--set", f"folder={folder}"]
    where = ["--scheduler", cluster.scheduler_address, "--results", folder / "results"]
    command = Command(folder, "run", *grid, "--seeds", 2, *where, "--json")
    (waiting,) = wait_until(lambda: list(folder.glob("*.pid")))
    return command, psutil.Process(int(waiting.stem))


def ended(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_scores_equal_the_local_ones(cluster, tmp_path):
    grid = ["run", "--methods", "kmeans_concat,msrl", "--datasets", "digits_descriptors", "--seeds", 2]
    grid += ["--effort", "quick", "--threads", 1, "--json", "--results"]
    there = Command(tmp_path, *grid, tmp_path / "there", "--scheduler", cluster.scheduler_address)
    here = Command(tmp_path, *grid, tmp_path / "here")

    assert (there.wait(), here.wait()) == (0, 0), there.err
    scores = [{row["id"]: (row["acc"], row["nmi"]) for row in command.rows} for command in (there, here)]
    assert scores[0] == scores[1] and len(scores[0]) == 4


def test_a_stopped_coordinator_leaves_no_run_on_the_workers(cluster, tmp_path):
    command, run = gated(cluster, tmp_path)

    command.process.kill()

    wait_until(lambda: ended(run), 30)


def test_a_killed_worker_loses_nothing_and_leaves_no_orphan(cluster, tmp_path):
    command, run = gated(cluster, tmp_path)
    pids = {nanny.pid for nanny in cluster.workers.values()}
    (worker,) = [parent for parent in run.parents() if parent.pid in pids]
    helpers = worker.children(recursive=True)

    worker.kill()

    wait_until(lambda: all(map(ended, helpers)), 30)
    (tmp_path / "open").touch()
    assert command.wait() == 0, command.err
    assert sorted(record.seed for record in Store(tmp_path / "results").records()) == [0, 1]
    assert len(folder_runs(tmp_path / "results")) == 2


@pytest.fixture
def backend(cluster):
    from bench.runner.process.dask_scheduler import DaskBackend

    made = DaskBackend(cluster.scheduler_address, "auto")
    yield made
    made.close()


def job_on(dataset, method="kmeans_concat"):
    (run,) = plan(Grid([method], [dataset], clusters=2, seeds=1)).runs
    return Job(run.spec, 1, "auto", None, None, False)


def outcome(backend, job, inputs):
    return backend.run(job, inputs, lambda progress: None, lambda: False)


def test_a_large_file_is_read_on_the_worker_and_checked_by_content(backend, tmp_path):
    file, rng = tmp_path / "view.npy", np.random.default_rng(0)
    np.save(file, rng.random((50, 4)))
    dataset = bench.load([np.load(file, mmap_mode="r")])
    job, inputs = job_on(dataset), Inputs.of(dataset, False)

    assert inputs.mapped_files == [str(file)]
    assert outcome(backend, job, inputs).status == "ok"
    np.save(tmp_path / "other.npy", rng.random((50, 4)))
    (tmp_path / "other.npy").replace(file)
    assert "differs from the coordinator's" in outcome(backend, job, inputs).reason
    file.unlink()
    assert f"needs a copy of {file}" in outcome(backend, job, inputs).reason


def test_a_method_file_reaches_a_worker_that_lacks_it(backend, tmp_path, monkeypatch):
    dataset = bench.load("breast_cancer")
    job = job_on(dataset, f"{OWN}:Sound")
    absent = str(tmp_path / "absent.py")
    elsewhere = job.spec.model_copy(update={"method_reference": f"{absent}:Sound", "method_file": absent})
    monkeypatch.setattr(
        "bench.runner.process.dask_scheduler._method_sources", lambda job: {"own.py": OWN.read_bytes()}
    )

    assert outcome(backend, replace(job, spec=elsewhere), Inputs.of(dataset, False)).status == "ok"


def test_a_gpu_run_waits_for_a_worker_with_a_gpu(cluster, tmp_path):
    where = ["--scheduler", cluster.scheduler_address, "--device", "cuda", "--results", tmp_path / "results"]
    command = Command(tmp_path, "run", "--methods", "kmeans_concat", "--datasets", "breast_cancer", *where)

    def waiting():
        return [task for task in list(cluster.scheduler.tasks.values()) if task.state == "no-worker"]

    assert wait_until(waiting)[0].resource_restrictions == {"GPU": 1}
    assert "--resources GPU=1" in command.err
    os.kill(command.process.pid, signal.SIGINT)
    assert command.wait(5) == 130


def test_a_lost_scheduler_ends_the_wait_for_a_worker_without_a_traceback(tmp_path):
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as empty:
        where = ["--scheduler", empty.scheduler_address, "--results", tmp_path / "results"]
        command = Command(
            tmp_path, "run", "--methods", "kmeans_concat", "--datasets", "breast_cancer", *where
        )
        wait_until(lambda: empty.scheduler.tasks and "waiting for a worker" in command.err)

    assert command.wait() == 2
    assert "lost the Dask scheduler" in command.err and "Traceback" not in command.err, command.err


def test_an_unreachable_scheduler_is_named(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("bench.runner.process.dask_scheduler.CONNECT_SECONDS", 0.2)
    address = f"tcp://127.0.0.1:{free_port()}"

    assert (
        main(["run", "--methods", "kmeans_concat", "--scheduler", address, "--results", str(tmp_path)]) == 2
    )
    assert f"cannot reach the Dask scheduler at {address}" in capsys.readouterr().err
