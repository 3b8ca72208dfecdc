"""A small process that starts each run from a forkserver, enforces its limits and leaves nothing behind.

It is a program of its own, not the coordinator, for three reasons: it outlives a `kill -9` of the coordinator
long enough to end the runs; it may have children where a Dask worker may not; and `multiprocessing` does not
import a user's script again. It passes jobs and outcomes on unopened, so it imports nothing heavy.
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
from multiprocessing.connection import Connection, Listener
from pathlib import Path
from typing import Any

import psutil
from humanfriendly import format_size

from bench.runner.process.child import LOG, adopt_orphans, child_main, kill
from bench.runner.process.memory import MemoryWatch, family, memory_limit

# The same for every grid, so that a run's memory does not depend on its company; runs that need other
# libraries have a supervisor of their own. Importing these must start no pool of threads, which would hang
# a forked child.
PRELOAD = ["bench.runner.process.execute", "sklearn.cluster"]
PREPARED = {"torch": "bench.runner.process.torch_device"}
POLL_SECONDS = 0.05
LOG_BYTES = 2**22
LONGEST_SOCKET_FOLDER = 60
"""A socket's path has at most 104 bytes, and `multiprocessing` adds 32 to the folder's."""
_starting = threading.Lock()


def main() -> None:
    # On Windows, a process that starts with this pipe as its standard input hangs while we wait to read it.
    orders = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    key, libraries = pickle.load(orders)
    adopt_orphans()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if sys.platform != "win32" and len(os.fsencode(tempfile.gettempdir())) > LONGEST_SOCKET_FOLDER:
            tempfile.tempdir = "/tmp"
        try:
            _prepare_starts([*(PREPARED.get(name, name) for name in libraries), *PRELOAD])
            with Listener(authkey=key, backlog=64) as listener:
                threading.Thread(target=_accept, args=(listener, scratch), daemon=True).start()
                print(listener.address, flush=True)
                # The pipe closes when the coordinator ends, however it ends.
                orders.read()
        finally:
            kill(psutil.Process().children(recursive=True))


def _prepare_starts(preload: list[str]) -> None:
    multiprocessing.set_start_method("forkserver" if sys.platform == "linux" else "spawn")
    if sys.platform == "linux":
        from multiprocessing import forkserver

        forkserver.set_forkserver_preload(preload)
        forkserver.ensure_running()


def _accept(listener: Listener, scratch: str) -> None:
    while True:
        with suppress(EOFError, ConnectionError, multiprocessing.AuthenticationError):
            threading.Thread(target=_supervise, args=(listener.accept(), scratch), daemon=True).start()


def _supervise(client: Connection, scratch: str) -> None:
    """Relay one run's messages. Then say how its process ended, with the peak of memory and the log."""
    with (
        client,
        suppress(EOFError, OSError),
        tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder,
    ):
        seconds, limit = client.recv()
        Path(folder, LOG).touch()
        ours, theirs = multiprocessing.Pipe()
        process: Any = multiprocessing.Process(target=child_main, args=(theirs, Path(folder)))
        with _starting, theirs:
            process.start()
        memory = MemoryWatch(process.pid, limit or int(0.9 * memory_limit()))
        with ours:
            try:
                for _part in ("job", "inputs"):
                    message = client.recv_bytes()
                    with suppress(OSError):
                        ours.send_bytes(message)
                del message
                breach = _watch(process, ours, client, seconds, memory)
                if breach:
                    _ask_for_stack(process)
            finally:
                _end(process)
        client.send((*(breach or _death(process.exitcode)), memory.peak_mb, _tail(Path(folder, LOG))))
        process.close()


def _watch(
    process: Any, child: Connection, client: Connection, seconds: float | None, memory: MemoryWatch
) -> tuple[str, str] | None:
    started = time.monotonic()
    while True:
        alive = process.is_alive()
        try:
            message = child.recv() if child.poll(POLL_SECONDS) else None
        except (EOFError, OSError):
            # A closed pipe is an end of file or a reset on Unix, and a broken pipe on Windows.
            process.join(2)
            return None
        if isinstance(message, float):
            started += message
        elif message is not None:
            client.send(message)
        elif not alive:
            return None
        if client.poll():
            raise EOFError("the run is no longer wanted")
        if seconds is not None and time.monotonic() - started > seconds:
            return "timeout", f"not finished after {seconds:g} s"
        if memory.exceeded():
            return "out_of_memory", f"used more than {format_size(memory.limit, binary=True)}"


def _ask_for_stack(process: Any) -> None:
    """The run writes where it is to its log, and dies."""
    if sys.platform != "win32":
        members = family(process.pid)
        with suppress(ProcessLookupError):
            os.kill(process.pid, signal.SIGUSR1)
        process.join(1)
        kill(members)


def _end(process: Any) -> None:
    if process.is_alive():
        kill(family(process.pid))
    if sys.platform != "win32":
        # The group also holds what a crashed run had started.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.join()
    if sys.platform == "linux":
        # Runs are the forkserver's children, so ours in another group than its are what runs left behind.
        for child in psutil.Process().children():
            with suppress(ProcessLookupError, psutil.Error):
                if os.getpgid(child.pid) != os.getpgid(0):
                    kill(family(child.pid))
                    child.wait(1)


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
