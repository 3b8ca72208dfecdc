"""What a Dask worker does with a job: check its data, then run it as any machine would."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from pathlib import Path

from bench.files import atomic, checksum, fingerprint
from bench.runner.process.job import Inputs, Job, Outcome
from bench.runner.process.launcher import Launcher

_guard = threading.Lock()
_busy_slots: set[int] = set()
_launcher = cache(Launcher)


@dataclass(frozen=True)
class Parcel:
    inputs: Inputs
    digests: dict[str, str]
    """Of the mapped files, as the coordinator has them."""


def work(job: Job, parcel: Parcel, sources: dict[str, bytes]) -> Outcome:
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    for path, digest in parcel.digests.items():
        if not Path(path).is_file():
            return Outcome("failed", f"worker {worker.address} needs a copy of {path}, at that path")
        if file_digest(path) != digest:
            return Outcome("failed", f"{path} on worker {worker.address} differs from the coordinator's")
    if sources:
        job = _with_method_files(job, sources, Path(worker.local_directory))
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


def _with_method_files(job: Job, sources: dict[str, bytes], scratch: Path) -> Job:
    """The worker's own copy comes first, as other files that the method reads may lie beside it."""
    home, _, class_name = job.spec.method_reference.rpartition(":")
    own = {Path(home).parent / name: source for name, source in sources.items()}
    if all(file.is_file() and file.read_bytes() == source for file, source in own.items()):
        return job
    folder = scratch / f"method_{fingerprint({name: source.hex() for name, source in sources.items()})}"
    for name, source in sources.items():
        with atomic(folder / name) as stream:
            stream.write(source)
    copy = folder / next(iter(sources))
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
