import pytest

import bench
from bench.data.cards import shipped as cards
from bench.locations import SUITES
from bench.report.metrics import metrics_named
from bench.suites import expand, load_suite, shipped
from methods.catalogue import catalogue
from tests.report.records import folder, record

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
