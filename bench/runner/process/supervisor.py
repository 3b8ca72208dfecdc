"""A small process that starts each run from a forkserver, enforces its limits and leaves nothing behind.

It is a program of its own, not the coordinator, for three reasons: it outlives a `kill -9` of the coordinator
long enough to end the runs; it may have children where a Dask worker may not; and `multiprocessing` does not
import a user's script again. It passes messages on without reading them, so it imports nothing heavy.
"""

import multiprocessing
import os
import pickle
import signal
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Listener
from pathlib import Path
from typing import Any

import psutil
from humanfriendly import format_size

from bench.runner.process.child import child_main

START_METHOD = "forkserver" if sys.platform == "linux" else "spawn"
# The same for every grid, so that a run's memory does not depend on its company; runs that use torch have a
# supervisor of their own. Importing these must compute nothing: a thread pool started before the fork
# hangs the child.
PRELOAD = ["bench.runner.process.execute", "sklearn.cluster"]
TORCH_PRELOAD = ["bench.runner.process.torch_device"]
POLL_SECONDS = 0.05
LOG_BYTES = 2**22
_starting = threading.Lock()


@dataclass(frozen=True)
class Limits:
    seconds: float | None
    memory: int | None


def main() -> None:
    # On Windows, a process that starts with this pipe as its standard input hangs while we wait to read it.
    orders = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    key, with_torch = pickle.load(orders)
    multiprocessing.set_start_method(START_METHOD)
    multiprocessing.set_forkserver_preload(TORCH_PRELOAD * with_torch + PRELOAD)
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as logs,
        Listener(authkey=key, backlog=64) as listener,
    ):
        try:
            threading.Thread(target=_accept, args=(listener, logs), daemon=True).start()
            print(listener.address, flush=True)
            # The pipe closes when the coordinator ends, however it ends.
            orders.read()
        finally:
            _kill(psutil.Process().children(recursive=True))


def _accept(listener: Listener, logs: str) -> None:
    while True:
        with suppress(EOFError, ConnectionError, multiprocessing.AuthenticationError):
            threading.Thread(target=_supervise, args=(listener.accept(), logs), daemon=True).start()


def _supervise(client: Connection, logs: str) -> None:
    """Relay one run's messages, then send (status, reason, log), which counts if it gave no outcome."""
    with client, suppress(EOFError, OSError):
        limits = Limits(*client.recv())
        log = Path(logs, str(threading.get_ident()))
        log.write_bytes(b"")
        ours, theirs = multiprocessing.Pipe()
        process = multiprocessing.Process(target=child_main, args=(theirs, str(log)))
        with _starting, theirs:
            process.start()
        with ours:
            try:
                for _part in ("job", "inputs"):
                    message = client.recv_bytes()
                    with suppress(OSError):
                        ours.send_bytes(message)
                del message
                breach = _watch(process, ours, client, limits)
                if breach:
                    _ask_for_stack(process)
            finally:
                _end(process)
        client.send((*(breach or _death(process.exitcode)), _tail(log)))
        process.close()


def _watch(process: Any, child: Connection, client: Connection, limits: Limits) -> tuple[str, str] | None:
    started = next_check = time.monotonic()
    memory = limits.memory or int(0.9 * psutil.virtual_memory().total)
    family: list[psutil.Process] = []
    next_census = started
    while True:
        alive = process.is_alive()
        try:
            message = child.recv_bytes() if child.poll(POLL_SECONDS) else None
        except (EOFError, OSError):
            # A closed pipe is an end of file or a reset on Unix, and a broken pipe on Windows.
            process.join(2)
            return None
        if message is not None:
            client.send_bytes(message)
        elif not alive:
            return None
        if (now := time.monotonic()) < next_check:
            continue
        next_check = now + POLL_SECONDS
        if client.poll():
            raise EOFError("the run is no longer wanted")
        if limits.seconds is not None and now - started > limits.seconds:
            return "timeout", f"not finished after {limits.seconds:g} s"
        if now >= next_census:
            # Listing descendants scans every process, so it is done less often.
            family, next_census = _family(process.pid), now + 1
        if sum(map(_own_memory, family)) > memory:
            return "out_of_memory", f"used more than {format_size(memory, binary=True)}"


def _ask_for_stack(process: Any) -> None:
    """The run writes where it is to its log, and dies."""
    if sys.platform != "win32":
        family = _family(process.pid)
        with suppress(ProcessLookupError):
            os.kill(process.pid, signal.SIGUSR1)
        process.join(1)
        _kill(family)


def _family(pid: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    return []


def _own_memory(process: psutil.Process) -> int:
    """Resident bytes less mapped files, which the system can drop at will. Only Linux tells those apart."""
    with suppress(psutil.Error):
        usage = process.memory_info()
        return usage.rss - getattr(usage, "shared", 0)
    return 0


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def _end(process: Any) -> None:
    if process.is_alive():
        _kill(_family(process.pid))
    if sys.platform != "win32":
        # The group also holds what a crashed run had started.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.join()


def _death(code: int | None) -> tuple[str, str]:
    if code is None or code >= 0:
        return "failed", f"the process exited with status {code} before giving a result"
    name = signal.Signals(-code).name
    hint = ", as when the system runs out of memory" if name == "SIGKILL" else ""
    return "failed", f"the process was killed by {name} ({signal.strsignal(-code)}){hint}"


def _tail(log: Path) -> str:
    with log.open("rb") as stream:
        stream.seek(max(log.stat().st_size - LOG_BYTES, 0))
        text = stream.read().decode(errors="replace")
    # After a crash Python lists hundreds of modules, which would crowd out the traceback.
    return text.partition("\nExtension modules: ")[0]


if __name__ == "__main__":
    main()
