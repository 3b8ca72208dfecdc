"""One run, inside its own process: fit, predict and measure."""

import json
import os
import pickle
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_json
from threadpoolctl import threadpool_limits

from bench.errors import InputError
from bench.method_lookup import FoundMethod, as_method, find_method
from bench.method_lookup.importing import own_files
from bench.revisions import checksums, edited
from bench.runner.previews import principal_components
from bench.runner.process.inputs import check_applies
from bench.runner.process.job import Job, Outcome
from bench.runner.process.memory import keep_freed_memory, memory_limit
from bench.runner.process.meters import Meter
from bench.runner.process.shared_stage import trained_once
from bench.runner.protocol import extend, sample_rows
from bench.runner.scores import size_warnings
from methods.base import Context, Declined, Method, Task
from methods.catalogue import catalogue
from methods.model import Fit, Rows, fit
from methods.parts.filling import DONOR_PREFIX
from methods.parts.outside import SCRATCH_VARIABLE

ALWAYS_KEPT_MODEL_BYTES = 20 * 2**20
CURVE_POINTS = 100
PROGRESS_SECONDS = 0.2
catalogue()  # Read once, before the runs are forked.


def serve(connection: Connection, folder: Path) -> None:
    """Read a job and its inputs from the supervisor, and answer with progress and then the outcome."""
    job: Job = connection.recv()
    os.environ[SCRATCH_VARIABLE] = str(folder)
    # For the programs that the method starts, and the libraries that are not loaded yet.
    os.environ.update({f"{pool}_NUM_THREADS": str(job.threads) for pool in ("OMP", "MKL", "OPENBLAS")})
    preloaded, own, imported = set(sys.modules), None, {}
    if "torch" in job.libraries:
        keep_freed_memory()
    try:
        own = _found(job)
        tasks = pickle.loads(connection.recv_bytes())
        tasks = [replace(task, n_clusters=job.spec.n_clusters) for task in tasks]
        outcome = execute(job, own.cls(**job.spec.settings), tasks, connection.send, folder)
    except (Exception, SystemExit) as error:
        outcome = failure(error)
    if own and own.file:
        imported = checksums(own.file, own_files(set(sys.modules) - preloaded - {"__main__"}, own.cls))
    connection.send(pickle.dumps(replace(outcome, imported=imported)))


def _found(job: Job) -> FoundMethod:
    """The run's method, unless its code is not what was planned."""
    spec = job.spec
    if job.packed_class is None:
        found = find_method(spec.method_reference)
    else:
        cls = as_method(pickle.loads(job.packed_class), spec.method_reference)
        found = FoundMethod(spec.method_reference, cls, spec.method_file)
    if (declared := str(found.cls.info.revision)) != spec.revision.partition("+")[0]:
        raise InputError(f"{spec.method} is at revision {declared} here, but the run is of {spec.revision}")
    if found.file and edited(found.file, spec.method_code):
        raise InputError(f"the code of {spec.method} is not what the grid began with; repeat the command")
    return found


def execute(
    job: Job,
    method: Method,
    tasks: list[Task],
    tell: Callable[[str | float], None] = lambda message: None,
    scratch: Path | None = None,
) -> Outcome:
    """`tasks` holds the rows to fit and then, under the held-out protocol, the rows to score.

    `tell` hears of progress as a text, and of seconds that the time limit should not count as a number.
    """
    check_applies(method, tasks[0], job.max_memory or memory_limit())
    device = "cpu"
    # A user's method may have got torch by way of a library.
    if "torch" in job.libraries or job.device == "cuda" or (job.spec.method_file and "torch" in sys.modules):
        from bench.runner.process import torch_device

        device = torch_device.prepare(job)
    meter, spec = Meter(device, tell), job.spec
    context = Context(spec.seed, device, spec.precision, _throttled(tell), partial(meter.section, "compile"))
    snapshots: list[tuple[str, int, np.ndarray]] = []
    # Snapshots are of the fitted rows, so they must not stand beside the scores of held-out ones.
    if spec.protocol == "transductive":
        rows = Rows.shuffled(tasks[0], spec.seed, spec.row_order != "file")
        context.on_snapshot = partial(_take_snapshot, snapshots, rows, meter)
    if job.shared_stage and scratch:
        context.keep_stage = partial(trained_once, scratch, job.shared_stage, job.keep_stage, meter)
    # Forked children all start from one state, and a user's method may draw from the global generator.
    np.random.seed(spec.seed)
    with threadpool_limits(job.threads):
        return replace(_measured(job, method, tasks, context, meter), snapshots=snapshots)


