"""The table for a paper."""

import re

import pytest

from bench.report.published import read_published
from methods.catalogue import catalogue
from tests.report.records import HOSTILE, document, folder, large_grid, own, record, seeds


def paper(command, results, *options):
    status, output, errors = command("table", "--results", results, "--layout", "paper", *options)
    assert status == 0, errors
    return output


def rows_of(text):
    lines = [line.removesuffix(r" \\").split(" & ") for line in text.splitlines() if line.endswith(r"\\")]
    return {name: cells for name, *cells in lines}


@pytest.fixture
def results(tmp_path):
    runs = [
        *(own("hw", "a_new", seed=seed, acc=acc, nmi=0.4) for seed, acc in enumerate([0.8, 0.81, 0.82])),
        *seeds("msrl", [0.9, 0.91, 0.93], "hw"),
        *seeds("cmvc", [0.49, 0.51, 0.53], "hw"),
        *seeds("kmeans_concat", [0.9, 0.6, 0.75], "hw"),
        record("cmvc", "orl", status="timeout"),
    ]
    return folder(tmp_path / "results", runs)


def test_one_table_has_a_group_a_data_set_names_keys_and_the_users_method_last(results, command):
    text = paper(command, results, "--metric", "acc,nmi,ari")
    rows = rows_of(text)

    assert text.count(r"\begin{tabular") == 1 and r"\label{tab:acc-nmi-ari}" in text
    assert rows[r"\multicolumn{1}{c}{}"] == [r"\multicolumn{3}{c}{HW}", r"\multicolumn{3}{c}{ORL}"]
    assert rows["Method"] == ["ACC", "NMI", "ARI"] * 2
    assert list(rows)[2:] == [
        r"CMVC~\cite{cmvc}",
        r"k-means (joined)~\cite{kmeans}",
        r"MSRL~\cite{msrl}",
        r"a\_new",
    ]
    assert rows[r"CMVC~\cite{cmvc}"][3:] == ["OOT"] * 3 and "OOT: out of time" in text


def test_cells_hold_places_and_significance_against_the_users_method_but_no_counts(results, command):
    acc = [cells[0] for cells in rows_of(paper(command, results)).values()][2:]

    assert acc == [
        r"51.0{\tiny$\pm$2.0}\rlap{\textsuperscript{$\bullet$}}",
        r"75.0{\tiny$\pm$15.0}",
        r"\textbf{91.3}{\tiny$\pm$1.5}\rlap{\textsuperscript{$\circ$}}",
        r"\underline{81.0}{\tiny$\pm$1.0}",
    ]


def test_other_formats_hold_the_same_cells(results, command):
    assert re.search(r"a_new +\| +<ins>81.0</ins>", paper(command, results, "--format", "markdown"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n_methods", "n_datasets", "metrics", "n_floats"),
    [(4, 1, "acc,nmi", 1), (12, 3, "acc,nmi,ari", 1), (44, 9, "acc,nmi", 1), (30, 8, "acc,nmi,ari", 2)],
)
def test_it_fits_a_two_column_page(tmp_path, command, pdflatex, n_methods, n_datasets, metrics, n_floats):
    ours = [
        own(f"data_set_{d}", HOSTILE[0][:9], seed=s, acc=1.0) for d in range(n_datasets) for s in range(3)
    ]
    text = paper(
        command, folder(tmp_path, [*large_grid(n_methods, n_datasets, 3), *ours]), "--metric", metrics
    )
    log = pdflatex(document(tmp_path / "paper.tex", f"Text.{text}", "twocolumn"))

    assert text.count(r"\caption") == n_floats
    assert "Overfull" not in log and "too large" not in log


def test_every_built_in_method_has_a_display_name_of_its_own():
    names = read_published("display_names.toml")["methods"]

    assert catalogue().keys() <= names.keys() and len(set(names.values())) == len(names)


def test_a_clear_gap_is_marked_however_many_rivals_there_are_and_one_row_is_not(tmp_path, command):
    runs = [own(seed=seed, acc=acc) for seed, acc in enumerate([0.60, 0.625, 0.65])]
    runs += [run for n in range(37) for run in seeds(f"rival{n}", [0.075] * 3)]
    runs += seeds("twin", [0.60 - 1 / 720, 0.625 - 1 / 720, 0.65 - 1.1 / 720])
    rows = rows_of(paper(command, folder(tmp_path, runs), "--metric", "acc"))

    assert "bullet" in rows["rival0"][0] and "bullet" not in rows["twin"][0]


def test_the_last_column_is_wilcoxons_test_over_data_sets(tmp_path, command):
    runs = [run for n in range(6) for run in (own(f"d{n}", acc=0.6 + n / 20), record("rival", f"d{n}"))]

    assert rows_of(paper(command, folder(tmp_path, runs)))["rival"][-1] == f"{2 / 64:.3f}"


def test_no_corrupted_column_is_shown_unasked_and_a_collapse_is_marked(tmp_path, command):
    folder(tmp_path, [record(warnings=["collapsed"]), record(corruption="missing=0.5")])
    text = paper(command, tmp_path)

    assert "missing" not in text and "missing=0.5" in paper(command, tmp_path, "--corrupt", "missing=0.5")
    assert rows_of(text)["one"][0] == r"50.0\rlap{\textsuperscript{!}}" and "collapsed clusters" in text


def test_a_varied_method_has_one_row_its_default_or_else_its_best_marked_and_unranked(tmp_path, command):
    folder(tmp_path, [record("rival"), *(own(overrides={"lam": lam}, acc=lam / 10) for lam in (6, 9, 7))])
    picked = {name: cells[0] for name, cells in list(rows_of(paper(command, tmp_path)).items())[2:]}
    folder(tmp_path, [own(acc=0.8)])
    default = {name: cells[0] for name, cells in list(rows_of(paper(command, tmp_path)).items())[2:]}

    assert picked == {"rival": "50.0", "ours (lam=9) (picked by labels)": "90.0"}
    assert default == {"rival": r"\underline{50.0}", "ours": r"\textbf{80.0}"}


def test_a_suites_label_is_text_unless_it_gives_latex(tmp_path, command):
    suite = tmp_path / "suite.toml"
    suite.write_text(
        'datasets = ["toy"]\n'
        'methods = [{name = "gmc", label = "$a$"}, {name = "snf", label = "b", latex = "$b_1$"}]'
    )
    text = paper(command, folder(tmp_path / "results", [record("gmc"), record("snf")]), "--suite", suite)

    assert list(rows_of(text))[2:] == [r"\$a\$~\cite{gmc}", r"$b_1$~\cite{snf}"]
