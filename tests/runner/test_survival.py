"""No finished run is lost or counted twice, whatever happens to the command."""

import os
import random
import signal
import time
from pathlib import Path

import pytest

from bench.store.folder import Store
from tests.commands import Command, descendants, folder_runs, linux_only, wait_until

pytestmark = [linux_only, pytest.mark.slow]
OWN = Path(__file__).with_name("own_methods.py")
SEEDS = 40


def start(scratch, results, *more):
    grid = ["--methods", f"{OWN}:Sound", "--datasets", "breast_cancer", "--set", "seconds=0.2"]
    return Command(scratch, "run", *grid, "--seeds", SEEDS, "--results", results, "--json", *more)


def scores(rows):
    return sorted((row["id"], row["acc"], row["nmi"]) for row in rows)


def count_records(results):
    return len(list(results.glob("runs/*.json")))


def assert_recorded_once(results, expected):
    assert scores(record.flat() for record in Store(results).records()) == expected
    logged = folder_runs(results)
    assert scores({**run.data.tags, **run.data.metrics} for run in logged) == expected
    assert {run.info.status for run in logged} == {"FINISHED"}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("undisturbed")
    command = start(scratch, scratch / "results", "--jobs", 4)
    assert command.wait() == 0, command.err
    assert len({row["acc"] for row in command.rows}) > 5
    return scores(command.rows)


def test_twenty_kills_at_random_moments_change_nothing(tmp_path, undisturbed):
    results, chance, killed = tmp_path / "results", random.Random(0), []

    def kill_after(event, latest):
        command = start(tmp_path, results)
        wait_until(lambda: event() or not command.process.is_alive())
        time.sleep(chance.uniform(0, latest))
        command.process.kill()
        assert command.wait() == -signal.SIGKILL, command.err
        killed.append(command.mark)

    # While the folder is started, while MLflow's database is made, among the runs, and while catching up.
    kill_after(results.exists, 0)
    for latest in (0.1, 0.5, 1, 1, 2, 2, 3, 3, 4):
        kill_after(lambda: True, latest)
    for _ in range(5):
        before = count_records(results)
        kill_after(lambda before=before: count_records(results) > before, 0.7)
        kill_after(lambda: True, 1.5)
    last = start(tmp_path, results, "--jobs", 4)

    assert len(killed) == 20
    assert last.wait() == 0, last.err
    assert scores(last.rows) == undisturbed
    assert sum(row["reused"] for row in last.rows) >= 5
    assert_recorded_once(results, undisturbed)
    wait_until(lambda: not any(map(descendants, [*killed, last.mark])), 10)


def test_three_commands_share_one_new_folder(tmp_path, undisturbed):
    commands = [start(tmp_path, tmp_path / "results") for _ in range(3)]

    assert [command.wait() for command in commands] == [0, 0, 0]
    assert all(scores(command.rows) == undisturbed for command in commands)
    assert sum(not row["reused"] for command in commands for row in command.rows) == SEEDS
    assert_recorded_once(tmp_path / "results", undisturbed)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl_c", "kill"])
def test_stopping_in_mid_run_keeps_finished_runs_and_leaves_no_process(tmp_path, stop):
    grid = ["--methods", f"{OWN}:Gated", "--datasets", "breast_cancer", "--set", f"folder={tmp_path}"]
    command = Command(tmp_path, "run", *grid, "--results", tmp_path / "results")
    wait_until(lambda: list(tmp_path.glob("*.pid")))
    assert descendants(command.mark)

    os.killpg(command.process.pid, stop)

    if stop == signal.SIGINT:
        assert command.wait(5) == 130
        assert "repeat the same command" in command.err and "Traceback" not in command.err
    wait_until(lambda: not descendants(command.mark), 10)
    assert [(record.seed, record.status) for record in Store(tmp_path / "results").records()] == [(0, "ok")]
