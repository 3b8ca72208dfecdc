import shutil
import subprocess

import pytest

from bench.cli import main
from bench.report.published import read_published
from tests.report.records import folder


@pytest.fixture
def command(capsys):
    """Runs the command line in this process, and returns its exit status, output and messages."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def pdflatex():
    """Compiles a file and returns the log."""
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")

    def compile_file(path):
        arguments = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", path.name]
        done = subprocess.run(arguments, cwd=path.parent, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout[-2000:]
        return done.stdout

    return compile_file


@pytest.fixture
def designed_on(monkeypatch):
    """Says on which data sets methods were designed."""

    def declare(**datasets):
        monkeypatch.setitem(read_published("designed_on.toml"), *next(iter(datasets.items())))

    return declare


@pytest.fixture
def reference(tmp_path, monkeypatch):
    """Puts these records in place of the shipped ones."""

    def ship(records):
        path = folder(tmp_path / "shipped", records)
        for module in ("bench.store.selection", "bench.cli.compare"):
            monkeypatch.setattr(f"{module}.REFERENCE", path)

    return ship
