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
from typing import TYPE_CHECKING, Any

from bench.method_lookup.importing import search_path
from bench.runner.process.job import Job, Outcome

if TYPE_CHECKING:
    from bench.runner.process.inputs import Inputs

POLL_SECONDS = 0.1
EXIT_SECONDS = 3


class Abandoned(Exception):
    """The run was stopped from outside, so it has no outcome."""


class Launcher:
    copy_up_to = 0
    """Runs here can map the same files as we do."""

    def __init__(self) -> None:
        self._key = os.urandom(32)
        self._supervisors: dict[tuple[str, ...], tuple[subprocess.Popen[bytes], str]] = {}
        """Each with its address, by the libraries that its runs start with."""
        self._guard = threading.Lock()

    def run(
        self, job: Job, inputs: "Inputs", on_progress: Callable[[str], None], stop: Callable[[], bool]
    ) -> Outcome:
        """Blocks until the run ends. Several threads may call it at once."""
        answer: Outcome | None = None
        try:
            with Client(self.ready(job.libraries), authkey=self._key) as connection:
                connection.send((job.timeout, job.max_memory))
                connection.send(job)
                connection.send_bytes(inputs.packed)
                while not stop():
                    match connection.recv() if connection.poll(POLL_SECONDS) else None:
                        case str(progress):
                            on_progress(progress)
                        case bytes(pickled):
                            answer = pickle.loads(pickled)
                        case (status, reason, peak_with_children, log):
                            outcome = replace(answer or Outcome(status, reason), log=log)
                            if peak := outcome.fields.get("peak_memory_mb"):
                                outcome.fields["peak_memory_mb"] = max(peak, peak_with_children)
                            return outcome
        except (EOFError, OSError) as error:
            if not stop():
                return Outcome("failed", f"the process that supervises runs was lost ({error!r})")
        raise Abandoned

    def ready(self, libraries: tuple[str, ...]) -> str:
        """The address of a supervisor, which goes on to import what such runs need."""
        with self._guard:
            if libraries not in self._supervisors or self._supervisors[libraries][0].poll() is not None:
                self._supervisors[libraries] = self._start(libraries)
            return self._supervisors[libraries][1]

    def _start(self, libraries: tuple[str, ...]) -> tuple[subprocess.Popen[bytes], str]:
        # No pool of threads may exist before a run is forked; each run then sets its own number.
        environment = {f"{pool}_NUM_THREADS": "1" for pool in ("OMP", "MKL", "OPENBLAS")}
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
        supervisor.stdin.write(pickle.dumps((self._key, libraries)))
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
