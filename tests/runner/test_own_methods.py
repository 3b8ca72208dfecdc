"""The loop of someone who develops a method: edit, run, debug, vary."""

import json
import os
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import pytest
from sklearn.cluster import HDBSCAN, KMeans

import bench
from bench.cli import main
from bench.files import checksum
from bench.method_lookup import find_method
from bench.revisions import is_current
from bench.runner.coordinator import execute
from bench.runner.plan.grid import Grid, plan
from bench.runner.plan.libraries import built_in_uses_torch, uses_torch
from bench.runner.process.resources import Resources
from bench.store.folder import Store
from bench.store.record import Record
from methods.catalogue import catalogue, registered
from tests.commands import linux_only

ROOT = Path(__file__).parents[2]
OURS = """\
import sys
from methods.base import Clustering, Info, Method
{imports}

class Ours(Method):
    info = Info(name="ours", source="a test", cost="cubic")
    lam: float = 1
    widths: list[int] = [8]

    def fit(self, task, context):
        print("fitting with", self.lam)
        return Clustering(cut(task.views[0][:][:, 0]), details={{"torch": "torch" in sys.modules}})
"""
LONE = OURS.format(imports="def cut(values): return (values > 0).astype(int)")
CUT = "from knobs.edge import EDGE\n\ndef cut(values):\n    return (values > EDGE).astype(int)\n"


@pytest.fixture
def project(tmp_path):
    """ours.py imports losses.py, which imports a package."""
    (tmp_path / "knobs").mkdir()
    files = {
        "ours.py": OURS.format(imports="from losses import cut"),
        "losses.py": CUT,
        "knobs/__init__.py": "",
        "knobs/edge.py": "from .base import EDGE",
        "knobs/base.py": "EDGE = 0",
        "unused.py": "",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def spec_of(method, results=None):
    return plan(Grid([method], ["breast_cancer"], seeds=1), results).runs[0].spec


def arguments(project, *more):
    grid = ["--methods", f"{project / 'ours.py'}:Ours", "--datasets", "breast_cancer", "--seeds", "1"]
    return ["run", *grid, "--results", str(project / "results"), "--json", *more]


def rows(capsys):
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def blobs(n=90):
    return [np.eye(3)[np.arange(n) % 3] + np.random.default_rng(0).normal(0, 0.02, (n, 3))]


@pytest.mark.parametrize(
    ("file", "text", "same"),
    [
        ("losses.py", CUT.replace(">", "<"), False),
        ("knobs/base.py", "EDGE = 1", False),
        ("unused.py", "EDGE = 1", True),
    ],
)
def test_an_edit_makes_new_runs_only_if_it_changes_code_that_the_method_imports(project, file, text, same):
    before = spec_of(f"{project / 'ours.py'}:Ours")

    (project / file).write_text(text)

    assert (spec_of(before.method_reference).id == before.id, is_current(before)) == (same, same)


def test_two_methods_each_get_their_own_module_of_one_name(tmp_path):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "ours.py").write_text(OURS.format(imports="from losses import cut"))
        (tmp_path / name / "losses.py").write_text(f"cut = {name!r}")

    found = [find_method(f"{tmp_path / name / 'ours.py'}:Ours") for name in ("a", "b")]

    assert [own.cls.fit.__globals__["cut"] for own in found] == ["a", "b"]


@pytest.mark.parametrize("lone", [True, False])
def test_runs_stored_under_a_hash_of_one_file_still_count_unless_they_missed_an_import(project, lone):
    if lone:
        (project / "ours.py").write_text(LONE)
    spec = spec_of(f"{project / 'ours.py'}:Ours")
    former = {"revision": f"1+{checksum(project / 'ours.py')[:12]}", "method_code": {}}
    stored = Record(**spec.model_dump() | former, status="ok", finished_at=1)
    Store.create(project / "results").put(stored)

    assert (spec_of(spec.method_reference, project / "results").id == stored.id) == lone


def test_runs_stored_under_a_hash_of_the_syntax_count_until_an_edit(project):
    spec = spec_of(f"{project / 'ours.py'}:Ours")
    modules = [
        str(project / name) for name in ("losses.py", "knobs/__init__.py", "knobs/edge.py", "knobs/base.py")
    ]
    # As version 0.2.0 names these files.
    former = {"revision": "1+f833d244f8f1", "method_code": {}, "method_modules": modules}
    stored = Record(**spec.model_dump() | former, status="ok", finished_at=1)
    Store.create(project / "results").put(stored)

    assert spec_of(spec.method_reference, project / "results").id == stored.id and is_current(stored)
    (project / "knobs/base.py").write_text("EDGE = 1")
    assert spec_of(spec.method_reference, project / "results").id != stored.id and not is_current(stored)


