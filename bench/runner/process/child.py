"""The first steps of a run's process. Light, since the supervisor imports it too."""

import ctypes
import faulthandler
import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

LOG = "log"
_PR_SET_CHILD_SUBREAPER = 36


def child_main(connection: Connection, folder: Path) -> None:
    # What a method prints must not reach standard output, where `--json` goes.
    descriptor = os.open(folder / LOG, os.O_WRONLY | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    sys.stdout = open(1, "w", buffering=1, encoding="utf-8", errors="replace")  # noqa: SIM115
    sys.breakpointhook = _no_terminal
    # Cached bytecode goes by size and whole seconds, and so can miss an edit.
    sys.dont_write_bytecode = True
    faulthandler.enable()
    adopt_orphans()
    if sys.platform != "win32":
        # A group, not a session: Linux schedules each session alike, which would undo a user's `nice`.
        os.setpgid(0, 0)
        # So that a run which is ended for a limit first says where it was.
        faulthandler.register(signal.SIGUSR1, all_threads=True, chain=True)
    threading.Thread(target=_die_with_supervisor, daemon=True).start()

    from bench.runner.process.execute import serve

    # The first full collection would walk the imported modules and copy their shared pages: 0.3 s a run.
    gc.freeze()
    serve(connection, folder)
    sys.stdout.flush()
    sys.stderr.flush()
    # Threads that the method left running must not hold up the grid.
    os._exit(0)


def adopt_orphans() -> None:
    """On Linux, a descendant whose parent ends becomes our child, even if it has a session of its own."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def _no_terminal(*arguments: object, **keywords: object) -> None:
    raise RuntimeError("breakpoint() has no terminal in a run's own process; add --debug")


def _die_with_supervisor() -> None:
    supervisor = multiprocessing.parent_process()
    assert supervisor is not None
    supervisor.join()
    kill(psutil.Process().children(recursive=True))
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(1)
