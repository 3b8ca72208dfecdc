"""Users' text stays text, and large tables fit, in every format."""

import csv
import io
import re

import pytest

from bench.report.api import render
from bench.report.tables.latex import latex_text
from tests.report.records import HOSTILE, document, folder, large_grid, record

ODD_NAMES = [*HOSTILE, r"\input{x} ~^#$", "(é) [猫]|*", "line\nbreak\x1b[31m"]


def odd_runs():
    runs = [record(method, data) for method in ODD_NAMES for data in ODD_NAMES]
    return [*runs, record("x", HOSTILE[0], status="failed", reason=HOSTILE[0], data_note=ODD_NAMES[2])]


def test_latex_escapes_every_special_character():
    assert latex_text(HOSTILE[0]) == r"a\_b \& 50\% \textless{}script\textgreater{}"
    assert latex_text(r"\input{x}") == r"\textbackslash{}input\{x\}"


@pytest.mark.slow
def test_latex_with_odd_names_compiles(tmp_path, pdflatex):
    assert "Output written" in pdflatex(
        document(tmp_path / "odd.tex", render(odd_runs(), "acc,nmi", "latex"))
    )


@pytest.mark.slow
def test_latex_of_28_methods_on_17_data_sets_fits_its_pages(tmp_path, pdflatex):
    log = pdflatex(document(tmp_path / "large.tex", render(large_grid(n_seeds=3), None, "latex")))

    assert "Overfull" not in log and "too large" not in log


def test_csv_holds_no_formula_and_keeps_other_names_as_they_are():
    lines = list(csv.DictReader(io.StringIO(render(odd_runs(), None, "csv"))))

    assert {"'=1+1", HOSTILE[0]} <= {line["dataset"] for line in lines}
    assert not any(value.startswith(("=", "+", "@")) for line in lines for value in line.values())


def test_csv_leaves_negative_numbers_as_numbers():
    (line,) = csv.DictReader(io.StringIO(render([record(ari=-0.02)], "ari", "csv")))

    assert float(line["mean"]) == -0.02


def test_markdown_holds_no_tag_and_every_row_has_all_its_cells():
    text = render(odd_runs(), None, "markdown")
    rows = [line for line in text.splitlines() if line.startswith("|")]

    assert "<script>" not in text
    assert len(rows) == 2 + len(ODD_NAMES) + 1
    assert {len(re.findall(r"(?<!\\)\|", row)) for row in rows} == {len(ODD_NAMES) + 4}


def test_names_cannot_drive_the_terminal():
    assert "\x1b" not in render(odd_runs())


def test_a_wide_table_is_cut_to_the_terminal_with_no_cell_lost(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text = render(large_grid(4, 17, 2))

    assert max(map(len, text.splitlines())) <= 80
    assert text.count("(2)") == 4 * 17


def test_a_folder_of_records_alone_gives_a_leaderboard_that_says_what_was_not_run(tmp_path, command):
    runs = large_grid(27, 16, 1)
    folder(tmp_path, runs[:-20])
    status, output, _ = command("table", "--results", tmp_path, "--format", "markdown")

    assert status == 0
    assert output.count("not run") == 4 and output.count("| Method ") == 2
    assert "the 25 rows that are rated and complete on 16 columns" in output


def test_a_shared_footnote_gives_the_range_and_no_cell_anothers_numbers():
    runs = [
        record(m, warnings=[f"found {k} clusters, not the 10 asked for"]) for m, k in zip("abc", (9, 3, 4))
    ]
    runs += [record(m, warnings=[f"view X{n} is noise"]) for m, n in zip("de", (1, 2))]
    text = render(runs)

    assert "[1] warning: found 3 to 9 clusters, not the 10 asked for" in text
    assert "view X1 is noise" in text and "view X2 is noise" in text
