"""The manual's tutorials run, its examples hold, and its generated parts are current."""

import doctest
import importlib
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from methods.catalogue import catalogue

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.DOTALL | re.MULTILINE)
PUBLIC_NAMES = re.findall(r"^::: (\S+)", (ROOT / "docs" / "api.md").read_text("utf-8"), re.MULTILINE)
GENERATOR = runpy.run_path(str(ROOT / "docs" / "generate.py"))
pytestmark = pytest.mark.slow


@pytest.mark.skipif(sys.platform == "win32", reason="the tutorials are written for a POSIX shell")
@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/tutorials/*.md")), ids=lambda page: page.stem)
def test_a_tutorial_runs_and_prints_what_it_shows(page, tmp_path):
    """A block with a title is a file. Of a `text` block, the first line must have been printed."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment, printed = {**os.environ, "PATH": path}, ""
    for language, title, text in BLOCK.findall(page.read_text("utf-8")):
        if title:
            (tmp_path / title).write_text(text, "utf-8")
        elif language in ("sh", "python"):
            command = ["sh", "-ec", text] if language == "sh" else [sys.executable, "-c", text]
            done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, f"{text}\n{done.stderr}"
            printed = done.stdout + done.stderr
        elif language == "text":
            assert text.splitlines()[0] in printed
    assert printed


@pytest.mark.parametrize("name", PUBLIC_NAMES)
def test_a_public_name_has_an_example_that_holds(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module, _, attribute = name.rpartition(".")
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for example in doctest.DocTestFinder().find(getattr(importlib.import_module(module), attribute), name):
        runner.run(example)

    assert runner.tries and not runner.failures


@pytest.mark.parametrize("page", GENERATOR["pages"](), ids=lambda page: page.stem)
def test_generated_parts_are_current(page):
    assert GENERATOR["renewed"](page) == page.read_text("utf-8"), "run `python docs/generate.py`"


def test_the_overview_names_every_method():
    assert set(catalogue()) <= set(re.findall(r"`(\w+)`", (ROOT / "docs" / "methods.md").read_text("utf-8")))


@pytest.mark.parametrize("name", ["README.md", "CONTRIBUTING.md", "CHANGELOG.md"])
def test_links_outside_the_site_lead_to_files(name):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", (ROOT / name).read_text("utf-8"))

    assert targets and not [target for target in targets if not (ROOT / target).exists()]
