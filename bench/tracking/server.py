"""MLflow's own UI on a results folder."""

import os
import socket
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

from bench.errors import InputError
from bench.tracking.database import database_uri

HOST = "127.0.0.1"


def require_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot serve on port {port} ({error}); choose another with --port") from error


def serve(database: Path, port: int) -> NoReturn:
    """Become the server, so that stopping this process stops it."""
    arguments = ["--backend-store-uri", database_uri(database), "--host", HOST, "--port", str(port)]
    # Without these it starts a dozen processes, and looks for artifacts in the current directory.
    arguments += ["--workers", "1", "--no-serve-artifacts", "--uvicorn-opts", "--log-level warning"]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    command = [sys.executable, "-P", "-m", "mlflow", "ui", *arguments]
    if sys.platform == "win32":
        # There `execve` splits arguments at their spaces, and leaves the server detached from the console.
        sys.exit(subprocess.call(command, env=environment))
    os.execve(sys.executable, command, environment)
