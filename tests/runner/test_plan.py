"""From a request to runs: identities, other people's methods, and bad usage."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import bench
from bench.cli import main
from bench.errors import InputError
from bench.runner.plan.grid import Grid, plan
from bench.runner.process.resources import Resources
from bench.runner.results import decide
from bench.store.folder import Store
from bench.store.record import Record
from methods.base import Context, Task
from methods.catalogue import catalogue

OWN = Path(__file__).with_name("own_methods.py")
KMEANS = ["--methods", "kmeans_concat", "--datasets", "breast_cancer"]


def only_run(method="kmeans_concat", dataset="breast_cancer", **options):
    (run,) = plan(Grid([method], [dataset], seeds=1, **options)).runs
    return run


@pytest.mark.slow
def test_all_methods_and_nothing_else_is_the_starter_suite_at_quick_effort():
    specs = [run.spec for run in plan(Grid(["all"])).runs]

    assert {spec.method for spec in specs} == set(catalogue())
    assert {spec.dataset for spec in specs} == {"digits_pairs", "digits_descriptors", "breast_cancer"}
    assert {spec.effort for spec in specs} == {"quick"}
    assert only_run().spec.effort == "full"


def test_whatever_decides_a_result_is_in_the_identity():
    changes = [
        {},
        {"settings": {"kmeans_concat.restarts": 3}},
        {"effort": "quick"},
        {"precision": "bfloat16"},
        {"clusters": 3},
        {"data_options": {"scaling": "minmax"}},
        {"data_options": {"views": ["mean", "worst"]}},
    ]

    assert len({only_run(**change).spec.id for change in changes}) == len(changes)
    assert only_run(settings={"restarts": 10}).spec.id == only_run().spec.id


def test_a_suite_may_list_a_method_again_with_other_settings(tmp_path):
    entries = '"kmeans_concat", { name = "kmeans_concat", set = { restarts = 1 }, label = "one start" }'
    (tmp_path / "suite.toml").write_text(f'methods = [{entries}]\ndatasets = ["breast_cancer"]\nseeds = 1')

    runs = plan(Grid(suite=str(tmp_path / "suite.toml"))).runs

    assert [run.spec.overrides for run in runs] == [{}, {"restarts": 1}]


def test_all_methods_get_one_estimate_of_k_that_labels_do_not_touch():
    views = [8 * np.eye(5)[np.arange(150) % 5] + np.random.default_rng(0).normal(size=(150, 5))]
    data = bench.load(views, labels=np.arange(150) % 2)

    specs = [run.spec for run in plan(Grid(["kmeans_concat", "concord"], [data], clusters="auto")).runs]

    assert {(spec.n_clusters, spec.k_source) for spec in specs} == {(5, "estimated")}
    assert specs[0].k_candidates[0][0] == 5 and len(specs[0].k_candidates) > 1


def test_data_is_known_by_content_not_by_name_or_path(tmp_path):
    ids = []
    for folder, name, seed in [("a", "x.npz", 0), ("b", "y.npz", 0), ("c", "x.npz", 1)]:
        (tmp_path / folder).mkdir()
        np.savez(tmp_path / folder / name, left=np.random.default_rng(seed).random((20, 3)))
        ids.append(only_run(dataset=str(tmp_path / folder / name), clusters=2).spec.id)

    assert ids[0] == ids[1] != ids[2]


def test_editing_a_method_file_makes_new_runs_but_moving_it_does_not(tmp_path):
    copy = Path(shutil.copy(OWN, tmp_path))
    moved = only_run(f"{copy}:Sound").spec.id
    copy.write_text(copy.read_text().replace("size=40", "size=41"))

    assert only_run(f"{OWN}:Sound").spec.id == moved != only_run(f"{copy}:Sound").spec.id


def test_a_method_from_an_installed_package_is_found_by_its_import_path():
    assert only_run("tests.runner.own_methods:Sound").spec.method == "sound"


@pytest.mark.parametrize(
    ("path", "settings"),
    [
        ("sklearn.cluster:AgglomerativeClustering", {"linkage": "average"}),
        ("sklearn.cluster.KMeans", {"n_init": 3}),
        ("sklearn.mixture:GaussianMixture", {}),
        ("sklearn.cluster:DBSCAN", {"eps": 0.3}),
    ],
)
def test_a_scikit_learn_clusterer_runs_on_the_joined_views(path, settings):
    classes = np.arange(60) % 3
    noise = np.random.default_rng(0).normal(0, 0.02, (2, 60, 2))
    # Neither view tells all three classes apart.
    views = [np.eye(2)[(classes == lone).astype(int)] + noise[lone] for lone in (0, 1)]

    labels = only_run(path, settings=settings).method.run(Task.of(views, 3), Context()).labels

    assert len(set(zip(classes, labels))) == len(set(labels)) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--methods", "turtel"], "unknown method 'turtel'; did you mean turtle"),
        (["--methods", "msrl", "--datasets", "pest"], "did you mean pets"),
        (["--suite", "statrer"], "did you mean starter"),
        (["--datasets", "breast_cancer"], "say which methods"),
        ([*KMEANS, "--set", "kmeans_concat.restart=2"], "did you mean restarts"),
        ([*KMEANS, "--set", "kmeans_concat.restarts=0"], "restarts = 0"),
        ([*KMEANS, "--set", "msrl.alpha=5"], "names no method of this run"),
        ([*KMEANS, "--clusters", "1"], "from 2 to its 569 rows"),
        ([*KMEANS, "--clusters", "570"], "from 2 to its 569 rows"),
        ([*KMEANS, "--views", "means"], "did you mean mean"),
        ([*KMEANS, "--timeout", "0"], "--timeout must be above 0"),
        (["--methods", "no_such_module:Thing"], "cannot import no_such_module"),
        (["--methods", f"{OWN}:Suond"], "did you mean Sound"),
        (["--methods", "pathlib:Path"], "neither a methods.base.Method nor a scikit-learn clusterer"),
    ],
)
def test_bad_usage_exits_2_with_its_cause_and_writes_nothing(arguments, message, tmp_path, capsys):
    assert main(["run", *arguments, "--results", str(tmp_path / "results")]) == 2

    output = capsys.readouterr()
    assert message in output.err and not output.out
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"seeds": [0, 1]}, r"how many seeds to run, from 1 to 1000; got \[0, 1\]"),
        ({"seeds": 2.0}, "how many seeds"),
        ({"seeds": 0}, "how many seeds"),
        ({"threads": 1.5}, "--threads must be a whole number, got 1.5"),
        ({"jobs": "2"}, "--jobs must be a whole number, got '2'"),
        ({"timeout": "1h"}, "--timeout must be a number, got '1h'"),
        ({"settings": "restarts=1"}, "settings must be a dict .* got 'restarts=1'"),
        ({"settings": {1: 2}}, "settings must be a dict"),
        ({"vary": ["restarts"]}, "vary must be a dict"),
        ({"corrupt": 0.5}, "unknown corruption '0.5'; choose from: .*missing"),
        ({"corrupt": [0.3, 0.5]}, "unknown corruption '0.3'"),
        ({"preset": True}, "unknown preset 'True'; choose from: .*paper"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named_and_nothing_is_written(given, message, tmp_path):
    with pytest.raises(InputError, match=message):
        bench.run("kmeans_concat", "breast_cancer", results=tmp_path / "results", **given)

    assert not (tmp_path / "results").exists()


def test_a_dry_run_says_what_would_happen_and_changes_nothing(tmp_path, capsys):
    grid = Grid(["kmeans_concat"], ["breast_cancer"], seeds=3)
    store = Store.create(tmp_path)
    for run, status in zip(plan(grid).runs, ["ok", "timeout"]):
        store.put(Record(**run.spec.model_dump(), status=status, finished_at=1), {"assignments": np.zeros(3)})
    before = sorted(tmp_path.rglob("*"))
    more = ["--methods", "kmeans_single", "--set", "view=absent", "--results", str(tmp_path)]

    assert main(["run", *KMEANS, *more, "--seeds", "3", "--dry-run", "--json"]) == 0

    rows = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [row["action"] for row in rows] == ["reuse", "run", "run", "skip", "skip", "skip"]
    assert "timeout" in rows[1]["reason"] and "no view is named 'absent'" in rows[3]["reason"]
    assert sorted(tmp_path.rglob("*")) == before


def test_a_preset_says_which_methods_it_has_nothing_for(caplog):
    only_run(preset="paper")

    assert "Preset paper has no settings for kmeans_concat on breast_cancer" in caplog.text


def test_a_skip_for_memory_is_told_from_other_skips(tmp_path):
    def skipped(run):
        action, reason, _ = decide(run, Store(tmp_path, must_exist=False), Resources())
        return Record(**run.spec.model_dump(), status=f"{action}ped", reason=reason, finished_at=1)

    assert skipped(only_run(f"{OWN}:Faulty", settings={"fault": "too_large"})).skipped_for_memory
    assert not skipped(only_run("kmeans_single", settings={"view": "memory"})).skipped_for_memory


def test_the_python_api_refuses_bad_usage_too(tmp_path):
    with pytest.raises(bench.InputError, match="did you mean turtle"):
        bench.run("turtel", "breast_cancer", results=tmp_path)
