"""Runs jobs on the workers of a Dask scheduler. Only this side writes results."""

import logging
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from weakref import WeakKeyDictionary

from bench.errors import InputError
from bench.runner.process.dask_worker import Parcel, file_digest, work
from bench.runner.process.job import Device, Inputs, Job, Outcome
from bench.runner.process.launcher import Abandoned

try:
    from distributed import Client, Future
except ImportError as error:
    raise InputError("--scheduler needs Dask: install this package with its `cluster` extra") from error

CONNECT_SECONDS = 10
POLL_SECONDS = 0.5
log = logging.getLogger(__name__)


class Cluster:
    copy_up_to = 256 * 2**20
    """Larger mapped files would swamp the scheduler, so workers read their own copy."""

    def __init__(self, scheduler: str, device: Device) -> None:
        try:
            self._client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach the Dask scheduler at {scheduler}: {error}") from error
        self._scheduler = scheduler
        self._parcels: WeakKeyDictionary[Inputs, Future] = WeakKeyDictionary()
        self._guard = threading.Lock()
        workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
        offers_gpu = any(worker["resources"].get("GPU") for worker in workers)
        self._on_gpu = device == "cuda" or (device == "auto" and offers_gpu)
        if not workers or (self._on_gpu and not offers_gpu):
            kind = " started with --resources GPU=1" if self._on_gpu else ""
            log.warning("Waiting for a worker%s to join %s", kind, scheduler)

    def run(
        self, job: Job, inputs: Inputs, on_progress: Callable[[str], None], stop: Callable[[], bool]
    ) -> Outcome:
        """Blocks until the run ends. Dask repeats it elsewhere if its worker dies."""
        try:
            future = self._client.submit(
                work,
                replace(job, device="cuda" if self._on_gpu else "cpu"),
                self._parcel(inputs),
                _method_sources(job),
                pure=False,
                resources={"GPU": 1} if self._on_gpu else None,
            )
            while not stop():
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

    def _parcel(self, inputs: Inputs) -> Future:
        """Sent once, and as a task: scattered data would be lost with the worker that holds it."""
        with self._guard:
            if inputs not in self._parcels:
                digests = {path: file_digest(path) for path in inputs.mapped_files}
                warnings.filterwarnings("ignore", "Sending large graph")
                self._parcels[inputs] = self._client.submit(Parcel, inputs, digests, pure=False)
            return self._parcels[inputs]

    def close(self) -> None:
        """The scheduler then cancels what is still going, and the workers end those runs."""
        self._client.close()


def _method_sources(job: Job) -> dict[str, bytes]:
    """A method named as `file.py:Class` travels with its runs, as do the modules in and under its folder."""
    home = Path(job.spec.method_reference.rpartition(":")[0])
    files = [home, *map(Path, job.spec.method_modules)] if home.suffix == ".py" else []
    return {
        file.relative_to(home.parent).as_posix(): file.read_bytes()
        for file in files
        if file.is_relative_to(home.parent)
    }
