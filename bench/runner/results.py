"""Whether a planned run needs doing, the job that does it, and what came of it."""

from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from bench.runner.plan.grid import Run
from bench.runner.plan.libraries import libraries
from bench.runner.process.inputs import check_applies, tasks_of
from bench.runner.process.job import Job
from bench.runner.process.memory import memory_limit
from bench.runner.process.resources import Resources
from bench.store.folder import Store
from bench.store.record import Record
from methods.base import Declined

NO_GROUPS = "--clusters auto found no groups in the data; give --clusters K"


class Decision(NamedTuple):
    action: Literal["run", "reuse", "skip"]
    why: str
    earlier: Record | None


class Result(NamedTuple):
    run: Run
    record: Record
    reused: bool
    log_file: Path | None = None
    assignments: np.ndarray | None = None
    """Of a run that was not stored."""

    @property
    def as_requested(self) -> Record:
        """In this request's words: a reused record may have another name for its data, or source of k."""
        spec = self.run.spec
        return self.record.model_copy(
            update={name: getattr(spec, name) for name in ("dataset", "k_source", "k_candidates")}
            | {"data_warnings": list(self.run.dataset.warnings)}
        )

    def flat(self) -> dict[str, object]:
        """A line of `--json`."""
        log_file = None if self.log_file is None else str(self.log_file)
        return {**self.as_requested.flat(), "reused": self.reused, "log_file": log_file}


def decide(run: Run, store: Store, resources: Resources) -> Decision:
    earlier = store.record(run.spec.id)
    if earlier is not None and earlier.status == "ok":
        if resources.force or resources.debug:
            return Decision("run", "--debug" if resources.debug else "--force", earlier)
        if not store.arrays(earlier.id):
            return Decision("run", "its assignments are not in the folder", earlier)
        wants_model = resources.save_models and run.method.info.inductive and run.can_predict
        if wants_model and not store.model(earlier.id):
            return Decision("run", "its model was not saved", earlier)
        return Decision("reuse", "finished earlier", earlier)
    if run.spec.n_clusters == 1:
        return Decision("skip", NO_GROUPS, earlier)
    # A Dask worker's memory is known only there.
    memory = resources.max_memory or (None if resources.scheduler else memory_limit())
    try:
        check_applies(run.method, tasks_of(run.given.data, run.spec.n_clusters, True)[0], memory)
    except Declined as reason:
        return Decision("skip", str(reason), earlier)
    return Decision("run", f"last time: {earlier.status}" if earlier else "not run yet", earlier)


def job_of(run: Run, resources: Resources, keep_large_model: bool = False, slot: int = 0) -> Job:
    limits = resources.threads or 1, resources.device, resources.timeout, resources.max_memory
    return Job(run.spec, *limits, keep_large_model, slot, libraries(run.found), run.found.packed)
