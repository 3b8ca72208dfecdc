"""A fault in one run becomes that run's outcome, and the grid goes on."""

import re
from pathlib import Path

import pytest

from bench.runner.coordinator import execute
from bench.runner.plan.grid import Grid, plan
from bench.runner.process.resources import Resources
from tests.commands import Command, descendants, folder_runs, linux_only, wait_until

pytestmark = [linux_only, pytest.mark.slow]
FAULTY = f"{Path(__file__).with_name('own_methods.py')}:Faulty"
OUTCOMES = {
    "raises": ("failed", "KeyError: 'no such thing'"),
    "exits": ("failed", "exited with status 0"),
    "segfaults": ("failed", "SIGSEGV"),
    "hangs": ("timeout", "after 8 s"),
    "eats_memory": ("out_of_memory", "more than 600 MiB"),
    "eats_shared_memory": ("out_of_memory", "more than 600 MiB"),
    "snaps_slowly": ("ok", None),
    "forks": ("ok", None),
    "leaves_a_daemon": ("ok", None),
    "stops": ("failed", "add --debug"),
    "diverges": ("failed", "loss became nan"),
    "wrong_length": ("failed", "shape (568,) for 569 rows"),
    "too_large": ("skipped", "needs about 1 TiB"),
    "prints": ("ok", None),
    "uses_200_mb": ("ok", None),
    "none": ("ok", None),
}


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("faults")
    entries = ", ".join(f'{{ name = "{FAULTY}", set = {{ fault = "{fault}" }} }}' for fault in OUTCOMES)
    (scratch / "suite.toml").write_text(f'methods = [{entries}]\ndatasets = ["breast_cancer"]\nseeds = 1')
    limits = ["--timeout", 8, "--max-memory", "600MB", "--jobs", 2]
    # Too long for the path of a socket.
    (temporary := scratch / ("t" * 100)).mkdir()
    where = ["--suite", scratch / "suite.toml", "--results", scratch / "out"]
    command = Command(scratch, "run", *where, "--json", *limits, TMPDIR=str(temporary))
    command.wait()
    return command, {row["settings"]["fault"]: row for row in command.rows}, scratch / "out"


@pytest.mark.parametrize("fault", OUTCOMES)
def test_each_fault_has_its_status_and_reason(grid, fault):
    status, reason = OUTCOMES[fault]
    row = grid[1][fault]

    assert row["status"] == status
    assert row["reason"] is None if reason is None else reason in row["reason"]


def test_the_command_exits_1_with_a_json_line_a_run_and_nothing_left_running(grid):
    command = grid[0]

    assert (command.wait(), len(command.rows)) == (1, len(OUTCOMES))
    wait_until(lambda: not descendants(command.mark), 10)


def test_a_silent_fit_is_shown_to_be_under_way(tmp_path):
    # Alone, since the lines of other runs would break the silence.
    grid = ["--methods", FAULTY, "--set", "fault=hangs", "--datasets", "breast_cancer", "--seeds", 1]
    command = Command(tmp_path, "run", *grid, "--timeout", 6, "--results", tmp_path / "out")
    command.wait()

    assert re.search(r"Under way after \d+ s: faulty \(fault=hangs\)", command.err)


def test_a_failed_run_keeps_its_traceback(grid):
    assert "own_methods.py" in grid[1]["raises"]["log"]
    assert "own_methods.py" in grid[1]["segfaults"]["log"]


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ("raises", "raise KeyError"),
        ("exits", "sys.exit"),
        ("segfaults", "string_at"),
        ("hangs", "time.sleep"),
        ("diverges", "context.log"),
        ("stops", "breakpoint"),
        ("wrong_length", "def fit"),
    ],
)
def test_a_failure_names_the_users_line_and_the_full_log(grid, fault, code):
    row = grid[1][fault]
    line = int(re.findall(r"own_methods\.py:(\d+)", row["reason"])[0])

    assert code in Path(row["method_file"]).read_text().splitlines()[line - 1]
    assert row["log_file"] in grid[0].err and Path(row["log_file"]).read_text().endswith(row["log"])


def test_a_timeout_is_not_repeated_for_the_other_seeds(tmp_path):
    runs = plan(Grid([FAULTY], ["breast_cancer"], seeds=3, settings={"fault": "hangs"})).runs

    results = execute(runs, Resources(tmp_path, jobs=1, timeout=0.5, mirrored=False))

    assert [result.record.status for result in results] == ["timeout"] * 3
    assert ["not tried" in result.record.reason for result in results] == [False, True, True]


def test_peak_memory_is_that_of_the_run_alone(grid):
    hungry, modest = (grid[1][fault]["peak_memory_mb"] for fault in ("uses_200_mb", "none"))

    assert hungry - modest == pytest.approx(200, abs=30)


def test_mlflow_holds_each_outcome(grid):
    logged = {run.data.params["settings.fault"]: run.data.tags["status"] for run in folder_runs(grid[2])}

    assert logged == {fault: status for fault, (status, _) in OUTCOMES.items()}
