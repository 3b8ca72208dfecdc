"""Clocks, peak memory and the description of the machine, read inside a run's process."""

import multiprocessing
import os
import platform
import re
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from bench.runner.process.memory import MEGABYTE, forget_peak, kernel_bytes

_forks: list[None] = []
if sys.platform != "win32":
    import resource

    os.register_at_fork(after_in_parent=lambda: _forks.append(None), after_in_child=_forks.clear)


class Meter:
    """Wall and CPU seconds by section, and the peaks of memory from the start of the section "fit".

    Time in an inner section is not charged to the outer one. `allow` hears of seconds that are no part
    of the run, and, as negative ones, of those that were spent for it elsewhere.
    """

    def __init__(self, device: str, allow: Callable[[float], None] = lambda seconds: None) -> None:
        self.device, self.allow = device, allow
        self.wall: dict[str, float] = defaultdict(float)
        self.cpu: dict[str, float] = defaultdict(float)
        self._section, self._since = "", self._now()
        self._baseline = self._peak = self._idle_gpu = self._gpu_peak = self._earlier_child = 0.0

    @contextmanager
    def section(self, name: str) -> Iterator[None]:
        if name == "fit":
            self._forget_peaks()
            self._baseline, self._idle_gpu = psutil.Process().memory_info().rss / MEGABYTE, self._gpu()
        outer = self._switch(name)
        try:
            yield
        finally:
            self._switch(outer)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Off the clock and, where the system can forget a peak, out of the memory."""
        start = time.perf_counter()
        with self.section("paused"):
            self._note_peaks()
            try:
                yield
            finally:
                self._forget_peaks()
                self.allow(time.perf_counter() - start)

    def stage_cost(self) -> tuple[float, float, float, float]:
        self._note_peaks()
        return self.wall["stage"], self.cpu["stage"], self._peak, self._gpu_peak

    def charge(self, wall: float, cpu: float, peak: float, gpu_peak: float) -> None:
        """Take on the `stage_cost` of another run."""
        self.wall["stage"], self.cpu["stage"] = wall, cpu
        self._peak, self._gpu_peak = max(self._peak, peak), max(self._gpu_peak, gpu_peak)
        self.allow(-wall)

    def readings(self) -> dict[str, Any]:
        """Under their names in `Record`."""
        self._note_peaks()
        # The warm-up leaves cuBLAS's workspace allocated, which is no sign that the method used the GPU.
        used_gpu = self._gpu_peak > self._idle_gpu
        return {
            "fit_seconds": self.wall["fit"] + self.wall["stage"],
            "fit_cpu_seconds": self.cpu["fit"] + self.cpu["stage"],
            "predict_seconds": self.wall.get("predict"),
            "predict_cpu_seconds": self.cpu.get("predict"),
            "compile_seconds": self.wall["compile"],
            "baseline_memory_mb": self._baseline,
            "peak_memory_mb": self._peak,
            "peak_gpu_memory_mb": self._gpu_peak if used_gpu else None,
            "device": "cuda" if used_gpu else "cpu",
            "start_method": multiprocessing.get_start_method(allow_none=True),
            "hardware": hardware(self.device),
            "versions": versions(),
        }

    def _switch(self, name: str) -> str:
        ended, now = self._section, self._now()
        self.wall[ended] += now[0] - self._since[0]
        self.cpu[ended] += now[1] - self._since[1]
        self._section, self._since = name, now
        return ended

    def _now(self) -> tuple[float, float]:
        if self.device != "cpu":
            sys.modules["torch"].cuda.synchronize(self.device)
        return time.perf_counter(), time.process_time() + _cpu_of_children()

    def _gpu(self) -> float:
        return (
            0
            if self.device == "cpu"
            else sys.modules["torch"].cuda.max_memory_allocated(self.device) / MEGABYTE
        )

    def _note_peaks(self) -> None:
        own, child = peak_memory(), _largest_ended_child()
        # A child inherits our peak, so only a higher one is its own. A fork's includes our pages.
        if child > max(own, self._earlier_child):
            own = child if _forks else child + psutil.Process().memory_info().rss / MEGABYTE
        self._peak, self._gpu_peak = max(self._peak, own), max(self._gpu_peak, self._gpu())

    def _forget_peaks(self) -> None:
        self._earlier_child = _largest_ended_child()
        forget_peak()
        if self.device != "cpu":
            sys.modules["torch"].cuda.reset_peak_memory_stats(self.device)


def _cpu_of_children() -> float:
    """Of those that have ended, and of those that live on, as a pool's workers do."""
    seconds = sum(os.times()[2:4])
    with suppress(ChildProcessError):
        if sys.platform == "linux":
            # Raises at once if there are none, whereas listing them reads every process of the machine.
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                seconds += sum(child.cpu_times()[:4])
    return seconds


def _largest_ended_child() -> float:
    """Megabytes. A child may come and go between two of the supervisor's looks."""
    if sys.platform == "win32":
        return 0
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (
        1024 if sys.platform == "linux" else MEGABYTE
    )


def peak_memory() -> float:
    """Megabytes, of this process alone. The supervisor adds those of its children."""
    if sys.platform == "linux":
        # Unlike ru_maxrss, VmHWM is not inherited from the parent.
        return kernel_bytes(os.getpid(), "status", "VmHWM") / MEGABYTE
    elif sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / MEGABYTE
    else:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / MEGABYTE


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
