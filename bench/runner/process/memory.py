"""How much memory there is for a run, and how much it and its children use. Light, for the supervisor."""

import ctypes
import os
import platform
import re
import time
from contextlib import suppress
from pathlib import Path

import psutil

MEGABYTE = 2**20
CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")
WATCHING_SHARE = 0.01
"""Of a core, at most, goes to listing a run's children and weighing them."""
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def memory_limit() -> int:
    """The least of the machine's memory, a container's, and a SLURM job's."""
    limits = [psutil.virtual_memory().total]
    with suppress(OSError):
        for controllers, group in re.findall(r"(?m)^\d+:([^:]*):/(.*)", OWN_CGROUPS.read_text()):
            root, name = (
                (CGROUPS, "memory.max") if not controllers else (CGROUPS / "memory", "memory.limit_in_bytes")
            )
            if not controllers or "memory" in controllers.split(","):
                files = [root / level / name for level in [Path(group), *Path(group).parents]]
                texts = [file.read_text().strip() for file in files if file.is_file()]
                limits += [int(text) for text in texts if text.isdecimal()]
    slurm = {name: int(value) for name, value in os.environ.items() if "SLURM" in name and value.isdecimal()}
    per_node = slurm.get("SLURM_MEM_PER_CPU", 0) * slurm.get("SLURM_CPUS_ON_NODE", 0)
    limits.append(slurm.get("SLURM_MEM_PER_NODE", per_node) * MEGABYTE)
    return min(filter(None, limits))


def keep_freed_memory() -> None:
    """glibc would hand back the gradients after each step, and fault them in again at the next."""
    if _GLIBC:
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, -1)
        # The larger size holds the activations of a batch of some thousand rows. glibc takes it from 2.35.
        for largest_kept in (32, 128):
            _GLIBC.mallopt(_M_MMAP_THRESHOLD, largest_kept * MEGABYTE)


def forget_peak() -> None:
    """Where the system can, let the peak start again from what is now in use."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def family(pid: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    return []


def kernel_bytes(pid: int, file: str, *fields: str) -> int:
    """The sum of these sizes in a file that Linux keeps of a process; 0 where it has none."""
    with suppress(OSError):
        sizes = dict(
            re.findall(r"(\w+):\s*(\d+) kB", Path(f"/proc/{pid}/{file}").read_text(errors="replace"))
        )
        return 1024 * sum(int(sizes.get(name, 0)) for name in fields)
    return 0


class MemoryWatch:
    def __init__(self, pid: int, limit: int) -> None:
        self.pid, self.limit = pid, limit
        self.peak_mb = 0.0
        """The most that the run and its children were seen to hold together, while it had any."""
        self._family: list[psutil.Process] = []
        self._next_census = 0.0

    def exceeded(self) -> bool:
        """Mapped files do not count, as the system can drop them at will. Only Linux tells them apart."""
        if time.monotonic() >= self._next_census:
            start = time.thread_time()
            self._census()
            self._next_census = time.monotonic() + (time.thread_time() - start) / WATCHING_SHARE
        held = {member.pid: _held(member) for member in self._family}
        # Dividing shared pages among their holders is slow, so it is done only where it matters.
        shares = (kernel_bytes(pid, "smaps_rollup", "Pss_Anon", "Pss_Shmem") or held[pid] for pid in held)
        return sum(held.values()) > self.limit and sum(shares) > self.limit

    def _census(self) -> None:
        self._family = family(self.pid)
        if len(self._family) > 1:
            with suppress(psutil.Error):
                children = sum(child.memory_full_info().uss for child in self._family[1:])
                self.peak_mb = max(self.peak_mb, (self._family[0].memory_info().rss + children) / MEGABYTE)


def _held(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return kernel_bytes(process.pid, "status", "RssAnon", "RssShmem") or process.memory_info().rss
    return 0
