"""Promises about the project as a whole."""

import ast
import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
STAGES = ["locate", "read", "interpret", "join", "prepare"]
# A package, and what none of its modules may import, at the top of the file or inside a function.
FORBIDDEN = {
    "methods": ["bench", "mlflow"],
    "bench.data": ["bench.runner", "bench.report", "bench.tracking", "bench.cli"],
    "bench.applied": ["bench.runner", "bench.report", "bench.tracking", "bench.cli"],
    "bench.report": ["bench.runner", "bench.tracking", "bench.cli"],
    "bench.runner": ["bench.cli"],
    "bench.tracking": ["bench.runner", "bench.cli"],
    **{
        f"bench.data.{stage}": [f"bench.data.{later}" for later in STAGES[at + 1 :]]
        for at, stage in enumerate(STAGES)
    },
}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import, which these rules would miss"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def importers(package, banned):
    """The files of the package that import one of the banned modules, or anything in it."""
    paths = list(ROOT.joinpath(*package.split(".")).rglob("*.py"))
    assert paths
    prefixes = tuple(f"{name}." for name in banned)
    return [path for path in paths if any(f"{name}.".startswith(prefixes) for name in imported_by(path))]


def test_datasets_holds_no_python_that_could_shadow_hugging_faces_package():
    assert {path.suffix for path in (ROOT / "datasets").rglob("*") if path.is_file()} == {".toml", ".npz"}


@pytest.mark.parametrize("package", FORBIDDEN)
def test_no_import_points_upward(package):
    # The estimator reads its input with `bench.load`, so that frames are joined by one rule.
    assert set(importers(package, FORBIDDEN[package])) <= {ROOT / "methods" / "estimator.py"}


def test_only_tracking_knows_mlflow():
    assert {path.parent.name for path in importers("bench", ["mlflow"])} == {"tracking"}


@pytest.mark.parametrize("kind", [None, "methods", "datasets", "suites", "backbones"])
def test_help_and_list_import_neither_torch_nor_mlflow(kind):
    arguments = ["list", kind, "--json"] if kind else ["--help"]
    command = [sys.executable, "-X", "importtime", "-m", "bench", *arguments]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    assert "bench.cli" in loaded and not loaded & {"torch", "mlflow"}
    assert kind is None or all(json.loads(line)["name"] for line in done.stdout.splitlines())
