"""Clocks, peak memory and the description of the machine, read inside a run's process."""

import platform
import re
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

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
            import torch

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


def gpu_bytes(device: str) -> tuple[int, int]:
    """What torch holds on the GPU now, and the most that it has held."""
    if not device.startswith("cuda"):
        return 0, 0
    import torch

    return torch.cuda.memory_allocated(device), torch.cuda.max_memory_allocated(device)


def hardware(device: str) -> str:
    name = f"{_processor()}, {psutil.cpu_count()} cores"
    if not device.startswith("cuda"):
        return name
    import torch

    return f"{name}, {torch.cuda.get_device_name(device)}"


def _processor() -> str:
    """Exact enough that the times of two generations are never pooled."""
    with suppress(OSError, KeyError, subprocess.CalledProcessError):
        if platform.system() == "Darwin":
            # Python calls every Apple chip "arm".
            return subprocess.check_output(
                ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"], text=True
            ).strip()
        fields = dict(re.findall(r"^(.+?)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
        # Virtual machines give several generations one name.
        return f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})"
    return platform.processor() or platform.machine()


def versions() -> dict[str, str]:
    modules = {
        "bench": "bench",
        "torch": "torch",
        "numpy": "numpy",
        "scipy": "scipy",
        "scikit-learn": "sklearn",
    }
    loaded = {
        name: str(sys.modules[module].__version__)
        for name, module in modules.items()
        if module in sys.modules
    }
    return {"python": platform.python_version(), **loaded}
