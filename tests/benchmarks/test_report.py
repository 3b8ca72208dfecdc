"""`report` on a folder of the starter suite's size, against an import of scikit-learn, in CPU seconds."""

import subprocess
import sys

import numpy as np
import pytest

from bench.grouping import grouped
from bench.store.folder import Store
from methods.catalogue import catalogue
from tests.benchmarks.test_table import children_seconds
from tests.report.records import folder

GROUP = "the starter's report (target: 5 imports of scikit-learn)"


def python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, check=True)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Two methods are run. Copies of their records, with lower scores, stand for the other methods' runs."""
    path, rng = tmp_path_factory.mktemp("results"), np.random.default_rng(0)
    python("-m", "bench", "run", "--methods", "concord,sumvc", "--seeds", 1, "--results", path)
    real = {runs[0].method: runs for runs in grouped(Store(path).records(), lambda run: run.method)}
    copies = [
        run.model_copy(
            update={"method": name, "method_reference": name, "revision": str(entry.info.revision)}
            | {"seed": seed, "acc": rng.uniform(0.4, 0.8)}
        )
        for number, (name, entry) in enumerate(catalogue().items())
        if name not in real
        for run in real["sumvc" if number % 2 else "concord"]
        for seed in range(3)
    ]
    return folder(path, copies)


@pytest.mark.benchmark(timer=children_seconds, group=GROUP)
def test_importing_scikit_learn(benchmark):
    assert benchmark.pedantic(python, ("-c", "import sklearn.cluster"), rounds=2).returncode == 0


@pytest.mark.benchmark(timer=children_seconds, group=GROUP)
def test_the_whole_command(benchmark, results):
    benchmark.pedantic(python, ("-m", "bench", "report", "--results", results), rounds=2)

    assert len(list(results.glob("report/figures/*-map.svg"))) == 3
