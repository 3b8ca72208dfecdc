"""Runs jobs on this machine, through the supervisor."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Client
from typing import Any

from bench.runner.plan.resolve import search_path
from bench.runner.process.job import Inputs, Job, Outcome

POLL_SECONDS = 0.1
EXIT_SECONDS = 3


class Abandoned(Exception):
    """The run was stopped from outside, so it has no outcome."""


class Launcher:
    copy_up_to = 0
    """Runs here can map the same files as we do."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._key = os.urandom(32)
        self._supervisors: dict[bool, tuple[subprocess.Popen[bytes], str]] = {}
        """Each with its address, by whether its runs use torch."""
        self._guard = threading.Lock()

    def run(
        self, job: Job, inputs: Inputs, on_progress: Callable[[str], None], stop: Callable[[], bool]
    ) -> Outcome:
        """Blocks until the run ends. Several threads may call it at once."""
        outcome: Outcome | None = None
        try:
            with Client(self._address(job.uses_torch), authkey=self._key) as connection:
                connection.send((job.timeout, job.max_memory))
                connection.send(job)
                connection.send_bytes(inputs.packed)
                while not stop():
                    match connection.recv() if connection.poll(POLL_SECONDS) else None:
                        case str(progress):
                            on_progress(progress)
                        case Outcome() as answer:
                            outcome = answer
                        case (status, reason, log):
                            return replace(outcome or Outcome(status, reason), log=log)
        except (EOFError, OSError) as error:
            if not stop():
                return Outcome("failed", f"the process that supervises runs was lost ({error!r})")
        raise Abandoned

    def _address(self, with_torch: bool) -> str:
        with self._guard:
            if with_torch not in self._supervisors or self._supervisors[with_torch][0].poll() is not None:
                self._supervisors[with_torch] = self._start(with_torch)
            return self._supervisors[with_torch][1]

    def _start(self, with_torch: bool) -> tuple[subprocess.Popen[bytes], str]:
        environment = {f"{pool}_NUM_THREADS": str(self._threads) for pool in ("OMP", "MKL", "OPENBLAS")}
        environment["PYTHONPATH"] = os.pathsep.join(path or "." for path in search_path())
        # In a group of its own, Ctrl-C reaches the coordinator alone, which then stops in order.
        apart: dict[str, Any] = {"process_group": 0}
        if sys.platform == "win32":
            apart = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
        supervisor = subprocess.Popen(
            # Without -P, a user's bench.py or methods.py in the working folder would hide our packages.
            [sys.executable, "-P", "-m", "bench.runner.process.supervisor"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | environment,
            **apart,
        )
        assert supervisor.stdin and supervisor.stdout
        supervisor.stdin.write(pickle.dumps((self._key, with_torch)))
        supervisor.stdin.flush()
        return supervisor, supervisor.stdout.readline().decode().strip()

    def close(self) -> None:
        """End every run that is still going."""
        with self._guard:
            while self._supervisors:
                supervisor, _ = self._supervisors.popitem()[1]
                with suppress(subprocess.TimeoutExpired):
                    supervisor.communicate(timeout=EXIT_SECONDS)
                supervisor.kill()
