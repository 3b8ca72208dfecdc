"""What the machine, its container and its other users allow a run."""

import pytest

from bench.runner.process import memory
from bench.runner.process.dask_worker import host_slot
from bench.runner.process.resources import Resources


@pytest.mark.parametrize(
    ("variable", "asked", "threads"),
    [("", None, 8), ("2", None, 2), ("2,1", None, 2), ("64", None, 8), ("2", 4, 4)],
)
def test_threads_follow_the_flag_and_else_omp_num_threads(variable, asked, threads, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda only_physical_cores: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", variable)

    assert Resources(threads=asked, device="cpu").settled().threads == threads


@pytest.mark.parametrize(
    ("groups", "files", "variables", "megabytes"),
    [
        ("0::/job/step", {"job/memory.max": 5 * 2**20, "job/step/memory.max": "max"}, {}, 5),
        ("0::/not/mounted", {"memory.max": 6 * 2**20}, {}, 6),
        ("5:cpu:/\n4:memory:/job", {"memory/job/memory.limit_in_bytes": 7 * 2**20}, {}, 7),
        ("0::/", {}, {"SLURM_MEM_PER_NODE": "8"}, 8),
        ("0::/", {"memory.max": 2**30}, {"SLURM_MEM_PER_CPU": "3", "SLURM_CPUS_ON_NODE": "3"}, 9),
    ],
)
def test_the_memory_limit_is_the_containers_or_the_jobs(
    groups, files, variables, megabytes, tmp_path, monkeypatch
):
    for name, text in {"own": groups, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)

    assert memory.memory_limit() == megabytes * 2**20


def test_runs_on_one_host_hold_different_slots_and_so_different_gpus(tmp_path):
    with host_slot(tmp_path) as first:
        with host_slot(tmp_path) as second:
            pass
        with host_slot(tmp_path) as third:
            assert (first, second, third) == (0, 1, 1)
