"""Works through a plan: each run is claimed, done or reused, and stored exactly once."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from queue import SimpleQueue
from typing import Protocol

from filelock import Timeout

from bench.runner import corrupting
from bench.runner.plan.grid import Run
from bench.runner.process.job import Inputs, Job, Outcome
from bench.runner.process.launcher import Abandoned, Launcher
from bench.runner.process.resources import Resources
from bench.runner.progress import Progress
from bench.runner.recording import Recorder
from bench.runner.results import Result, decide, job_of
from bench.store.folder import Store
from bench.store.record import Record, Request
from bench.tracking.mirrors import Mirrors

CLAIM_RETRY_SECONDS = 0.05
STOP_SECONDS = 2
SMALL_ROWS = 1000


class Backend(Protocol):
    copy_up_to: int

    def run(
        self, job: Job, inputs: Inputs, on_progress: Callable[[str], None], stop: Callable[[], bool]
    ) -> Outcome: ...

    def close(self) -> None: ...


def execute(
    runs: Sequence[Run], resources: Resources, on_result: Callable[[Result], None] = lambda result: None
) -> list[Result]:
    """Every run's result, in the plan's order. `on_result` hears of each as it ends."""
    small = all(run.spec.effort == "quick" and run.spec.n_fitted <= SMALL_ROWS for run in runs)
    resources = resources.settled(small, any(run.found.uses_torch for run in runs))
    try:
        if resources.debug:
            from bench.runner.process.debugging import debug

            return debug(runs, resources, on_result)
        return _execute(runs, resources, on_result)
    finally:
        corrupting.forget()


def _execute(runs: Sequence[Run], resources: Resources, on_result: Callable[[Result], None]) -> list[Result]:
    backend = _backend(resources)
    results: dict[Run, Result] = {}
    try:
        store = Store.create(resources.results)
        _note_requests(runs, store)
        mirrors = Mirrors(store, resources.tracking_uri, local=resources.mirrored)
        all_stored = not resources.force and all(store.record(run.spec.id) for run in runs)
        with (
            Progress(len(runs)) as progress,
            _Crew(runs, store, resources, backend, progress).at_work() as ended,
        ):
            if not all_stored:
                # Here, so that MLflow starts up while the first runs do.
                mirrors.catch_up()
            for result in ended:
                results[result.run] = result
                progress.finished(result.record, result.reused, result.log_file)
                on_result(result)
                if not result.reused:
                    mirrors.log(result.record.id)
        if mirrors.may_be_behind():
            mirrors.catch_up()
    finally:
        backend.close()
    return [results[run] for run in runs]


def _note_requests(runs: Sequence[Run], store: Store) -> None:
    now = time.time()
    for name, digest in {(run.spec.dataset, run.spec.data_digest) for run in runs}:
        store.put_request(Request(name=name, data_digest=digest, at=now))


def _backend(resources: Resources) -> Backend:
    if resources.scheduler:
        from bench.runner.process.dask_scheduler import Cluster

        return Cluster(resources.scheduler, resources.device)
    return Launcher(resources.threads or 1)


class _Crew:
    """One thread a job. Other commands may be working through the same runs in the same folder."""

    def __init__(
        self, runs: Sequence[Run], store: Store, resources: Resources, backend: Backend, progress: Progress
    ) -> None:
        self.store, self.resources, self.backend, self.progress = store, resources, backend, progress
        self.waiting = deque(runs)
        self.ended: SimpleQueue[Result | BaseException] = SimpleQueue()
        self.stop = threading.Event()
        self.started_at = time.time()
        self.recorder = Recorder(store)
        self.packing = threading.Lock()
        self.first_ended: dict[str, Record] = {}
        """Of each experiment, the first seed that ended or was reused."""
        self.inputs = lru_cache(maxsize=2)(partial(Inputs.of, copy_up_to=backend.copy_up_to))

    @contextmanager
    def at_work(self) -> Iterator[Iterator[Result]]:
        count = len(self.waiting)
        slots = range(min(self.resources.jobs or 1, count))
        threads = [threading.Thread(target=self._work, args=(slot,), daemon=True) for slot in slots]
        try:
            for thread in threads:
                thread.start()
            yield (self._next_result() for _ in range(count))
        finally:
            self.stop.set()
            self.backend.close()
            deadline = time.monotonic() + STOP_SECONDS
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join(max(deadline - time.monotonic(), 0))

    def _next_result(self) -> Result:
        if isinstance(result := self.ended.get(), BaseException):
            raise result
        return result

    def _work(self, slot: int) -> None:
        try:
            while not self.stop.is_set() and (run := self._take()):
                try:
                    with self.store.lock(run.spec.id).acquire(blocking=False):
                        self.ended.put(self._settle(run, slot))
                except Timeout:
                    self.waiting.append(run)
                    time.sleep(CLAIM_RETRY_SECONDS)
        except Abandoned:
            pass
        except BaseException as error:
            self.ended.put(error)

    def _take(self) -> Run | None:
        with suppress(IndexError):
            return self.waiting.popleft()
        return None

    def _settle(self, run: Run, slot: int) -> Result:
        action, why, earlier = decide(run, self.store, self.resources)
        self.recorder.describe_data(run)
        if earlier is not None:
            same_skip = (action, why) == ("skip", earlier.reason)
            just_tried = self.started_at < earlier.finished_at <= time.time()
            if action == "reuse" or same_skip or just_tried:
                self.first_ended.setdefault(_experiment(run), earlier)
                return Result(run, earlier, True)
        outcome = Outcome("skipped", why) if action == "skip" else self._launch(run, slot)
        record = self.recorder.record(run, outcome, earlier)
        self.first_ended.setdefault(_experiment(run), record)
        # A scratch folder is gone before anyone could read the log.
        kept = outcome.log and self.resources.mirrored
        return Result(run, record, False, self.store.log_path(record.id) if kept else None)

    def _launch(self, run: Run, slot: int) -> Outcome:
        spec = run.spec
        if (first := self.first_ended.get(_experiment(run))) and first.status == "timeout":
            return Outcome("timeout", f"not tried, as seed {first.seed} was {first.reason}")
        keep_model = self.resources.save_models or self.store.has_model(spec.id)
        job = job_of(run, self.resources, keep_model, slot)
        with self.packing:
            inputs = self.inputs(run.given.data, spec.uses_class_names)
        self.progress.running(spec, "")
        return self.backend.run(job, inputs, partial(self.progress.running, spec), self.stop.is_set)


def _experiment(run: Run) -> str:
    """The same for all of its seeds."""
    return run.spec.model_copy(update={"seed": 0}).id
