"""What the harness itself costs: a run, and a command that runs nothing."""

import subprocess
import sys
import time

import numpy as np
import pytest

from tests.runner.own_methods import __file__ as OWN

RUNS = 100
SMALL = ["--datasets", "breast_cancer", "--seeds", 1]
# The work is in child processes, so these take wall time and need a quiet machine.
wall = pytest.mark.benchmark(timer=time.perf_counter)


def bench(*arguments):
    subprocess.run([sys.executable, "-m", "bench", *map(str, arguments)], check=True, capture_output=True)


@wall
def test_a_hundred_tiny_runs_with_start_up_and_mlflow(measure, tmp_path):
    np.savez(tmp_path / "tiny.npz", view=np.random.default_rng(0).random((100, 4)), labels=np.arange(100) % 2)
    grid = ["--methods", f"{OWN}:ByPosition", "--datasets", tmp_path / "tiny.npz", "--seeds", RUNS]

    def run():
        bench("run", *grid, "--results", tmp_path / "results")

    measure("the harness, a run (wall)", "ours", run, steps=RUNS, rounds=1, warm_up=False, target="500 ms")

    assert len(list(tmp_path.glob("results/runs/*.json"))) == RUNS


@wall
@pytest.mark.parametrize("command", ["--help", "list methods", "list datasets", "list suites"])
def test_a_command_that_runs_nothing(measure, command):
    measure(f"{command} (wall)", "ours", lambda: bench(*command.split()), target="1000 ms")


@wall
@pytest.mark.parametrize("method", ["kmeans_concat", "concord"])
@pytest.mark.parametrize(
    ("work", "flags", "target"),
    [("a dry run", ["--dry-run"], 1.5), ("a reused grid", [], 1.5), ("one small run", ["--force"], 3)],
)
@pytest.mark.parametrize("contender", ["ours", "import sklearn.cluster"])
def test_start_up_against_importing_scikit_learn(
    measure, used_folder, method, work, flags, target, contender
):
    def run():
        if contender == "ours":
            bench("run", "--methods", method, *SMALL, "--results", used_folder, *flags)
        else:
            subprocess.run([sys.executable, "-c", contender], check=True)

    note = "" if contender == "ours" else f"ours at most {target}x this"
    measure(f"{work} of {method} (wall)", contender, run, target=note)


@wall
@pytest.mark.parametrize(("method", "target"), [("kmeans_concat", 1.7), ("scm", 3.5)])
@pytest.mark.parametrize("contender", ["ours", "import sklearn.cluster"])
def test_the_first_result_in_a_new_folder(measure, tmp_path, method, target, contender):
    grid = [
        "run",
        "--methods",
        method,
        *map(str, SMALL),
        "--effort",
        "quick",
        "--json",
        "--results",
        tmp_path / "new",
    ]
    command = ["-m", "bench", *grid] if contender == "ours" else ["-c", f"{contender}; print(flush=True)"]
    started = []

    def first_line():
        started.append(subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE))
        assert started[0].stdout.readline()

    note = "" if contender == "ours" else f"ours at most {target}x this"
    measure(
        f"the first result of {method} (wall)", contender, first_line, rounds=1, warm_up=False, target=note
    )

    started[0].communicate()


@pytest.fixture(scope="module")
def used_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("used")
    bench("run", "--methods", "kmeans_concat,concord", *SMALL, "--results", folder)
    return folder
