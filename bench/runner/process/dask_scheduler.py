"""Runs jobs on the workers of a Dask scheduler. Only this side writes results."""

import logging
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from weakref import WeakKeyDictionary

from bench.errors import InputError
from bench.revisions import files_of
from bench.runner.process.dask_worker import WorkerInputs, file_checksum, work
from bench.runner.process.inputs import Inputs
from bench.runner.process.job import Device, Job, Outcome
from bench.runner.process.launcher import Abandoned

try:
    from distributed import Client, Future
except ImportError as error:
    raise InputError("--scheduler needs Dask: run `pip install '.[cluster]'` in a clone") from error

CONNECT_SECONDS = 10
POLL_SECONDS = 0.5
NEWS_SECONDS = 2
log = logging.getLogger(__name__)
_client_log = logging.getLogger("distributed.client")


class DaskBackend:
    copy_up_to = 256 * 2**20
    """Larger mapped files would swamp the scheduler, so workers read their own copy."""

    def __init__(self, scheduler: str, device: Device) -> None:
        try:
            self._client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach the Dask scheduler at {scheduler}: {error}") from error
        self._scheduler = scheduler
        _client_log.addFilter(_has_no_traceback)
        self._sent: WeakKeyDictionary[Inputs, Future] = WeakKeyDictionary()
        self._guard = threading.Lock()
        self._on_gpu = device == "cuda" or (device == "auto" and self._has_worker(with_gpu=True))
        self._asked_at, self._news = 0.0, ""
        if news := self._waiting():
            log.warning("%s", news.replace("waiting", "Waiting", 1))

    def _has_worker(self, with_gpu: bool) -> bool:
        workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
        return any(worker["resources"].get("GPU") or not with_gpu for worker in workers)

    def _waiting(self) -> str:
        """What holds the runs up, if anything. Every queued run asks, so the answer is kept a while."""
        if time.monotonic() - self._asked_at > NEWS_SECONDS:
            self._asked_at = time.monotonic()
            kind = " started with --resources GPU=1" if self._on_gpu else ""
            waiting = f"waiting for a worker{kind} to join {self._scheduler}"
            self._news = "" if self._has_worker(self._on_gpu) else waiting
        return self._news

    def run(
        self, job: Job, inputs: Inputs, on_progress: Callable[[str], None], stop: Callable[[], bool]
    ) -> Outcome:
        """Blocks until the run ends. Dask repeats it elsewhere if its worker dies."""
        try:
            future = self._client.submit(
                work,
                replace(job, device="cuda" if self._on_gpu else "cpu"),
                self._send(inputs),
                _method_sources(job),
                pure=False,
                resources={"GPU": 1} if self._on_gpu else None,
            )
            while not stop():
                on_progress(self._waiting())
                with suppress(TimeoutError):
                    fault = future.exception(POLL_SECONDS)
                    return Outcome("failed", f"on the cluster: {fault!r}") if fault else future.result()
        except Exception as error:
            if not stop():
                raise InputError(
                    f"lost the Dask scheduler at {self._scheduler} ({type(error).__name__}). "
                    "Finished runs are kept; repeat the command to go on."
                ) from error
        raise Abandoned

    def _send(self, inputs: Inputs) -> Future:
        """Sent once, and as a task: scattered data would be lost with the worker that holds it."""
        with self._guard:
            if inputs not in self._sent:
                checksums = {path: file_checksum(path) for path in inputs.mapped_files}
                warnings.filterwarnings("ignore", "Sending large graph")
                self._sent[inputs] = self._client.submit(WorkerInputs, inputs, checksums, pure=False)
            return self._sent[inputs]

    def close(self) -> None:
        """The scheduler then cancels what is still going, and the workers end those runs."""
        self._client.close()
        _client_log.removeFilter(_has_no_traceback)


def _has_no_traceback(record: logging.LogRecord) -> bool:
    """Dask logs one for a lost scheduler, which `run` reports in a sentence."""
    return not record.exc_info


def _method_sources(job: Job) -> dict[str, bytes]:
    """A method named by its file travels with its runs, as do its other files in and under that folder."""
    own = Path(job.spec.method_file or "")
    if not job.spec.method_reference.startswith(str(own)) or not own.is_file():
        return {}
    files = [file for file in [own, *files_of(own, job.spec.method_code)] if file.is_relative_to(own.parent)]
    return {file.relative_to(own.parent).as_posix(): file.read_bytes() for file in files}
