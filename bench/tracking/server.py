"""MLflow's own UI on a results folder."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from bench.errors import InputError
from bench.heartbeat import working
from bench.tracking import view
from bench.tracking.ledger import DATABASE, FOLDER

HOST = "127.0.0.1"


def require_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot serve on port {port} ({error}); choose another with --port") from error


def serve(results: Path, port: int) -> None:
    """Print the link once the server answers, and go on until Ctrl-C."""
    from mlflow import MlflowClient

    from bench.tracking.database import database_uri
    from bench.tracking.mirror import experiments

    client = MlflowClient(uri := database_uri(results / DATABASE))
    found = experiments(client)
    for experiment in found:
        if experiment.tags.get(view.TAG) != view.STATE:
            client.set_experiment_tag(experiment.experiment_id, view.TAG, view.STATE)
    arguments = ["--backend-store-uri", uri, "--artifacts-destination", (results / FOLDER).as_uri()]
    with _server([*arguments, "--host", HOST, "--port", str(port), "--workers", "1"]) as server:
        with working("Starting the MLflow UI"):
            while server.poll() is None and not _answers(port):
                time.sleep(0.1)
        if server.poll() is None:
            print("The MLflow UI is ready (Ctrl-C stops it):", file=sys.stderr, flush=True)
            print(
                view.link(f"http://{HOST}:{port}", sorted(each.experiment_id for each in found)), flush=True
            )
        while server.poll() is None:
            time.sleep(0.2)


@contextmanager
def _server(arguments: list[str]) -> Iterator["subprocess.Popen[bytes]"]:
    """What it prints is shown only if it ends by itself: it answers Ctrl-C with tracebacks."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # With jobs it would start a dozen processes.
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    command = [
        sys.executable,
        "-P",
        "-m",
        "mlflow",
        "ui",
        *arguments,
        "--uvicorn-opts",
        "--log-level warning",
    ]
    with tempfile.TemporaryFile() as printed:
        server = subprocess.Popen(command, env=environment, stdout=printed, stderr=printed)
        try:
            yield server
            printed.seek(0)
            raise InputError(f"the MLflow UI ended:\n{printed.read()[-2000:].decode(errors='replace')}")
        except KeyboardInterrupt:
            pass
        finally:
            with suppress(psutil.Error):
                for process in psutil.Process(server.pid).children(recursive=True):
                    process.terminate()
            server.terminate()
            server.wait()


def _answers(port: int) -> bool:
    """The server listens only once it has loaded."""
    with suppress(OSError), socket.create_connection((HOST, port), timeout=1):
        return True
    return False
