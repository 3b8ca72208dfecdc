"""A user's own `methods/` imports beside ours, or is named as what hides ours."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from bench.shadowing import what_hides_methods

ROOT = Path(__file__).parents[1]
HIDING = ["methods/__init__.py", "methods/base.py", "methods.py"]


def write(path, text=""):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


def python(folder, *arguments):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def test_both_import_and_the_catalogue_lists_only_ours(tmp_path):
    write(tmp_path / "methods" / "mine.py", "Info = dict\nclass Mine:\n    info = Info(name='mine')")
    script = """
from methods import mine, catalogue
from bench.shadowing import what_hides_methods
listed = catalogue.catalogue()
print(mine.Mine.info, 'mine' in listed, 'concord' in listed, what_hides_methods())
"""
    assert python(tmp_path, "-c", script).strip() == "{'name': 'mine'} False True None"


@pytest.mark.parametrize("file", HIDING)
def test_what_hides_ours_is_named(file, tmp_path, monkeypatch):
    write(tmp_path / file)
    monkeypatch.syspath_prepend(tmp_path)

    message = what_hides_methods()

    assert str(tmp_path) in message and Path(file).stem in message


@pytest.mark.slow
@pytest.mark.parametrize("file", HIDING)
def test_the_command_works_beside_such_a_file(file, tmp_path):
    write(tmp_path / file, "raise SystemExit('the wrong file')")

    assert "concord" in python(tmp_path, "-m", "bench", "list", "methods")
