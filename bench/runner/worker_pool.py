"""One thread a job: each claims a run, does or reuses it, and stores it exactly once."""

import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache, partial
from queue import Empty, SimpleQueue
from typing import Protocol

from filelock import Timeout

from bench.grouping import grouped
from bench.heartbeat import WAKE_SECONDS
from bench.runner.plan.grid import Run
from bench.runner.process.inputs import Inputs
from bench.runner.process.job import Job, Outcome
from bench.runner.process.launcher import Abandoned
from bench.runner.process.resources import Resources
from bench.runner.progress import Progress
from bench.runner.recording import DataChanged, Recorder, bare_record, check_unchanged
from bench.runner.results import Result, decide, job_of
from bench.store.folder import Store
from bench.store.record import Record

CLAIM_RETRY_SECONDS = 0.05
STOP_SECONDS = 2


class Backend(Protocol):
    copy_up_to: int

    def run(
        self, job: Job, inputs: Inputs, on_progress: Callable[[str], None], stop: Callable[[], bool]
    ) -> Outcome: ...

    def close(self) -> None: ...


class WorkerPool:
    """Other commands may be working through the same runs in the same folder."""

    def __init__(
        self, runs: Sequence[Run], store: Store, resources: Resources, backend: Backend, progress: Progress
    ) -> None:
        self.store, self.resources, self.backend, self.progress = store, resources, backend, progress
        groups = grouped(runs, _first_stage)
        self.waiting = deque(run for group in groups for run in group)
        """Runs that share a stage follow each other, so that few stages are kept at a time."""
        self.stages = {
            run: (name, run is not group[-1])
            for group in groups
            if len(group) > 1 and (name := uuid.uuid4().hex)
            for run in group
        }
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
        while True:
            try:
                result = self.ended.get(timeout=WAKE_SECONDS)
            except Empty:
                self.progress.show_life()
                continue
            if isinstance(result, BaseException):
                raise result
            return result

    def _work(self, slot: int) -> None:
        try:
            while not self.stop.is_set() and (run := self._take()):
                try:
                    with self.store.lock(run.spec.id).acquire(blocking=False):
                        self.ended.put(self._settle(run, slot))
                except Timeout:
                    self.progress.running(run.spec, "another command is doing it")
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
        try:
            check_unchanged(run.dataset)
            result = self._do_or_reuse(run, slot)
        except DataChanged as reason:
            result = Result(run, bare_record(run, Outcome("failed", str(reason))), False)
            if self.store.record(run.spec.id) is None:
                self.store.put(result.record)
        self.first_ended.setdefault(_experiment(run), result.record)
        return result

    def _do_or_reuse(self, run: Run, slot: int) -> Result:
        action, why, earlier = decide(run, self.store, self.resources)
        self.recorder.describe_data(run)
        if earlier is not None:
            same_skip = (action, why) == ("skip", earlier.reason)
            just_tried = self.started_at < earlier.finished_at <= time.time()
            if action == "reuse" or same_skip or just_tried:
                return Result(run, earlier, True)
        outcome = Outcome("skipped", why) if action == "skip" else self._launch(run, slot)
        record = self.recorder.record(run, outcome, earlier)
        # A scratch folder is gone before anyone could read the log.
        kept = outcome.log and self.resources.mirrored
        return Result(run, record, False, self.store.log_path(record.id) if kept else None)

    def _launch(self, run: Run, slot: int) -> Outcome:
        spec = run.spec
        if (first := self.first_ended.get(_experiment(run))) and first.status == "timeout":
            return Outcome("timeout", f"not tried, as seed {first.seed} was {first.reason}")
        job = job_of(run, self.resources, self.resources.save_models or self.store.has_model(spec.id), slot)
        stage, needed_again = self.stages.get(run, (None, False))
        job = replace(job, shared_stage=stage, keep_stage=needed_again)
        with self.packing:
            inputs = self.inputs(run.given.data, spec.uses_class_names)
        self.progress.running(spec, "")
        return self.backend.run(job, inputs, partial(self.progress.running, spec), self.stop.is_set)


def _first_stage(run: Run) -> Run | str:
    """Equal for runs that differ only in settings which their first stage of training does not use."""
    settings = run.method.first_stage_settings()
    return run if settings is None else run.spec.model_copy(update={"settings": settings}).id


def _experiment(run: Run) -> str:
    """The same for all of its seeds."""
    return run.spec.model_copy(update={"seed": 0}).id
