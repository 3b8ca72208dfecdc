"""What a Dask worker does with a job: check its data, then run it as any machine would."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from pathlib import Path

from bench.files import atomic, checksum
from bench.runner.job import Inputs, Job, Outcome
from bench.runner.launcher import Launcher

_guard = threading.Lock()
_busy_slots: set[int] = set()
_launcher = cache(Launcher)


@dataclass(frozen=True)
class Parcel:
    inputs: Inputs
    digests: dict[str, str]
    """Of the mapped files, as the coordinator has them."""


def work(job: Job, parcel: Parcel, method_source: bytes | None) -> Outcome:
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    for path, digest in parcel.digests.items():
        if not Path(path).is_file():
            return Outcome("failed", f"worker {worker.address} needs a copy of {path}, at that path")
        if file_digest(path) != digest:
            return Outcome("failed", f"{path} on worker {worker.address} differs from the coordinator's")
    if method_source is not None:
        job = _with_method_file(job, method_source, Path(worker.local_directory))
    with _slot() as slot:
        with _guard:
            launcher = _launcher(job.threads)
        # Dask cannot interrupt a task, so the run watches for its own cancellation.
        return launcher.run(
            replace(job, slot=slot), parcel.inputs, lambda progress: None, lambda: task.state == "cancelled"
        )


def file_digest(path: str) -> str:
    status = Path(path).stat()
    return _digest(path, status.st_size, status.st_mtime_ns)


@cache
def _digest(path: str, size: int, modified: int) -> str:
    return checksum(path)


def _with_method_file(job: Job, source: bytes, scratch: Path) -> Job:
    """The worker's own copy comes first, as the modules that it imports lie beside it."""
    home, _, class_name = job.spec.method_reference.rpartition(":")
    if Path(home).is_file() and Path(home).read_bytes() == source:
        return job
    copy = scratch / f"method_{hashlib.sha256(source).hexdigest()}.py"
    with atomic(copy) as stream:
        stream.write(source)
    return replace(job, spec=job.spec.model_copy(update={"method_reference": f"{copy}:{class_name}"}))


@contextmanager
def _slot() -> Iterator[int]:
    """The lowest number that no other run on this worker holds, and so a GPU of its own."""
    with _guard:
        slot = next(number for number in count() if number not in _busy_slots)
        _busy_slots.add(slot)
    try:
        yield slot
    finally:
        _busy_slots.discard(slot)
