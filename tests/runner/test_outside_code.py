"""A function, and a program in any language, as methods."""

import json
import sys

import numpy as np
import pytest

import bench
from bench.runner.coordinator import execute
from bench.runner.plan.grid import Grid, plan
from bench.runner.process.resources import Resources
from tests.commands import linux_only

PROGRAM = """\
import os, sys, time
mode, given, answer = sys.argv[1:]
if mode == "exits": sys.exit(3)
if mode == "crashes": os.abort()
if mode == "hangs": time.sleep(1000)
if mode == "silent": sys.exit()
text = {"short": "1\\n2\\n", "words": "secret\\n" * 60, "fractions": "0.5\\n" * 60}.get(mode)
if mode == "hungry":
    hoard, text = b"x" * 300 * 2**20, "1\\n2\\n" * 30
    while time.process_time() < 0.5: pass
if text is None:
    import numpy as np
    if mode == "mat":
        from scipy.io import loadmat
        data = {name: value for name, value in loadmat(given).items() if name[0] != "_"}
        assert sorted(data) == ["X", "k", "present", "seed"] and data["X"].shape == (1, 2)
        second = data["X"][0, 1]
    else:
        data = np.load(given)
        assert sorted(data) == ["X1", "X2", "k", "present", "seed"]
        second = data["X2"]
    assert data["k"] == 3 and data["seed"] == 0 and data["present"].shape == (60, 2)
    text = "".join(f"{1 + cluster:.7e}\\r\\n" for cluster in second.argmax(axis=1))
open(answer, "w").write(text)
"""
OUTCOMES = {
    "npz": ("ok", None),
    "mat": ("ok", None),
    "hungry": ("ok", None),
    "exits": ("failed", "RuntimeError: the program exited with status 3"),
    "crashes": ("failed", "RuntimeError: the program was killed by SIGABRT"),
    "silent": ("failed", "RuntimeError: the program wrote no labels to {output}"),
    "short": ("failed", "ValueError: malformed labels: got shape (2,) for 60 rows"),
    "words": ("failed", "ValueError: malformed labels: expected one whole number a line"),
    "fractions": ("failed", "ValueError: malformed labels: expected whole numbers"),
    "hangs": ("timeout", "not finished after 0.5 s"),
}


def blobs():
    classes, rng = np.arange(60) // 20, np.random.default_rng(0)
    return bench.load(
        [rng.random((60, 3)), np.eye(3)[classes] + rng.normal(0, 0.02, (60, 3))], labels=classes
    )


def described(folder, mode):
    command = json.dumps([sys.executable, "program.py", mode, "{input}", "{output}"])
    kind = "mat" if mode == "mat" else "npz"
    text = f'name = "{mode}"\ncommand = {command}\nformat = "{kind}"\nfiles = ["*.m"]'
    (folder / f"{mode}.toml").write_text(text)
    return str(folder / f"{mode}.toml")


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a rival's code")
    (folder / "program.py").write_text(PROGRAM)
    *runs, hanging = plan(Grid([described(folder, mode) for mode in OUTCOMES], [blobs()], seeds=1)).runs
    results = execute(runs, Resources(folder / "results", mirrored=False))
    results += execute([hanging], Resources(folder / "results", timeout=0.5, mirrored=False))
    return {result.record.method: result.record for result in results}


@linux_only
@pytest.mark.slow
def test_whatever_a_program_does_is_an_outcome_with_a_reason(records):
    assert {mode: (record.status, record.reason) for mode, record in records.items()} == OUTCOMES
    assert records["npz"].acc == records["mat"].acc == 1
    assert records["npz"].cluster_sizes == [20, 20, 20]


@linux_only
@pytest.mark.slow
def test_a_programs_time_and_memory_are_the_runs(records):
    hungry = records["hungry"]

    assert hungry.fit_cpu_seconds >= 0.48
    assert hungry.peak_memory_mb - hungry.baseline_memory_mb == pytest.approx(310, abs=25)


@pytest.mark.parametrize(("file", "same"), [("program.py", False), ("helper.m", False), ("notes.txt", True)])
def test_editing_a_programs_files_makes_new_runs(tmp_path, file, same):
    for name in ("program.py", "helper.m", "notes.txt"):
        (tmp_path / name).write_text(name)
    grid = Grid([described(tmp_path, "npz")], [blobs()], seeds=1)
    before = plan(grid).runs[0].spec.id

    (tmp_path / file).write_text("edited")

    assert (plan(grid).runs[0].spec.id == before) == same


def test_a_function_is_a_method_and_its_keywords_are_settings(tmp_path):
    (tmp_path / "ours.py").write_text(
        "def fit(views, n_clusters, seed, view=0, check=1, _a=2):\n"
        "    return list(views[view].argmax(axis=1) - 1)\n"
        "def other(views): pass"
    )

    runs = bench.run(f"{tmp_path / 'ours.py'}:fit", blobs(), seeds=1, vary={"view": [0, 1]}, debug=True)

    assert list(runs.method) == ["ours", "ours"] and runs.acc[0] < 0.6 and runs.acc[1] == 1
    with pytest.raises(bench.InputError, match=r"must take \(views, n_clusters, seed\)"):
        bench.run(f"{tmp_path / 'ours.py'}:other", blobs(), debug=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [('name = "x"\ncomand = ["a"]', "did you mean command"), ('name = "gmc"\ncommand = ["a"]', "rename it")],
)
def test_a_bad_description_of_a_program_is_refused(tmp_path, text, message):
    (tmp_path / "rival.toml").write_text(text)

    with pytest.raises(bench.InputError, match=message):
        plan(Grid([str(tmp_path / "rival.toml")], [blobs()]))