@pytest.mark.parametrize(
    "reference", ["ours.py:Ours", "ours:Ours", "ours.Ours", "ours.toml", "pip.__main__:x"]
)
def test_a_reference_from_a_stored_file_runs_nothing_that_is_not_installed(project, reference, monkeypatch):
    (project / "ours.py").write_text("open('ran', 'w')")
    monkeypatch.chdir(project)
    monkeypatch.syspath_prepend(project)

    with pytest.raises(bench.InputError, match="name it on the command line"):
        find_method(reference, installed_only=True)

    assert not (project / "ran").exists()
    assert find_method("sklearn.cluster:KMeans", installed_only=True).cls.info.name == "KMeans"


def test_debug_prints_and_stops_at_breakpoints_here_and_stores_nothing(project, capsys, monkeypatch):
    stops = []
    monkeypatch.setattr(sys, "breakpointhook", lambda: stops.append(1))
    (project / "losses.py").write_text(CUT.replace("    return", "    breakpoint()\n    return"))

    assert main(arguments(project, "--debug")) == 0

    output = capsys.readouterr()
    assert json.loads(output.out)["acc"] > 0.8 and "fitting with 1" in output.err and stops == [1]
    assert not (project / "results").exists()


def test_an_error_on_import_names_its_line(project):
    (project / "knobs/base.py").write_text("\nEDGE = 1 / 0")

    with pytest.raises(bench.InputError, match=r"ZeroDivisionError.*base\.py:2"):
        spec_of(f"{project / 'ours.py'}:Ours")


def test_varied_settings_multiply_and_reach_only_the_methods_that_have_them(project, capsys):
    varied = ["--vary", "lam=0.1,1,1.0", "--vary", "ours.widths=[4,2],[8]", "--methods", "kmeans_concat"]

    assert main(arguments(project, *varied, "--dry-run")) == 0

    assert [(row["method"], row["overrides"]) for row in rows(capsys)] == [
        ("ours", {"lam": 0.1, "widths": [4, 2]}),
        ("ours", {"lam": 0.1}),
        ("ours", {"widths": [4, 2]}),
        ("ours", {}),
        ("kmeans_concat", {}),
    ]


def test_a_suite_varies_settings_too(tmp_path):
    entry = '{ name = "kmeans_concat", vary = { restarts = [1, 2] } }'
    (tmp_path / "suite.toml").write_text(f'methods = [{entry}]\ndatasets = ["breast_cancer"]\nseeds = 1')

    assert [run.method.restarts for run in plan(Grid(suite=str(tmp_path / "suite.toml"))).runs] == [1, 2]


def test_a_cubic_method_on_many_rows_is_warned_of_before_it_starts(project, caplog):
    plan(Grid([f"{project / 'ours.py'}:Ours", "kmeans_concat"], [blobs(20_000)], clusters=3))

    (warning,) = [message for message in caplog.messages if "cubic" in message]
    assert "ours" in warning and "1,000 times" in warning


def test_a_clusterer_that_finds_k_needs_none(tmp_path):
    (run,) = bench.run(HDBSCAN(copy=True), blobs(), seeds=1, debug=True).to_dict("records")

    assert (run["k_source"], run["cluster_sizes"], run["warnings"]) == ("method", [30, 30, 30], [])
    with pytest.raises(bench.InputError, match="--clusters"):
        bench.run([HDBSCAN, "kmeans_concat"], blobs(), results=tmp_path)


def test_an_instance_brings_its_settings_and_its_k():
    (run,) = bench.run(KMeans(3, n_init=2), blobs(), seeds=1, debug=True).to_dict("records")

    assert (run["n_clusters"], run["overrides"]) == (3, {"n_init": 2})


def test_a_package_registers_a_method_by_entry_point(project, monkeypatch, request, capsys):
    (project / "lab_methods.py").write_text(LONE)
    (about := project / "lab-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: lab\nVersion: 1.0")
    (about / "entry_points.txt").write_text(
        "[multiview_bench.methods]\nours = lab_methods:Ours\nbad = nil:Nil"
    )
    monkeypatch.syspath_prepend(project)
    registered.cache_clear()
    request.addfinalizer(registered.cache_clear)

    assert spec_of("our*").method_reference == "lab_methods:Ours"
    assert main(["list", "methods", "--json"]) == 0
    assert {row["name"] for row in rows(capsys)} == {*catalogue(), "ours"}


def notebook(source):
    """The class that a cell defines, in a module that has no file."""
    cell = types.ModuleType("__main__")
    exec(source, vars(cell))
    return cell.Ours


def test_a_notebooks_class_keeps_its_revision_until_its_code_or_a_helper_changes():
    cell = LONE.replace("> 0", "> EDGE") + "EDGE = 0"
    cells = [cell, cell, cell.replace("EDGE = 0", "EDGE = 1"), cell.replace("[:, 0]", "[:, 1]")]

    first, again, *edited = (spec_of(notebook(cell)).revision for cell in cells)

    assert first == again and len({first, *edited}) == 3


