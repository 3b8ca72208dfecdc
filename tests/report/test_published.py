import csv
import io

import pytest

import bench
from bench.data.cards import shipped
from bench.report.api import render
from bench.report.bibtex import bibtex
from bench.report.published import figures, read_published
from methods.catalogue import catalogue
from tests.report.records import document, folder, own, record, selection

PAPERS_VIEWS, OTHER_VIEWS = ["dinov2", "clipvitL14"], ["clipvitB16", "clipvitB32"]


def on_pets(method="msrl", views=PAPERS_VIEWS, **fields):
    revision = str(catalogue()[method].info.revision)
    return record(
        method, "pets", views=views, protocol="held-out", n_samples=3669, revision=revision, **fields
    )


def test_every_published_figure_names_a_method_and_a_card_and_is_a_percentage():
    assert {figure.method for figure in figures()} <= catalogue().keys()
    assert {figure.dataset for figure in figures()} <= shipped().keys()
    assert all(figure.percents or figure.note for figure in figures())
    assert all(0 <= float(value) <= 100 for figure in figures() for value in figure.percents.values())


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


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["--published", "--fidelity"])
def test_tables_with_much_text_compile_and_fit_their_pages(tmp_path, command, pdflatex, kind):
    folder(tmp_path, [on_pets(method, OTHER_VIEWS, seed=s) for method in ("msrl", "turtle") for s in (0, 1)])
    body = command("table", "--results", tmp_path, kind, "--format", "latex")[1]
    log = pdflatex(document(tmp_path / "table.tex", body))

    assert "Overfull" not in log and "too large" not in log


def test_every_card_and_every_method_of_others_has_a_name_and_a_whole_reference():
    papers = read_published("references.toml").values()
    cited = {name for paper in papers for name in [*paper.get("methods", ()), *paper.get("datasets", ())]}
    ours = {name for name, entry in catalogue().items() if entry.info.source.startswith("This project")}

    assert {*catalogue(), *shipped()} - ours <= cited
    assert shipped().keys() <= read_published("display_names.toml")["datasets"].keys()
    for paper in papers:
        assert {"title", "year"} <= paper.keys() and {"author", "organisation"} & paper.keys()
        assert {"journal", "booktitle", "institution", "howpublished"} & paper.keys()


def test_design_data_are_cards():
    designs = dict(read_published("designed_on.toml"))
    del designs["notes"]

    assert {name for names in designs.values() for name in names} <= shipped().keys()


def test_a_users_method_and_file_get_no_credit_for_having_a_known_name():
    assert bibtex([selection([own("orl", "gmc")]).runs]) == ""
    assert "Samaria" in bibtex([selection([record("gmc", "orl", n_fitted=400)]).runs])


def test_a_sample_stands_beside_the_whole_sets_figure_and_says_how_it_differs(tmp_path):
    run = record("turtle", "cifar10_sample", views=["dinov2_large", "clipvitL14"])

    assert set(bench.table(folder(tmp_path, [run]), published=True)["differs_in"]) == {
        "views, protocol, rows, tuning"
    }
