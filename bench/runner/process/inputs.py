"""The data that a run's process is given, without the labels."""

import io
import mmap
import pickle
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from humanfriendly import format_size

from bench.applied.profiles import task_of
from bench.data.dataset import Dataset
from bench.store.record import MEMORY_SKIP
from methods.base import Declined, Method, Task


def check_applies(method: Method, task: Task, memory: int | None) -> None:
    method.check(task)
    if memory is not None and (needed := method.memory_needed(task)) > memory:
        sizes = [format_size(size, binary=True) for size in (needed, memory)]
        raise Declined(
            f"{MEMORY_SKIP} {sizes[0]} of memory for {task.n_samples} rows; the limit is {sizes[1]}"
        )


def tasks_of(dataset: Dataset, n_clusters: int, with_naming: bool) -> list[Task]:
    """The rows to fit and then, under the held-out protocol, the rows to score."""
    return [
        replace(
            task_of(split, n_clusters),
            # What a derived view was made from is not for the method, and would be charged to its memory.
            views=[replace(view, source=None) for view in split.views],
            naming=split.naming if with_naming else None,
        )
        for split in dataset.splits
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
        mapped = isinstance(value, np.memmap) and isinstance(value.base, mmap.mmap)
        # Changes to a copy-on-write mapping are not in its file.
        if mapped and value.mode != "c" and value.nbytes > self.copy_up_to:
            self.mapped_files.append(str(value.filename))
            order = "C" if value.flags.c_contiguous else "F"
            return np.memmap, (str(value.filename), value.dtype, "r", value.offset, value.shape, order)
        return NotImplemented