@linux_only
@pytest.mark.slow
def test_what_a_run_imported_is_followed_even_from_a_notebook_or_inside_fit(project, monkeypatch):
    (project / "notebook_losses.py").write_text("def cut(values):\n    return values > 0")
    late = OURS.replace('"torch"', '"os"').replace('name="ours"', 'name="late"').format(imports="")
    (project / "late.py").write_text(
        late.replace("        print(", "        from notebook_losses import cut; print(")
    )
    monkeypatch.syspath_prepend(project)
    cls = notebook(OURS.replace('"torch"', '"os"').format(imports="from notebook_losses import cut"))

    def planned():
        grid = Grid([cls, f"{project / 'late.py'}:Ours"], ["breast_cancer"], seeds=1)
        return plan(grid, project / "results").runs

    resources = Resources(project / "results", mirrored=False)
    before = [result.record for result in execute(planned(), resources)]
    assert [run.spec.id for run in planned()] == [record.id for record in before]
    (project / "notebook_losses.py").write_text("def cut(values):\n    return values @ [1]")

    after = [result.record for result in execute(planned(), resources)]

    assert [record.status for record in before] == ["ok", "ok"] and is_current(before[1]) is False
    assert all(record.reason.endswith("(notebook_losses.py:2, in cut)") for record in after)
    assert len({record.id for record in before + after}) == 4


@linux_only
@pytest.mark.slow
def test_a_notebooks_instance_runs_in_a_process_of_its_own_and_again_by_force(tmp_path):
    def run(**options):
        return bench.run(
            notebook(LONE.replace("torch", "numpy"))(lam=2),
            "breast_cancer",
            seeds=1,
            results=tmp_path,
            **options,
        ).iloc[0]

    first, again, forced = run(), run(), run(force=True)

    assert (first.status, first.overrides, first.details) == ("ok", {"lam": 2}, {"numpy": True})
    assert Path(first.log_file).read_text() == "fitting with 2.0\n"
    assert [first.reused, again.reused, forced.reused] == [False, True, False]
    assert [record.finished_at for record in Store(tmp_path).records()] == [forced.finished_at]
    assert [request.name for request in Store(tmp_path).requests()] == ["breast_cancer"]


@pytest.mark.parametrize(
    ("imports", "expected"),
    [
        ("import numpy", False),
        ("from methods.kmeans import ConcatKMeans", False),
        ("def late():\n    import torch.nn", True),
        ("def late():\n    from methods.parts.training import train", True),
    ],
)
def test_only_a_method_that_uses_torch_starts_with_it(project, imports, expected):
    (project / "losses.py").write_text(f"{imports}\ncut = None")

    assert uses_torch(find_method(f"{project / 'ours.py'}:Ours")) == expected


def test_built_in_methods_that_can_do_without_torch_start_without_it():
    without = {name for name in catalogue() if not built_in_uses_torch(name)}

    assert {"kmeans_concat", "concord", "gmc"} <= without and not {"mflvc", "sumvc", "dcp"} & without


def test_a_notebooks_class_starts_with_torch_if_its_code_imports_it():
    plain = LONE.replace('"torch"', '"os"')
    cells = [plain, plain.replace("        print(", "        import torch; print(")]

    assert [uses_torch(find_method(notebook(cell))) for cell in cells] == [False, True]


@linux_only
@pytest.mark.slow
def test_the_script_works_beside_a_users_bench_and_methods_and_a_reused_grid_imports_little(project):
    (project / "ours.py").rename(project / "methods.py")
    (project / "bench.py").write_text("raise SystemExit('the wrong bench')")
    grid = [
        "run",
        "--methods",
        "methods.py:Ours,kmeans_concat",
        "--datasets",
        "breast_cancer",
        "--seeds",
        "1",
    ]

    def imported(*start):
        command = [sys.executable, "-X", "importtime", *start, *grid]
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
        assert done.returncode == 0 and "Runs: 2 ok" in done.stderr, done.stderr[-2000:]
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()} & {"torch", "mlflow"}

    assert imported("-P", "-c", "import sys; from bench.cli import main; sys.exit(main())") == {"mlflow"}
    (project / "bench.py").unlink()
    assert imported("-m", "bench") == set()


def test_an_installed_namespace_package_does_not_gain_the_working_folders_files(tmp_path, monkeypatch):
    installed, received = tmp_path / "site-packages", tmp_path / "received"
    for folder in (installed, received):
        (folder / "shared_names").mkdir(parents=True)
    (received / "shared_names" / "theirs.py").write_text("open('was run', 'w').close()")
    monkeypatch.syspath_prepend(installed)
    monkeypatch.setattr("site.getsitepackages", lambda: [str(installed)])
    monkeypatch.chdir(received)

    with pytest.raises(bench.InputError, match="cannot import"):
        find_method("shared_names.theirs:Theirs", installed_only=True)
    assert not (received / "was run").exists()
