"""Where and within what limits a grid runs. None of it is part of a run's identity."""

import os
from dataclasses import dataclass, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Literal

from bench.errors import InputError
from bench.locations import DEFAULT_RESULTS

RUNS_QUEUED_ON_A_CLUSTER = 128
SMALL_RUNS_AT_ONCE = 8


@dataclass(frozen=True)
class Resources:
    results: Path | str = DEFAULT_RESULTS
    jobs: int | None = None
    threads: int | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    timeout: float | None = None
    max_memory: int | None = None
    save_models: bool = False
    scheduler: str | None = None
    tracking_uri: str | None = None
    mirrored: bool = True
    """Whether the folder gets an MLflow database; a scratch folder needs none."""
    force: bool = False
    debug: bool = False

    def __post_init__(self) -> None:
        for name in ("jobs", "threads", "timeout", "max_memory"):
            if (value := getattr(self, name)) is None:
                continue
            option, whole = f"--{name.replace('_', '-')}", name in ("jobs", "threads")
            if not isinstance(value, Real) or (whole and not isinstance(value, Integral)):
                raise InputError(f"{option} must be a {'whole ' * whole}number, got {value!r}")
            if not float(value) > 0:
                raise InputError(f"{option} must be above 0, got {value}")
        if self.debug and self.scheduler:
            raise InputError("--debug runs in this process, so it takes no --scheduler")
        if self.device not in ("auto", "cpu", "cuda"):
            raise InputError(f"--device must be auto, cpu or cuda, got {self.device!r}")

    def settled(self, small: bool = False, uses_torch: bool = True) -> "Resources":
        """With `jobs` and `threads` filled in: one run a GPU, else one at a time, sharing the cores.

        `small` runs gain nothing from threads, so they go one a core.
        """
        if self.scheduler:
            return replace(self, jobs=self.jobs or RUNS_QUEUED_ON_A_CLUSTER, threads=self.threads or 1)
        import joblib

        gpus = 0
        if self.device == "cuda" or (self.device == "auto" and uses_torch):
            import torch

            gpus = torch.cuda.device_count()
        if self.device == "cuda" and not gpus:
            raise InputError("--device cuda: torch finds no GPU on this machine; use --device cpu")
        cores = joblib.cpu_count(only_physical_cores=True)
        side_by_side = min(cores // (self.threads or 1), SMALL_RUNS_AT_ONCE) if small else 1
        jobs = 1 if self.debug else self.jobs or gpus or side_by_side or 1
        threads = max(cores // jobs, 1)
        # OpenMP allows a list, with a number for each level of nesting.
        if (allowed := os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()).isdecimal():
            threads = min(threads, int(allowed) or threads)
        return replace(self, jobs=jobs, threads=self.threads or threads)
