import csv
import io

import pytest

import bench
from bench.data.cards import shipped
from bench.report.api import render
from bench.report.beside_published import UNREPRODUCED_METHODS
from bench.report.published import _designed_on, figures, read_published
from methods.catalogue import catalogue
from tests.report.records import document, folder, record

PAPERS_VIEWS, OTHER_VIEWS = ["dinov2", "clipvitL14"], ["clipvitB16", "clipvitB32"]


def on_pets(method="msrl", views=PAPERS_VIEWS, **fields):
    revision = str(catalogue()[method].info.revision)
    return record(
        method, "pets", views=views, protocol="held-out", n_samples=3669, revision=revision, **fields
    )


def test_every_published_figure_names_a_method_and_a_card_and_is_a_percentage():
    assert {figure.method for figure in figures()} <= {*catalogue(), *UNREPRODUCED_METHODS}
    assert {figure.dataset for figure in figures()} <= shipped().keys()
    assert all(figure.percents or figure.note for figure in figures())
    assert all(0 <= float(value) <= 100 for figure in figures() for value in figure.percents.values())


def test_references_and_design_data_name_methods_and_cards_that_exist():
    cited = {name for paper in read_published("references.toml").values() for name in paper["methods"]}

    assert cited | _designed_on().keys() <= catalogue().keys()
    assert {name for names in _designed_on().values() for name in names} <= shipped().keys()


def test_ours_stands_beside_the_figure_that_the_paper_prints(tmp_path):
    lines = bench.table(folder(tmp_path, [on_pets(acc=0.9, k_source="card")]), published=True)
    (line,) = lines[lines["source"].str.startswith("MSRL, Table II ")].itertuples()

    assert (line.mean, line.published, line.differs_in) == (0.9, 0.9583, "tuning")


def test_other_backbones_never_pass_as_the_papers_setting(tmp_path):
    run = on_pets(views=OTHER_VIEWS, effort="quick")

    assert set(bench.table(folder(tmp_path, [run]), published=True)["differs_in"]) == {
        "views, schedule, tuning"
    }
    assert "clipvitB16 + clipvitB32, which are not those of a published figure" in render([run])
    assert "not those" not in render([on_pets()])


def test_a_figure_with_missing_views_stands_only_beside_runs_at_its_rate(tmp_path):
    rates = (None, "missing=0.3", "missing=0.5")
    runs = [record("dcp", "scene-15", views=["X1", "X2"], corruption=rate) for rate in rates]
    lines = bench.table(folder(tmp_path, runs), published=True)

    assert dict(zip(lines["dataset"], lines["published"])) == {
        "scene-15": 0.4107,
        "scene-15 (missing=0.5)": 0.395,
    }


def test_rebuilt_data_never_passes_as_the_authors_and_a_missing_method_is_said_to_be(tmp_path):
    run = record("sumvc", "multi_coil10", n_samples=720)
    lines = bench.table(folder(tmp_path, [run]), published=True, stale=True).set_index("method")["differs_in"]

    assert lines.to_dict() == {"sumvc": "build of the data", "SAMVC": "not reproduced"}


def test_the_fidelity_table_has_every_method_with_its_default_runs_beside_the_published_acc(
    tmp_path, command
):
    folder(
        tmp_path,
        [on_pets(views=OTHER_VIEWS, acc=0.675), on_pets(views=OTHER_VIEWS, acc=0.99, overrides={"alpha": 1})],
    )
    output = command("table", "--results", tmp_path, "--fidelity", "--format", "csv")[1]
    lines = {line["method"]: line for line in csv.DictReader(io.StringIO(output))}

    assert lines.keys() == catalogue().keys()
    assert lines["msrl"]["acc"] == "pets 67.5 / 95.83 (views, tuning)"
    assert lines["turtle"]["acc"] == "not run on data with a published figure"
    assert lines["kmeans_single"]["acc"] == "no published figure"
    assert catalogue()["msrl"].info.departures[0] in lines["msrl"]["departures"]


@pytest.mark.parametrize("kind", ["--published", "--fidelity"])
def test_tables_with_much_text_compile_and_fit_their_pages(tmp_path, command, pdflatex, kind):
    folder(tmp_path, [on_pets(method, OTHER_VIEWS, seed=s) for method in ("msrl", "turtle") for s in (0, 1)])
    body = command("table", "--results", tmp_path, kind, "--format", "latex")[1]
    log = pdflatex(document(tmp_path / "table.tex", body))

    assert "Overfull" not in log and "too large" not in log