def _throttled(tell: Callable[[str], None]) -> Callable[[str, int, int], None]:
    last = 0.0

    def on_epoch(stage: str, done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last > PROGRESS_SECONDS:
            last = time.monotonic()
            tell(f"{stage} {done + 1}/{total}")

    return on_epoch


def _take_snapshot(
    taken: list, rows: Rows, meter: Meter, stage: str, epoch: int, compute: Callable[[], np.ndarray]
) -> None:
    with meter.paused():
        try:
            taken.append((stage, epoch, rows.labels(compute(), "it")))
        except Exception as error:
            print(f"The snapshot of {stage} at epoch {epoch} was left out: {error!r}", file=sys.stderr)


def _measured(job: Job, method: Method, tasks: list[Task], context: Context, meter: Meter) -> Outcome:
    spec, seeds_torch = job.spec, "torch" in sys.modules
    done = fit(method, tasks[0], context, *tasks[1:], shuffle=spec.row_order != "file", section=meter.section)
    if done.held_out is None:
        scored = done.labels
    elif spec.extended:
        with meter.section("predict"):
            voted = extend(done.rows.task.views, done.labels[done.rows.order], done.held_out.task.views)
        scored = done.held_out.labels(voted, "predict")
    else:
        scored = done.assign_held_out(meter.section)

    if not seeds_torch and "torch" in sys.modules:
        context.warn("torch was imported during the fit, too late to be seeded; import it at the top")
    sizes, details = np.bincount(done.labels), done.clustering.details
    wanted = np.count_nonzero(sizes) if method.info.finds_k else spec.n_clusters
    fields: dict[str, Any] = meter.readings() | {
        "filled": done.filled,
        "fill_seconds": meter.wall["fill"] if done.filled else None,
        "threads": job.threads,
        "details": json.loads(to_json(details, inf_nan_mode="null", fallback=lambda x: x.tolist())),
        "warnings": context.warnings + size_warnings(sizes, int(wanted)),
    }
    arrays = {"assignments": scored, **_exhibits(done)}
    if not spec.extended and (confidence := done.confidence()) is not None:
        arrays["confidence"] = confidence
    model = dict(done.model().arrays)
    size = sum(part.nbytes for name, part in model.items() if not name.startswith(DONOR_PREFIX))
    keep = job.keep_large_model or size <= ALWAYS_KEPT_MODEL_BYTES
    return Outcome("ok", None, fields, arrays, model if keep else None)


def _exhibits(done: Fit) -> dict[str, np.ndarray]:
    """What the report shows, cut to a size that does not grow with the run."""
    result = done.clustering
    arrays = {f"picture/{name}": np.asarray(images, np.float16) for name, images in result.pictures.items()}
    for name, points in done.context.curves.items():
        kept = np.unique(np.linspace(0, len(points) - 1, CURVE_POINTS).round().astype(int))
        arrays[f"curve/{name}"] = np.array(points)[kept]
    if result.embedding is not None:
        if not np.isfinite(result.embedding).all():
            raise ArithmeticError("the learned representation holds NaN or infinity")
        rows = arrays["embedding_rows"] = sample_rows(len(done.labels))
        places = np.argsort(done.rows.order)[rows]
        arrays["embedding"] = principal_components(np.asarray(result.embedding)[places])
    return arrays


def failure(error: BaseException) -> Outcome:
    if isinstance(error, Declined):
        return Outcome("skipped", str(error))
    traceback.print_exc()
    if isinstance(error, SystemExit):
        return Outcome("failed", f"the method exited with status {error.code or 0} before giving a result")
    text = " ".join(str(error).split())[:400]
    reason = text if isinstance(error, InputError) else f"{type(error).__name__}: {text}".rstrip(": ")
    # Torch has an error of its own for a GPU, and its CPU allocator raises a plain RuntimeError.
    no_memory = type(error).__name__ == "OutOfMemoryError" or "can't allocate memory" in text
    return Outcome("out_of_memory" if no_memory or isinstance(error, MemoryError) else "failed", reason)
