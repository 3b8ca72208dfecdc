"""Methods as a user would write them, most of them faulty."""

import ctypes
import mmap
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from methods.base import Clustering, Info, Method


def _by_first_column(task, context):
    """Quantiles of one column, with a few rows moved by the seed."""
    ranks = np.asarray(task.views[0])[:, 0].argsort().argsort()
    labels = ranks * task.n_clusters // task.n_samples
    labels[context.rng.integers(task.n_samples, size=40)] = 0
    return Clustering(labels)


class Sound(Method):
    info = Info(name="sound", source="a test")
    seconds: float = 0

    def fit(self, task, context):
        time.sleep(self.seconds)
        for epoch in context.epochs(3):
            context.log(loss=1 / (epoch + 1))
        return _by_first_column(task, context)


class Gated(Method):
    """From seed 1 on, it leaves its process number in a folder and waits for a file there named `open`."""

    info = Info(name="gated", source="a test")
    folder: str = ""

    def fit(self, task, context):
        if context.seed:
            Path(self.folder, f"{os.getpid()}.pid").touch()
            while not Path(self.folder, "open").exists():
                time.sleep(0.02)
        return _by_first_column(task, context)


class ByPosition(Method):
    info = Info(name="by_position", source="a test")

    def fit(self, task, context):
        return Clustering(np.arange(task.n_samples) * task.n_clusters // task.n_samples)


class Soft(Method):
    """Reads the first view as memberships."""

    info = Info(name="soft", source="a test")
    from_fit: bool = True

    def fit(self, task, context):
        shares = np.asarray(task.views[0])
        if self.from_fit:
            return Clustering(shares.argmax(axis=1), confidence=shares.max(axis=1))
        return Clustering(shares.argmax(axis=1), model={})

    def memberships(self, model, task, context):
        return np.asarray(task.views[0])


class Staged(Method):
    """Its first stage takes half a second, does not depend on `late`, and leaves a file in a folder."""

    info = Info(name="staged", source="a test")
    later_settings = ("late",)
    folder: str = ""
    late: int = 0

    def fit(self, task, context):
        def train():
            Path(self.folder, f"{os.getpid()}.trained").touch()
            time.sleep(0.5)
            return {"labels": _by_first_column(task, context).labels}

        return Clustering((context.keep_stage(train) if context.keep_stage else train())["labels"])


class Faulty(Method):
    info = Info(name="faulty", source="a test")
    fault: str = "none"

    def fit(self, task, context):
        match self.fault:
            case "raises":
                raise KeyError("no such thing")
            case "exits":
                sys.exit(0)
            case "segfaults":
                ctypes.string_at(0)
            case "hangs":
                subprocess.Popen(["sleep", "1000"])
                time.sleep(1000)
            case "eats_memory":
                _hoard = [np.ones(2**23) for _ in range(50)]
                time.sleep(1000)
            case "eats_shared_memory":
                _hoard = np.frombuffer(mmap.mmap(-1, 700 * 2**20), np.uint8)
                _hoard.fill(1)
                time.sleep(1000)
            case "forks":
                _shared = np.ones(200 * 2**17)
                for _ in range(4):
                    if not os.fork():
                        time.sleep(1000)
                time.sleep(1.5)
            case "leaves_a_daemon":
                subprocess.run("sleep 1000 &", shell=True, start_new_session=True)
            case "snaps_slowly":
                for _ in range(3):
                    context.snapshot(lambda: time.sleep(3) or np.zeros(task.n_samples, int))
            case "stops":
                breakpoint()
            case "diverges":
                context.log(loss=float("nan"))
            case "prints":
                print("not JSON")
                os.write(1, b"nor this\n")
            case "wrong_length":
                return Clustering(np.zeros(task.n_samples - 1, int))
            case "uses_200_mb":
                np.ones(200 * 2**17)
        return _by_first_column(task, context)

    def memory_needed(self, task):
        return 2**40 * (self.fault == "too_large")
