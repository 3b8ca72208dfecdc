"""What travels to a run's process and back. Labels are in none of it."""

import io
import mmap
import pickle
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from humanfriendly import format_size

from bench.data.dataset import Dataset
from bench.store.record import RunSpec, Status
from methods.base import Declined, Method, Task

Device = Literal["auto", "cpu", "cuda"]


@dataclass(frozen=True)
class Job:
    spec: RunSpec
    threads: int
    device: Device
    timeout: float | None
    max_memory: int | None
    keep_large_model: bool
    slot: int = 0
    """Runs in different slots take different GPUs."""
    uses_torch: bool = False
    """Whether its process starts with torch imported."""
    packed_class: bytes | None = None
    """The method's class, where no other process could import it."""


@dataclass(frozen=True)
class Outcome:
    status: Status
    reason: str | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    """Measurements and findings, under their names in `Record`."""
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    model: dict[str, np.ndarray] | None = None
    log: str = ""
    """What the run printed."""


def check_applies(method: Method, task: Task, memory: int | None) -> None:
    method.check(task)
    if memory is not None and (needed := method.memory_needed(task)) > memory:
        sizes = [format_size(size, binary=True) for size in (needed, memory)]
        raise Declined(f"needs about {sizes[0]} for {task.n_samples} rows; the limit is {sizes[1]}")


def tasks_of(dataset: Dataset, n_clusters: int, with_naming: bool) -> list[Task]:
    """The rows to fit and then, under the held-out protocol, the rows to score."""
    tasks = [Task(split.views, n_clusters, split.naming if with_naming else None) for split in dataset.splits]
    return [
        task if split.present is None else replace(task, present=split.present)
        for task, split in zip(tasks, dataset.splits)
    ]


@dataclass(frozen=True, eq=False)
class Inputs:
    """A data set's tasks, without k, pickled for our own child process, and the files that they map."""

    packed: bytes
    mapped_files: list[str]

    @classmethod
    def of(cls, dataset: Dataset, with_naming: bool, copy_up_to: int = 0) -> "Inputs":
        """Memory-mapped views of over `copy_up_to` bytes go as their path."""
        stream = io.BytesIO()
        pickler = _MappingPickler(stream, copy_up_to)
        pickler.dump(tasks_of(dataset, 0, with_naming))
        return cls(stream.getvalue(), pickler.mapped_files)


class _MappingPickler(pickle.Pickler):
    def __init__(self, stream: io.BytesIO, copy_up_to: int) -> None:
        super().__init__(stream, pickle.HIGHEST_PROTOCOL)
        self.copy_up_to = copy_up_to
        self.mapped_files: list[str] = []

    def reducer_override(self, value: Any) -> Any:
        if (
            isinstance(value, np.memmap)
            and isinstance(value.base, mmap.mmap)
            and value.nbytes > self.copy_up_to
        ):
            self.mapped_files.append(str(value.filename))
            order = "C" if value.flags.c_contiguous else "F"
            return np.memmap, (str(value.filename), value.dtype, "r", value.offset, value.shape, order)
        return NotImplemented
