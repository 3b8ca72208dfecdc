"""Clocks, peak memory and the description of the machine, read inside a run's process."""

import platform
import re
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import torch

MEGABYTE = 2**20


class Stopwatch:
    """Wall and CPU seconds by name. Time spent in an inner section is not charged to the outer one."""

    def __init__(self, device: str) -> None:
        self.device = device
        self.wall: dict[str, float] = defaultdict(float)
        self.cpu: dict[str, float] = defaultdict(float)
        self._open: list[str] = []

    def _now(self) -> tuple[float, float]:
        if self.device.startswith("cuda"):
            torch.cuda.synchronize(self.device)
        times = psutil.Process().cpu_times()
        return time.perf_counter(), time.process_time() + times.children_user + times.children_system

    @contextmanager
    def section(self, name: str) -> Iterator[None]:
        wall, cpu = self._now()
        self._open.append(name)
        try:
            yield
        finally:
            self._open.pop()
            wall_end, cpu_end = self._now()
            for charged, sign in [(name, 1), *((outer, -1) for outer in self._open[-1:])]:
                self.wall[charged] += sign * (wall_end - wall)
                self.cpu[charged] += sign * (cpu_end - cpu)


def reset_peak_memory() -> float:
    """Forget the peak of loading where the system can, and give the megabytes now in use."""
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
    return psutil.Process().memory_info().rss / MEGABYTE


def peak_memory() -> float:
    if sys.platform == "linux":
        # Unlike ru_maxrss, VmHWM is not inherited from the parent.
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
    elif sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / MEGABYTE
    else:
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / MEGABYTE


def hardware(device: str) -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, KeyError):
        fields = dict(re.findall(r"^(.+?)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
        # Virtual machines give several generations one name, and their times must not be pooled.
        processor = f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})"
    gpu = f", {torch.cuda.get_device_name(device)}" if device.startswith("cuda") else ""
    return f"{processor}, {psutil.cpu_count()} cores{gpu}"


def versions() -> dict[str, str]:
    modules = {
        "bench": "bench",
        "torch": "torch",
        "numpy": "numpy",
        "scipy": "scipy",
        "scikit-learn": "sklearn",
    }
    loaded = {name: str(sys.modules[module].__version__) for name, module in modules.items()}
    return {"python": platform.python_version(), **loaded}
