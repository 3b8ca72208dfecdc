import pytest

import bench
from bench.data.cards import shipped as cards
from bench.locations import SUITES
from bench.report.metrics import metrics_named
from bench.suites import expand, load_suite, shipped
from methods.catalogue import catalogue
from tests.report.records import folder, own, record

SUITE = """
note = "A note of the suite."
metrics = ["nmi"]
methods = ["turtle", { name = "msrl", set = { alpha = 5.0 } }, { name = "msrl", set = { alpha = 1.0 } }]
datasets = [{ name = "toy", views = ["right", "left"] }, { name = "absent", split = "test" }]
"""


@pytest.mark.parametrize("name", shipped(SUITES))
def test_a_shipped_suite_names_only_cards_methods_settings_and_metrics_that_exist(name):
    suite = load_suite(name)

    assert suite.title and {entry.name for entry in suite.datasets} <= cards().keys()
    metrics_named(suite.metrics or "acc")
    for entry in suite.methods:
        for method in expand([entry.name]):
            assert not entry.set or catalogue()[method].load()(**entry.set)


@pytest.mark.parametrize(
    "name", [name for name in shipped(SUITES) if name.endswith("_clip") or "sumvc" in name]
)
def test_a_suite_on_other_data_than_its_papers_says_so(name):
    assert "not the paper's setting" in load_suite(name).note


@pytest.fixture
def suite_and_results(tmp_path):
    (tmp_path / "suite.toml").write_text(SUITE)
    runs = [
        record("msrl", settings={"alpha": 5.0}),
        record("msrl", overrides={"alpha": 1.0}),
        record("msrl", overrides={"alpha": 20.0}),
        record("msrl", overrides={"alpha": 1.0, "lr": 1.0}),
        record("msrl", settings={"alpha": 5.0}, views=["left", "top"]),
        record("msrl", "elsewhere", settings={"alpha": 5.0}),
        record("kmeans_concat"),
        record("mine", method_file="gone.py"),
    ]
    return tmp_path / "suite.toml", folder(tmp_path / "results", runs)


def test_a_suites_table_holds_its_runs_and_the_users_own_methods_in_its_metrics(suite_and_results):
    suite, results = suite_and_results
    cells = bench.table(results, suite=suite)

    assert list(cells["method"]) == ["mine", "msrl", "msrl (alpha=1)"]
    assert set(zip(cells["dataset"], cells["metric"])) == {("toy", "nmi")}
    assert list(bench.table(results, suite=suite, methods="kmeans*")["method"]) == ["kmeans_concat"]


def test_a_suites_table_carries_its_note_and_says_what_it_lacks(suite_and_results, command):
    suite, results = suite_and_results
    output = command("table", "--results", results, "--suite", suite)[1]

    assert "A note of the suite." in output
    assert "which have no runs: absent (test), turtle." in output
    narrowed = command("table", "--results", results, "--suite", suite, "--datasets", "toy")[1]
    assert "which have no runs: turtle." in narrowed


@pytest.mark.parametrize(
    ("listed", "lacking"),
    [('"l*"', "lmvsc"), ('"l*", "LaFTer"', "lafter, lmvsc")],
)
def test_a_method_that_uses_class_names_is_lacking_only_if_named(tmp_path, command, listed, lacking):
    (tmp_path / "suite.toml").write_text(f'methods = ["msrl", {listed}]\ndatasets = ["toy"]')
    results = folder(tmp_path / "results", [record("msrl")])

    output = command("table", "--results", results, "--suite", tmp_path / "suite.toml")[1]

    assert f"which have no runs: {lacking}." in output


ABLATION = """
methods = [
    { name = "ours.py:Ours", set = { lam = 0.0 }, label = "w/o reconstruction" },
    "kmeans_concat",
    { name = "ours.py:Ours", label = "Full" },
]
datasets = ["zebra", "apple"]
"""


def test_a_suite_names_and_orders_its_rows_and_shows_no_settings_that_it_does_not_list(tmp_path, command):
    (tmp_path / "suite.toml").write_text(ABLATION)
    runs = [
        run
        for data in ("apple", "zebra")
        for run in (
            own(data, acc=0.9, settings={"lam": 1.0}),
            own(data, acc=0.1, overrides={"lam": 0.0}),
            own(data, overrides={"lam": 10.0}),
            own(data, settings={"lam": 1.0}, effort="quick"),
            own(data, "other"),
            own(data, "other", overrides={"tau": 2}),
            record("kmeans_concat", data),
            record("kmeans_concat", data, preset="paper"),
            record("kmeans_concat", data, corruption="missing=0.5"),
            record("kmeans_concat", data, scaling=["none", "none"]),
            record("kmeans_concat", data, views=["left"]),
        )
    ]
    options = ["--results", folder(tmp_path / "results", runs), "--suite", tmp_path / "suite.toml"]
    cells, text = bench.table(options[1], suite=options[3]), command("table", *options)[1]

    assert list(cells["method"][::2]) == ["other", "w/o reconstruction", "kmeans_concat", "Full"]
    assert list(cells["dataset"]) == ["zebra", "apple"] * 4
    assert text.index("w/o reconstruction") < text.index("Full")
    assert "Left out: 8 run(s) with settings or an effort that the suite does not list." in text


def test_a_suite_that_was_only_run_quickly_still_has_a_table(tmp_path):
    (tmp_path / "suite.toml").write_text(ABLATION)
    results = folder(tmp_path / "results", [own("apple", effort="quick")])

    assert list(bench.table(results, suite=tmp_path / "suite.toml")["effort"]) == ["quick"]
