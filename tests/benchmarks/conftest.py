"""Timings and their ratios within one run: CPU time, or wall time on a GPU. None fails for being slow."""

import time
from collections import defaultdict

import numpy as np
import pytest
import torch
from tabulate import tabulate

from methods.context import Context, exact_convolutions
from methods.parts.products import multiplies_bfloat16

TIMINGS = pytest.StashKey[dict]()


def pytest_addoption(parser):
    parser.addoption("--large", type=int, metavar="K", help="also find K clusters in 1,281,167 rows (6 GB)")
    parser.addoption("--device", default="cpu", choices=["cpu", "cuda"], help="for the training steps")


def pytest_collection_modifyitems(config, items):
    on_gpu = config.getoption("device", default="cpu") == "cuda"
    for item in items:
        if "measure" in item.fixturenames:
            item.add_marker(pytest.mark.benchmark(timer=time.perf_counter if on_gpu else time.process_time))


@pytest.fixture(scope="session")
def device(request):
    return request.config.getoption("device", default="cpu")


@pytest.fixture
def measure(benchmark, request, device):
    """`measure(work, contender, function)` times `function()`, once in a test.

    The summary divides the best round of each contender for a piece of work by that of the contender
    named "ours". A call makes `steps` steps; `target` is a note to print beside the ratio.
    """

    def run(work, contender, function, *, steps=1, rounds=3, warm_up=True, target=""):
        def to_its_end():
            result = function()
            if device == "cuda":
                torch.cuda.synchronize()
            return result

        benchmark.group = work
        warm_ups = int(warm_up or device == "cuda")
        with exact_convolutions():
            result = benchmark.pedantic(to_its_end, rounds=rounds, warmup_rounds=warm_ups)
        if benchmark.stats:
            timings = request.config.stash.setdefault(TIMINGS, defaultdict(dict))
            timings[work][contender] = benchmark.stats.stats.min / steps, target
        return result

    return run


@pytest.fixture(params=["ours", "bfloat16"])
def form(request, device):
    """Our forms that this device has, each as its name and its context."""
    if request.param == "bfloat16" and not multiplies_bfloat16(device):
        pytest.skip("this device has no bfloat16 products")
    return request.param, Context(0, device, "bfloat16" if request.param == "bfloat16" else "float32")


@pytest.fixture(scope="session")
def pets(request):
    """The two CLIP views of Pets' training split or, without the data, noise of their shape and scale."""
    try:
        folder = request.getfixturevalue("real_data") / "features"
    except pytest.skip.Exception:
        return list(np.random.default_rng(0).normal(0, 0.5, (2, 3680, 512)).astype(np.float16))
    return [np.load(folder / name / "pets_train_feats.npy") for name in ("clipvitB16", "clipvitB32")]


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    rows = [
        (work, contender, 1000 * seconds, _ratio(seconds, timings), target)
        for work, timings in config.stash.get(TIMINGS, {}).items()
        for contender, (seconds, target) in timings.items()
    ]
    if rows:
        terminalreporter.section("ratios, from the best round of each")
        headers = ("work", "contender", "ms a step", "against ours", "target")
        terminalreporter.write_line(tabulate(rows, headers, floatfmt=".3f"))


def _ratio(seconds, timings):
    ours = timings.get("ours", [seconds])[0]
    if seconds == ours:
        return ""
    return f"{seconds / ours:.2f}x ours" if seconds > ours else f"ours is {ours / seconds:.2f}x this"
