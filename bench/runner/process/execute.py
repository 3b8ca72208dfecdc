"""One run, inside its own process: shuffle, fit, predict and measure."""

import json
import multiprocessing
import pickle
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import psutil
from pydantic_core import to_json
from threadpoolctl import threadpool_limits

from bench.errors import InputError
from bench.runner.plan.resolve import method_of
from bench.runner.previews import principal_components
from bench.runner.process import meters
from bench.runner.process.job import Job, Outcome, check_applies
from bench.runner.protocol import extend, sample_rows
from bench.runner.scores import size_warnings
from bench.store.record import RunSpec
from methods.base import Clustering, Context, Declined, Method, Task
from methods.parts.filling import completed
from methods.parts.shuffling import shuffle_order

ALWAYS_KEPT_MODEL_BYTES = 20 * 2**20
CURVE_POINTS = 100
PROGRESS_SECONDS = 0.2


def serve(connection: Connection) -> None:
    """Read a job and its inputs from the supervisor, and answer with progress and then the outcome."""
    job: Job = connection.recv()
    last_report = 0.0

    def report(stage: str, done: int, total: int) -> None:
        nonlocal last_report
        if time.monotonic() - last_report > PROGRESS_SECONDS:
            last_report = time.monotonic()
            connection.send(f"{stage} {done + 1}/{total}")

    try:
        tasks = pickle.loads(connection.recv_bytes())
        outcome = execute(job, [replace(task, n_clusters=job.spec.n_clusters) for task in tasks], report)
    except (Exception, SystemExit) as error:
        outcome = failure(error)
    connection.send(outcome)


def execute(
    job: Job, tasks: list[Task], on_epoch: Callable[[str, int, int], None], method: Method | None = None
) -> Outcome:
    """`tasks` holds the rows to fit and then, under the held-out protocol, the rows to score."""
    method = method or method_of(job.spec, job.packed_class)
    check_applies(method, tasks[0], job.max_memory or psutil.virtual_memory().total)
    device = "cpu"
    if job.uses_torch or job.device == "cuda" or "torch" in sys.modules:
        from bench.runner.process import torch_device

        device = torch_device.prepare(job)
    # Forked children all start from one state, and a user's method may draw from the global generator.
    np.random.seed(job.spec.seed)
    with threadpool_limits(job.threads):
        return _measured(job, method, tasks, device, on_epoch)


def _measured(
    job: Job, method: Method, tasks: list[Task], device: str, on_epoch: Callable[[str, int, int], None]
) -> Outcome:
    spec, seeds_torch = job.spec, "torch" in sys.modules
    clock = meters.Stopwatch(device)
    context = Context(spec.seed, device, spec.precision, on_epoch, partial(clock.section, "compile"))
    filled = not (method.info.takes_absent_views or all(task.present.all() for task in tasks))
    with clock.section("fill"):
        # Before the shuffle, so that all methods get the same values.
        tasks = [completed(task, method.info, tasks[0]) for task in tasks]
    orders = [_row_order(spec, task.n_samples) for task in tasks]
    tasks = [task.take(order) for task, order in zip(tasks, orders)]

    baseline, idle_gpu_bytes = meters.reset_peak_memory(), meters.gpu_bytes(device)[0]
    with clock.section("fit"):
        result = method.run(tasks[0], context)
    if not isinstance(result, Clustering):
        raise TypeError(f"fit returned {type(result).__name__}, not a Clustering")
    fitted = scored = _checked(result.labels, tasks[0], "fit")
    if spec.protocol == "held-out":
        with clock.section("predict"):
            if spec.extended:
                predicted = extend(tasks[0].views, fitted, tasks[1].views)
            else:
                predicted = method.assign(result.model or {}, tasks[1], context)
        scored = _checked(predicted, tasks[1], "predict")

    if not seeds_torch and "torch" in sys.modules:
        context.warn("torch was imported during the fit, too late to be seeded; import it at the top")
    wanted = np.count_nonzero(np.bincount(fitted)) if method.info.finds_k else spec.n_clusters
    fields = _measurements(clock, device, idle_gpu_bytes) | {
        "filled": filled,
        "fill_seconds": clock.wall["fill"] if filled else None,
        "baseline_memory_mb": baseline,
        "threads": job.threads,
        "details": json.loads(to_json(result.details, inf_nan_mode="null", fallback=lambda x: x.tolist())),
        "warnings": context.warnings + size_warnings(np.bincount(fitted), int(wanted)),
    }
    input_order = np.argsort(orders[-1])
    arrays = {"assignments": scored[input_order], **_exhibits(result, context, orders[0])}
    given = result.confidence if spec.protocol == "transductive" else None
    if given is None and result.model is not None and not spec.extended:
        shares = method.memberships(result.model, tasks[-1], context)
        given = None if shares is None else np.asarray(shares).max(axis=1)
    if given is not None:
        arrays["confidence"] = _checked_confidence(given, tasks[-1])[input_order]
    model = {name: _plain(value) for name, value in (result.model or {}).items()}
    keep = job.keep_large_model or sum(part.nbytes for part in model.values()) <= ALWAYS_KEPT_MODEL_BYTES
    return Outcome("ok", None, fields, arrays, model if keep else None)


