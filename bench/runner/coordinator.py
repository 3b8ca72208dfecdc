"""Works through a plan, and copies its records to MLflow without holding up the runs."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from queue import SimpleQueue

from bench.heartbeat import WAKE_SECONDS, working
from bench.runner import corrupting
from bench.runner.plan.grid import Run
from bench.runner.plan.libraries import uses_torch
from bench.runner.process.launcher import Launcher
from bench.runner.process.resources import Resources
from bench.runner.progress import Progress
from bench.runner.results import Result
from bench.runner.worker_pool import Backend, WorkerPool
from bench.store.folder import Store
from bench.store.migrations import prepare_for_runs
from bench.store.record import Request
from bench.tracking.mirrors import Mirrors

SMALL_ROWS = 1000
OnResult = Callable[[Result], None]


def execute(
    runs: Sequence[Run], resources: Resources, on_result: OnResult = lambda result: None
) -> list[Result]:
    """Every run's result, in the plan's order. `on_result` hears of each as it ends."""
    with executed(runs, resources, on_result) as results:
        return results


@contextmanager
def executed(
    runs: Sequence[Run], resources: Resources, on_result: OnResult, launcher: Launcher | None = None
) -> Iterator[list[Result]]:
    """As `execute`, but the results can be shown while MLflow is still catching up."""
    small = all(run.spec.effort == "quick" and run.spec.n_fitted <= SMALL_ROWS for run in runs)
    resources = resources.settled(small, any(uses_torch(run.found) for run in runs))
    try:
        if resources.debug:
            from bench.runner.process.debugging import debug

            yield debug(runs, resources, on_result)
            return
        with closing(_backend(resources, launcher)) as backend:
            store, results = Store.create(resources.results), {}
            prepare_for_runs(store, [run.spec.id for run in runs])
            _note_requests(runs, store)
            with _mirroring(runs, store, resources) as mirror:
                with (
                    Progress(len(runs)) as progress,
                    WorkerPool(runs, store, resources, backend, progress).at_work() as ended,
                ):
                    for result in ended:
                        results[result.run] = result
                        progress.finished(result.record, result.reused, result.log_file)
                        on_result(result)
                        if not result.reused:
                            mirror(result.record.id)
                yield [results[run] for run in runs]
    finally:
        corrupting.forget()


@contextmanager
def _mirroring(runs: Sequence[Run], store: Store, resources: Resources) -> Iterator[Callable[[str], None]]:
    """Gives what queues a stored run for MLflow. The end waits for the queue, unless by an error."""
    mirrors = Mirrors(store, resources.tracking_uri, local=resources.mirrored)
    queue: SimpleQueue[str | None] = SimpleQueue()
    stopped = threading.Event()

    def send() -> None:
        while (run_id := queue.get()) and not stopped.is_set():
            mirrors.log(run_id)

    thread = threading.Thread(target=send, daemon=True)
    thread.start()
    try:
        yield queue.put
        queue.put(None)
        with working("Copying the runs to MLflow"):
            while thread.is_alive():
                thread.join(WAKE_SECONDS)
            mirrors.catch_up([run.spec.id for run in runs])
    finally:
        stopped.set()
        queue.put(None)


def _note_requests(runs: Sequence[Run], store: Store) -> None:
    now = time.time()
    for name, digest in {(run.spec.dataset, run.spec.data_digest) for run in runs}:
        store.put_request(Request(name=name, data_digest=digest, at=now))


def _backend(resources: Resources, launcher: Launcher | None) -> Backend:
    if resources.scheduler:
        from bench.runner.process.dask_scheduler import DaskBackend

        with working(f"Connecting to {resources.scheduler}"):
            return DaskBackend(resources.scheduler, resources.device)
    return launcher or Launcher()
