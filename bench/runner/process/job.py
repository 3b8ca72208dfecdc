"""What a run's process is told, and what it answers. Labels are in neither."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from bench.store.record import RunSpec, Status

if TYPE_CHECKING:
    import numpy as np

Device = Literal["auto", "cpu", "cuda"]


@dataclass(frozen=True)
class Job:
    spec: RunSpec
    threads: int = 1
    device: Device = "cpu"
    timeout: float | None = None
    max_memory: int | None = None
    keep_large_model: bool = False
    slot: int = 0
    """Runs in different slots take different GPUs."""
    libraries: tuple[str, ...] = ()
    """The slow ones that its process starts with."""
    packed_class: bytes | None = None
    """The method's class, where no other process could import it."""
    shared_stage: str | None = None
    """Names a first stage of training that other runs of the grid have in common with it."""
    keep_stage: bool = False
    """Whether one of those is still to come."""


@dataclass(frozen=True)
class Outcome:
    status: Status
    reason: str | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    """Measurements and findings, under their names in `Record`."""
    arrays: "dict[str, np.ndarray]" = field(default_factory=dict)
    model: "dict[str, np.ndarray] | None" = None
    snapshots: "list[tuple[str, int, np.ndarray]]" = field(default_factory=list)
    """The stage, the epochs done in it, and the clusters in the input's order."""
    imported: dict[str, str] = field(default_factory=dict)
    """The user's files that the process imported, as in `RunSpec.method_code`."""
    log: str = ""
    """What the run printed."""