def _row_order(spec: RunSpec, n_rows: int) -> np.ndarray:
    return np.arange(n_rows) if spec.row_order == "file" else shuffle_order(n_rows, spec.seed)


def _checked(labels: Any, task: Task, step: str) -> np.ndarray:
    labels = np.asarray(labels)
    if labels.shape != (task.n_samples,):
        raise ValueError(f"{step} returned labels of shape {labels.shape} for {task.n_samples} rows")
    limit = max(task.n_samples, task.n_clusters)
    if labels.dtype.kind not in "iub" or labels.min() < 0 or labels.max() > limit:
        raise ValueError(f"{step} must return cluster numbers, as integers from 0")
    return labels.astype(np.int32)


def _checked_confidence(values: Any, task: Task) -> np.ndarray:
    confidence = np.asarray(values, np.float32)
    # Shares may pass 1 by rounding.
    if confidence.shape != (task.n_samples,) or not ((confidence >= 0) & (confidence <= 1.01)).all():
        raise ValueError(f"confidence must be a number from 0 to 1 for each of the {task.n_samples} rows")
    return confidence.clip(max=1)


def _plain(value: Any) -> np.ndarray:
    array = np.asarray(value)
    if array.dtype.hasobject:
        raise TypeError(f"a fitted model holds arrays of numbers only, not {type(value).__name__}")
    return array


def _measurements(clock: meters.Stopwatch, device: str, idle_gpu_bytes: int) -> dict[str, Any]:
    # The warm-up leaves cuBLAS's workspace allocated, which is no sign that the method used the GPU.
    gpu_bytes = peak if (peak := meters.gpu_bytes(device)[1]) > idle_gpu_bytes else 0
    return {
        "fit_seconds": clock.wall["fit"],
        "fit_cpu_seconds": clock.cpu["fit"],
        "predict_seconds": clock.wall.get("predict"),
        "predict_cpu_seconds": clock.cpu.get("predict"),
        "compile_seconds": clock.wall["compile"],
        "peak_memory_mb": meters.peak_memory(),
        "peak_gpu_memory_mb": gpu_bytes / meters.MEGABYTE or None,
        "device": "cuda" if gpu_bytes else "cpu",
        "start_method": multiprocessing.get_start_method(allow_none=True),
        "hardware": meters.hardware(device),
        "versions": meters.versions(),
    }


def _exhibits(result: Clustering, context: Context, order: np.ndarray) -> dict[str, np.ndarray]:
    """What the report shows, cut to a size that does not grow with the run."""
    arrays = {f"picture/{name}": np.asarray(images, np.float16) for name, images in result.pictures.items()}
    for name, points in context.curves.items():
        kept = np.unique(np.linspace(0, len(points) - 1, CURVE_POINTS).round().astype(int))
        arrays[f"curve/{name}"] = np.array(points)[kept]
    if result.embedding is not None:
        if not np.isfinite(result.embedding).all():
            raise ArithmeticError("the learned representation holds NaN or infinity")
        rows = arrays["embedding_rows"] = sample_rows(len(order))
        arrays["embedding"] = principal_components(np.asarray(result.embedding)[np.argsort(order)[rows]])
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
