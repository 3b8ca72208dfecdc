"""What a Dask worker does with a job: check its data, then run it as any machine would."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from bench.files import atomic, checksum, fingerprint
from bench.mapped_files import Stamp, stamp
from bench.runner.process.inputs import Inputs
from bench.runner.process.job import Job, Outcome
from bench.runner.process.launcher import Launcher

_launcher = Launcher()


@dataclass(frozen=True)
class WorkerInputs:
    inputs: Inputs
    checksums: dict[str, str]
    """Of the mapped files, as the coordinator has them."""

    def fault(self, worker: str) -> Outcome | None:
        for path, expected in self.checksums.items():
            if not Path(path).is_file():
                return Outcome("failed", f"worker {worker} needs a copy of {path}, at that path")
            if file_checksum(path) != expected:
                return Outcome(
                    "failed", f"{path} on worker {worker} changed, or differs from the coordinator's"
                )
        return None


def work(job: Job, given: WorkerInputs, sources: dict[str, bytes]) -> Outcome:
    from distributed import get_worker

    worker = get_worker()
    task, scratch = worker.state.tasks[worker.get_current_task()], Path(worker.local_directory)
    if fault := given.fault(worker.address):
        return fault
    if sources:
        job = _with_method_files(job, sources, scratch)
    with host_slot(scratch.parent) as slot:
        # Dask cannot interrupt a task, so the run watches for its own cancellation.
        outcome = _launcher.run(
            replace(job, slot=slot), given.inputs, lambda progress: None, lambda: task.state == "cancelled"
        )
    return given.fault(worker.address) or outcome


def file_checksum(path: str) -> str:
    return _checksum(path, stamp(path))


@cache
def _checksum(path: str, as_of: Stamp) -> str:
    return checksum(path)


def _with_method_files(job: Job, sources: dict[str, bytes], scratch: Path) -> Job:
    """The worker's own copy comes first, as other files that the method reads may lie beside it."""
    home = str(job.spec.method_file)
    own = {Path(home).parent / name: source for name, source in sources.items()}
    if all(file.is_file() and file.read_bytes() == source for file, source in own.items()):
        return job
    folder = scratch / f"method_{fingerprint({name: source.hex() for name, source in sources.items()})}"
    for name, source in sources.items():
        with atomic(folder / name) as stream:
            stream.write(source)
        (folder / name).chmod(0o700)  # It may be the program itself.
    reference = job.spec.method_reference.replace(home, str(folder / next(iter(sources))), 1)
    return replace(job, spec=job.spec.model_copy(update={"method_reference": reference}))


@contextmanager
def host_slot(shared: Path) -> Iterator[int]:
    """The lowest number that no run of any worker on this host holds, and so a GPU of its own."""
    with ExitStack() as held:
        for slot in count():
            with suppress(Timeout):
                held.enter_context(FileLock(shared / f"slot-{socket.gethostname()}-{slot}", blocking=False))
                break
        yield slot
