"""The package as users get it. Each case downloads every dependency: run it with `tox -e install`."""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def wheel(scratch):
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", scratch, ROOT], check=True)
    return next(scratch.glob("*.whl"))


def git_url(scratch):
    """Installs the last commit, not the working tree."""
    return f"git+{ROOT.as_uri()}"


@pytest.fixture
def environment(tmp_path):
    venv.create(tmp_path / "environment", with_pip=True)
    yield tmp_path / "environment"
    shutil.rmtree(tmp_path / "environment")


def installed_files(environment):
    packages = [*environment.glob("lib/*/site-packages/bench"), *environment.glob("lib/*/*/methods")]
    return {path: path.stat().st_mtime_ns for package in packages for path in package.rglob("*")}


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installation_runs_the_starter_suite_and_reports_from_anywhere(source, environment, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def python(*arguments):
        command = [environment / "bin" / "python", *arguments]
        return subprocess.run(
            command, cwd=elsewhere, env=variables, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    python("-m", "pip", "install", "-q", source(tmp_path), "datasets")
    before = installed_files(environment)
    runs = python("-m", "bench", "run", "--methods", "all", "--seeds", "1", "--json")
    python("-m", "bench", "report", "--output", "report")

    rows = [json.loads(line) for line in runs.splitlines()]
    assert {row["method"] for row in rows} == {
        json.loads(line)["name"] for line in python("-m", "bench", "list", "methods", "--json").splitlines()
    }
    assert "msrl" in (elsewhere / "report" / "index.html").read_text()
    assert "pets" in python(
        "-c", "import bench.locations as l; print((l.PUBLISHED / 'figures.csv').read_text())"
    )
    assert python("-c", "import datasets; print(datasets.Dataset.from_dict({'a': [1]}).num_rows)") == "1\n"
    (elsewhere / "methods.py").touch()
    leaderboard = [
        environment / "bin" / "multiview-bench",
        "table",
        "--results",
        "reference",
        "--layout",
        "leaderboard",
    ]
    assert b"kmeans_concat" in subprocess.check_output(leaderboard, cwd=elsewhere, env=variables)
    assert before and installed_files(environment) == before
