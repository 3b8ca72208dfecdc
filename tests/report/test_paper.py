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
        *(
            own("hw", "a_new", seed=seed, acc=acc, warnings=["tiny"])
            for seed, acc in enumerate([0.8, 0.81, 0.82])
        ),
        *seeds("msrl", [0.9, 0.91, 0.92], "hw"),
        *seeds("cmvc", [0.5, 0.51, 0.52], "hw"),
        *seeds("kmeans_concat", [0.9, 0.6, 0.75], "hw"),
        record("cmvc", "orl", status="timeout"),
    ]
    return folder(tmp_path / "results", runs)


def test_one_table_has_a_group_a_data_set_names_keys_and_the_users_method_last(results, command):
    text = paper(command, results, "--metric", "acc,nmi,ari")
    rows = rows_of(text)

    assert text.count(r"\begin{tabular") == 1 and r"\label{tab:acc-nmi-ari}" in text
    assert rows[""] == [r"\multicolumn{3}{c}{HW}", r"\multicolumn{3}{c}{ORL}"]
    assert rows["Method"] == ["ACC", "NMI", "ARI"] * 2
    assert list(rows)[2:] == [r"CMVC~\cite{cmvc}", "k-means (joined)", r"MSRL~\cite{msrl}", r"a\_new"]
    assert rows[r"CMVC~\cite{cmvc}"][3:] == ["OOT"] * 3 and "OOT: out of time" in text


def test_cells_hold_places_and_significance_against_the_users_method_but_no_counts(results, command):
    acc = [cells[0] for cells in rows_of(paper(command, results)).values()][2:]

    assert acc == [
        r"51.0{\tiny$\pm$1.0}\rlap{\textsuperscript{$\bullet$}}",
        r"75.0{\tiny$\pm$15.0}",
        r"\textbf{91.0}{\tiny$\pm$1.0}\rlap{\textsuperscript{$\circ$}}",
        r"\underline{81.0}{\tiny$\pm$1.0}",
    ]


def test_other_formats_hold_the_same_cells(results, command):
    assert re.search(r"a_new +\| +<ins>81.0</ins>", paper(command, results, "--format", "markdown"))


@pytest.mark.parametrize(
    ("n_methods", "n_datasets", "metrics", "n_floats"),
    [(4, 1, "acc,nmi", 1), (12, 3, "acc,nmi,ari", 1), (36, 8, "acc,nmi", 1), (30, 8, "acc,nmi,ari", 2)],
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


def test_display_names_are_of_built_in_methods_and_tell_them_apart():
    names = read_published("display_names.toml")["methods"]

    assert names.keys() <= catalogue().keys() and len(set(names.values())) == len(names)
