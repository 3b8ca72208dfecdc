"""`python -m bench` in a process of its own, forked with its imports done so that it starts at once."""

import json
import multiprocessing
import os
import signal
import socket
import sys
import time
import uuid
from contextlib import suppress

import psutil
import pytest

PATIENCE = 600
_warm = multiprocessing.get_context("forkserver")
_warm.set_forkserver_preload(
    ["bench.runner.coordinator", "bench.report.api", "bench.tracking.mirror", "bench.tracking.database"]
)
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and process table")


def _main(arguments, output, environment):
    os.setsid()
    # A shell makes its background jobs ignore Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ.update(environment)
    for descriptor, suffix in ((1, ".out"), (2, ".err")):
        os.dup2(os.open(output.with_suffix(suffix), os.O_WRONLY | os.O_CREAT), descriptor)
    from bench.cli import main

    sys.exit(main(arguments))


class Command:
    def __init__(self, scratch, *arguments, **variables):
        self.mark = uuid.uuid4().hex
        self._output = scratch / self.mark
        environment = {**os.environ, **variables, "BENCH_TEST_MARK": self.mark}
        self.process = _warm.Process(target=_main, args=([*map(str, arguments)], self._output, environment))
        # Otherwise a failed test that leaves its command running would hang pytest's exit.
        self.process.daemon = True
        self.process.start()

    def wait(self, seconds=PATIENCE):
        self.process.join(seconds)
        assert self.process.exitcode is not None, self.err
        return self.process.exitcode

    @property
    def out(self):
        return self._output.with_suffix(".out").read_text()

    @property
    def err(self):
        return self._output.with_suffix(".err").read_text()

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


def descendants(mark):
    """Live processes that inherited this mark, whoever their parent is by now."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("BENCH_TEST_MARK") == mark:
                found.append(process)
    return found


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the awaited condition never held"
        time.sleep(0.02)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def mlflow_runs(uri):
    """Every live run, read with MLflow's own client."""
    import bench.tracking  # noqa: F401  It turns telemetry off.

    from mlflow import MlflowClient  # isort: skip

    client = MlflowClient(uri)
    return client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])


def folder_runs(results):
    from bench.tracking.database import database_uri

    return mlflow_runs(database_uri(results / "mlflow.db"))
