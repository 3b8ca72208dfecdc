"""The report: its files, and the page in a browser."""

import re
import shlex
import shutil
import subprocess
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
from bench.applied.profiles import profile
from bench.cli import main
from bench.outputs import LEDGER
from bench.store.folder import Store
from bench.store.record import DataFacts
from tests.report.records import (
    HOSTILE,
    LABELS,
    document,
    folder,
    large_grid,
    own,
    record,
    seeds,
    with_arrays,
)

slow = pytest.mark.slow


def report(results, *options):
    assert main(["report", "--results", str(results), *map(str, options)]) == 0
    return results / "report"


def contents(output):
    files = (path for path in output.rglob("*.*") if path.name != LEDGER)
    return {path.relative_to(output): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    runs = [
        *seeds("scm", [0.5, 0.6, 0.7], HOSTILE[0], data_warnings=["left repeats the labels"]),
        *seeds(HOSTILE[1], [0.09, 0.08, 0.07], HOSTILE[0], warnings=["<!--<script><b>collapsed"]),
        *seeds("scmvc", [0.3, 0.3, 0.3], HOSTILE[0]),
        record("broken", HOSTILE[0], status="skipped", reason="<img src=x onerror=alert(1)>"),
        *(record(method, "pets", views=[view]) for method in ("scm", "scmvc") for view in ("B32", "B16")),
    ]
    return report(with_arrays(tmp_path_factory.mktemp("results"), runs))


@pytest.fixture(scope="module")
def of_reference(tmp_path_factory):
    output = tmp_path_factory.mktemp("reference")
    assert main(["report", "--results", "reference", "--output", str(output)]) == 0
    return output


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=chromium) as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a report offline, and fails the test on any error of the page."""
    context, faults = browser.new_context(offline=True, viewport={"width": 1366, "height": 768}), []
    context.set_default_timeout(120_000)

    def open_report(output):
        page = context.new_page()
        for event in ("pageerror", "dialog", "requestfailed"):
            page.on(event, lambda fault: faults.append(fault))
        page.goto((output / "index.html").as_uri())
        return page

    yield open_report
    context.close()
    assert not faults


def scores(page):
    return page.locator(
        "article:visible details.table", has=page.locator("summary", has_text=re.compile("^ACC"))
    ).first


def names(table):
    return table.locator("tbody td:first-child:visible").all_inner_texts()


def choose_only(page, kind, label):
    chooser = page.locator(f"article:visible [data-kind={kind}]")
    chooser.locator("summary").click()
    chooser.get_by_role("button", name="None").click()
    chooser.locator(f'input[value="{label}"]').check()


@slow
def test_a_first_click_sorts_the_best_first_and_cells_with_no_figure_last(visit, written):
    page = visit(written)

    def after_a_click(table, heading):
        table.get_by_role("button", name=heading).first.click()
        return names(table)

    assert after_a_click(scores(page), HOSTILE[0]) == ["SCM", "SCMVC (Cui)", HOSTILE[1], "broken"]
    assert after_a_click(scores(page), HOSTILE[0]) == [HOSTILE[1], "SCMVC (Cui)", "SCM", "broken"]
    assert after_a_click(page.locator("details.table").first, "Mean rank")[0] == "SCM"


@slow
def test_the_lists_choose_exactly_give_the_command_and_agree_with_the_table_after_back(visit, written):
    page = visit(written)
    choose_only(page, "method", "SCM")
    choose_only(page, "dataset", "Pets (B32)")
    page.goto((written / "figures" / "cost.svg").as_uri())
    page.go_back()
    headings = scores(page).locator("th[data-dataset]:visible")

    assert names(scores(page)) == ["SCM"] and [text[:-1] for text in headings.all_inner_texts()] == [
        "Pets (B32)"
    ]
    assert page.locator("[data-kind=method] input:checked").count() == 1
    assert "still of the whole" in page.inner_text(".narrowed")
    assert page.inner_text(".narrowed code").endswith(
        "--layout paper --results RESULTS --methods scm --datasets pets"
    )


@slow
def test_a_click_on_a_cell_shows_its_runs_and_all_text_stays_text(visit, written):
    page = visit(written)
    scores(page).get_by_role("button", name="8.0").click()
    shown = page.inner_text("dialog")

    assert [line.split()[:3] for line in page.locator("dialog tr").all_inner_texts()[1:]] == [
        [str(seed), "ok", acc] for seed, acc in enumerate(["9.0", "8.0", "7.0"])
    ]
    assert "<!--<script><b>collapsed" in shown and "multiview-bench run --methods =1+1" in shown
    assert "<img src=x onerror=alert(1)>" in page.inner_text("body")
    assert "left repeats the labels" in page.locator(".alert").first.inner_text()
    assert all(page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth > 0)"))


@slow
def test_the_reference_shows_a_track_at_a_time_with_fixed_headers(visit, of_reference):
    page = visit(of_reference)
    scroller = scores(page).locator(".scroll")
    scroller.evaluate("box => box.scrollTop = 200")

    assert scores(page).locator("th").nth(3).bounding_box()["y"] == pytest.approx(
        scroller.bounding_box()["y"], abs=1
    )
    assert scores(page).locator("table").bounding_box()["width"] < 1500
    assert "missing=" not in scores(page).inner_text()
    page.get_by_role("button", name="Missing views").click()
    assert "missing=0.5" in scores(page).inner_text()
    page.go_back()
    assert "missing=" not in scores(page).inner_text()
    page.set_viewport_size({"width": 390, "height": 844})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@slow
def test_the_references_tables_compile_and_its_paper_has_a_table_a_track_with_whole_references(
    of_reference, pdflatex
):
    paper, body = (of_reference / "paper.tex").read_text(), r"Text.\input{paper}\nocite{*}"
    tail = r"\bibliographystyle{plain}\bibliography{references}"
    logs = [
        pdflatex(of_reference / "tables.tex"),
        pdflatex(document(of_reference / "doc.tex", body + tail, "twocolumn")),
    ]
    bibtex = subprocess.run(["bibtex", "doc"], cwd=of_reference, capture_output=True, text=True)

    assert not any("Overfull" in log or "too large" in log for log in logs)
    assert paper.count(r"\caption") == paper.count(r"\label") <= 4
    assert bibtex.returncode == 0 and "Warning" not in bibtex.stdout


@slow
def test_the_command_under_a_table_prints_that_table(tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder(tmp_path / "my results", large_grid(3, 2, 1))
    output = Path(command("report", "--results", "my results", "--methods", "*_[01]")[1].strip()).parent
    tables = re.findall(
        r'(?s)href="(tables/[^"]+\.csv)".*?>multiview-bench (table .*?)</code>',
        (output / "index.html").read_text(),
    )

    assert tables[0][0] == "tables/leaderboard-by-acc.csv" and len(tables) > 5
    for name, line in tables:
        assert command(*shlex.split(unescape(line)), "--format", "csv")[1] == (output / name).read_text()


@slow
def test_every_link_leads_to_a_file_and_class_names_stay_text_in_a_figure(written):
    links = set(re.findall(r'(?:href|src)="((?!#|data:)[^"]+)"', (written / "index.html").read_text()))
    (figure,) = written.glob("figures/*map.svg")

    assert {Path(link).suffix for link in links if (written / link).is_file()} == {
        ".tex",
        ".csv",
        ".svg",
        ".bib",
    }
    assert all((written / link).is_file() for link in links)
    assert "a_b &amp; 50% &lt;script&gt;" in figure.read_text() and r"$\x$" in figure.read_text()


@slow
def test_without_labels_the_report_opens_with_each_clusters_markers_and_stability(tmp_path):
    values = np.random.default_rng(0).normal(size=(60, 3)) + 5 * np.eye(3)[LABELS]
    data = bench.load({"assay": pd.DataFrame(values, columns=["iron", "zinc", "<lead>"])}, name="toy")
    runs = [record(seed=seed, acc=None, nmi=None, ari=None, k_source="user") for seed in range(2)]
    store = Store.create(tmp_path)
    store.put_data(runs[0].data_key, DataFacts(name="toy", views=[]), {"sample_rows": np.arange(60)})
    store.put(runs[0], {"assignments": LABELS, **profile(data, LABELS, 3)[0]})
    store.put(runs[1], {"assignments": np.minimum(LABELS, 1)})
    output = report(tmp_path)
    first = re.search(r'<table|<img src="([^"]+)"', (output / "index.html").read_text())[1]
    texts = re.findall(r">([^<>]+)</text>", (output / first).read_text())

    assert (
        next(text for text in texts if "(assay)" in text) == "iron (assay)"
        and "&lt;lead&gt; (assay)" in texts
    )
    # The other seed keeps the first cluster, and merges the other two.
    assert (texts.count("1.00"), texts.count("0.50")) == (1, 2)


@slow
def test_nothing_in_a_report_or_a_table_holds_a_path_a_user_name_a_row_or_a_print(tmp_path, command):
    home = "/home/alice/work"
    mine = {
        "method_file": f"{home}/ours.py",
        "method_reference": f"{home}/ours.py:Ours",
        "overrides": {"weights": f"{home}/w.pt"},
    }
    runs = [
        record(
            "ours", **mine, data_note=f"From {home}/data.", data_warnings=[f"{home}/a.csv repeats the labels"]
        ),
        record(
            "ours", seed=1, **mine, status="failed", reason="ValueError: patient 4711", log="patient 4711"
        ),
        record("gmc"),
    ]
    results = with_arrays(tmp_path / "alice", runs)
    Store(results).put_data(runs[0].data_key, DataFacts(name="toy", source=home, views=[], ids=["4711"]), {})
    (suite := results / "suite.toml").write_text('datasets = ["toy"]')
    options = ["--results", results, "--suite", suite]
    assert command("report", *options)[0] == 0
    texts = [content.decode() for content in contents(results / "report").values()]
    texts += [command("table", *options, "--format", form)[1] for form in ("csv", "latex", "markdown")]

    assert not [text for text in texts if "alice" in text or "patient" in text]
    assert not list(results.glob("report/figures/*pictures*"))
    assert "patient 4711" in command("table", *options)[1]


@pytest.mark.parametrize(
    "name", ["index.html", "paper.tex", "references.bib", "tables.tex", "runs.csv", "tables/costs-on-toy.csv"]
)
def test_a_users_file_is_never_replaced_and_then_nothing_is_written(tmp_path, command, name):
    path = tmp_path / "paper" / name
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    status, _, errors = command(
        "report", "--results", folder(tmp_path, [record()]), "--output", tmp_path / "paper"
    )

    assert status == 2 and str(path) in errors
    assert contents(tmp_path / "paper") == {Path(name): b"mine"}


@slow
def test_the_same_results_give_the_same_files_and_only_an_older_reports_unchanged_ones_go(tmp_path):
    folder(tmp_path, [record(method, data) for method in "ab" for data in "xy"])
    edited = report(tmp_path) / "tables" / "nmi.tex"
    edited.write_text("mine")
    report(tmp_path, "--datasets", "x", "--output", tmp_path / "fresh")

    assert contents(report(tmp_path, "--datasets", "x")) == contents(tmp_path / "fresh") | {
        Path("tables/nmi.tex"): b"mine"
    }


@slow
def test_beside_the_reference_the_users_runs_have_a_tab_and_the_package_is_not_written(
    tmp_path, reference, monkeypatch
):
    reference([record("gmc", "orl")])
    monkeypatch.chdir(tmp_path)
    page = (report(folder(tmp_path / "mine", [own()]), "--results", "reference") / "index.html").read_text()

    assert re.findall(r'data-track="\d">(.*?)<', page)[-2:] == ["Missing views", "Your runs"]
    assert "no current runs of this track" in page
    assert main(["report", "--results", "reference"]) == 0
    assert (tmp_path / "report" / "index.html").exists() and not (tmp_path / "shipped" / "report").exists()
