"""The report: its files, and the page in a browser."""

import re
import shlex
import shutil
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
from bench.applied.profiles import profile
from bench.cli import main
from bench.report import selection
from bench.report.plots.clusters import matched
from bench.store.folder import Store
from bench.store.record import DataFacts
from tests.report.records import HOSTILE, folder, large_grid, record, seeds

LABELS = np.arange(60) % 3


def with_arrays(path, runs, labelled=True):
    """A folder as `run` leaves it, for one data set of 60 small images."""
    store, rng = Store(folder(path, runs)), np.random.default_rng(0)
    points = (np.eye(3)[LABELS] + rng.normal(0, 0.1, (60, 3))).astype(np.float16)
    data = {"sample_rows": np.arange(60), "preview": points, "thumbnails": np.zeros((60, 8, 8, 1), np.uint8)}
    facts = DataFacts(name=runs[0].dataset, source=HOSTILE[0], views=[], class_names=[*HOSTILE, r"$\x$"])
    store.put_data(runs[0].data_key, facts, data | ({"labels": LABELS} if labelled else {}))
    arrays = {
        "assignments": (LABELS + 1) % 3,
        "embedding": points,
        "embedding_rows": np.arange(60),
        "curve/train/loss": np.array([[0, 2.0], [1, 1.0]]),
        "picture/generated": np.zeros((2, 1, 8, 8), np.float16),
    }
    store.put(runs[0], arrays)
    return path


def report(results, *options):
    assert main(["report", "--results", str(results), *map(str, options)]) == 0
    return results / "report"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    runs = [
        *seeds("middle", [0.5, 0.6, 0.7], HOSTILE[0]),
        *seeds(HOSTILE[1], [0.09, 0.08, 0.07], HOSTILE[0], warnings=["<b>collapsed</b>"]),
        *seeds("high", [0.3, 0.3, 0.3], HOSTILE[0]),
        record("broken", HOSTILE[0], status="failed", reason="<img src=x onerror=alert(1)>"),
    ]
    return report(with_arrays(tmp_path_factory.mktemp("results"), runs))


@pytest.fixture(scope="module")
def page(written):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        page = browser.new_context(offline=True).new_page()
        page.set_default_timeout(180_000)
        page.faults = []
        for event in ("pageerror", "dialog", "requestfailed"):
            page.on(event, lambda fault: page.faults.append(fault))
        page.goto((written / "index.html").as_uri())
        yield page
        browser.close()


def test_offline_the_page_draws_every_figure_without_an_error(page):
    drawn = page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth > 0)")

    assert len(drawn) >= 8 and all(drawn)
    assert not page.faults


def test_a_click_sorts_by_number_with_cells_that_have_no_figure_last(page):
    table = page.locator("table").first

    def after_a_click():
        table.get_by_role("button", name="ACC (%)").first.click()
        return [text.strip() for text in table.locator("tbody td:first-child").all_inner_texts()]

    assert after_a_click() == ["middle", "high", HOSTILE[1], "broken"]
    assert after_a_click() == [HOSTILE[1], "high", "middle", "broken"]


def test_the_filter_hides_the_other_methods_and_data_sets(page):
    names = page.locator("table").first.locator("tbody td:first-child:visible")
    page.fill("#method", "MID, high")
    page.fill("#data", "nothing")

    assert sorted(text.strip() for text in names.all_inner_texts()) == ["high", "middle"]
    assert page.locator(".part:visible").count() == 0
    page.fill("#method", "")
    page.fill("#data", "")
    assert names.count() == 4


@pytest.mark.parametrize("size", [{"width": 390, "height": 844}, {"width": 1366, "height": 768}])
def test_the_first_screen_holds_the_verdict_and_the_page_is_no_wider_than_it(page, size):
    page.set_viewport_size(size)
    page.evaluate("scrollTo(0, 0)")
    box = page.locator(".verdict").bounding_box()

    assert page.locator(".verdict strong").all_inner_texts() == [
        "middle",
        "Ahead of the rest",
        "1.90 s a fit",
    ]
    assert box["y"] + box["height"] < size["height"]
    assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]


def test_the_command_under_a_table_prints_that_table(tmp_path, command):
    output = tmp_path / "report"
    results = folder(tmp_path / "my results", large_grid(3, 2, 1))
    command("report", "--results", results, "--methods", "*_[01]", "--output", output)
    html = (output / "index.html").read_text()
    tables = re.findall(r'href="(tables/[^"]+\.csv)".*?<code>multiview-bench (.*?)</code>', html, re.S)
    printed = {name: shlex.split(unescape(line)) for name, line in tables if line.startswith("table ")}

    assert next(iter(printed)) == "tables/leaderboard-by-acc.csv" and len(printed) > 5
    for name, arguments in printed.items():
        assert command(*arguments, "--format", "csv")[1] == (output / name).read_text()
    assert html.index("Mean rank", html.index("ACC (%)</summary>", html.index("Scores</h2>"))) < html.index(
        'data-set="'
    )


def test_names_and_messages_stay_text_in_the_page(page):
    text = page.inner_text("body")

    assert HOSTILE[0] in text and "<img src=x onerror=alert(1)>" in text and "<b>collapsed</b>" in text
    assert page.locator("script").count() == 1


def test_class_names_stay_text_in_a_figure(written):
    (figure,) = written.glob("figures/*confusion.svg")

    assert "a_b &amp; 50% &lt;script&gt;" in figure.read_text() and r"$\x$" in figure.read_text()


def test_every_link_leads_to_a_file_and_every_cell_to_listed_runs(written):
    html = (written / "index.html").read_text()
    links = set(re.findall(r'(?:href|src)="((?!#|data:)[^"]+)"', html))
    cited = {run for ids in re.findall(r'title="runs ([^"]+)"', html) for run in ids.split()}

    assert all((written / link).is_file() for link in links)
    assert {Path(link).suffix for link in links} == {".tex", ".csv", ".pdf", ".svg", ".bib"}
    assert cited == set(pd.read_csv(written / "runs.csv")["id"])


def test_all_the_reports_tables_compile_and_fit(written, pdflatex, tmp_path):
    log = pdflatex(shutil.copytree(written, tmp_path / "copy") / "tables.tex")

    assert "Output written" in log and "Overfull" not in log


def test_without_labels_the_report_shows_scores_clusters_and_samples(tmp_path):
    free = {"acc": None, "nmi": None, "ari": None, "k_source": "user", "cluster_sizes": [20, 20, 20]}
    output = report(with_arrays(tmp_path, [record(**free)], labelled=False))
    html = (output / "index.html").read_text()

    assert {"toy-embedding", "toy-sizes", "toy-samples"} <= {path.stem for path in output.glob("figures/*")}
    assert "Silhouette" in html and "ACC (%)" not in html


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


def test_a_report_of_the_reference_is_written_here_and_not_into_the_package(tmp_path, monkeypatch):
    monkeypatch.setattr(selection, "REFERENCE", folder(tmp_path / "shipped", [record()]))
    monkeypatch.chdir(tmp_path)

    assert main(["report", "--results", "reference"]) == 0
    assert (tmp_path / "report" / "index.html").exists() and not (tmp_path / "shipped" / "report").exists()


def test_the_same_results_give_the_same_files_and_an_older_reports_figures_go(tmp_path):
    def contents(output):
        return {path.relative_to(output): path.read_bytes() for path in output.rglob("*.*")}

    folder(tmp_path, [*large_grid(1, 1, 1), record("method_number_0", "extra")])
    report(tmp_path)
    report(tmp_path, "--datasets", "extra", "--output", tmp_path / "fresh")

    assert contents(report(tmp_path, "--datasets", "extra")) == contents(tmp_path / "fresh")


def test_a_run_from_another_machine_is_named_and_the_others_costs_are_still_drawn(tmp_path):
    output = report(folder(tmp_path, [record("first"), record("second"), record("afar", hardware="other")]))
    figure = (output / "figures" / "score-against-fit-seconds.svg").read_text()

    assert "first" in figure and "second" in figure and "afar" not in figure
    assert "measured on another machine: afar." in (output / "index.html").read_text()


def test_someone_elses_index_is_never_overwritten(tmp_path, command):
    (tmp_path / "index.html").write_text("my home page")
    status, _, errors = command("report", "--results", folder(tmp_path, [record()]), "--output", tmp_path)

    assert status == 2 and "choose another --output" in errors
    assert (tmp_path / "index.html").read_text() == "my home page"


def test_clusters_take_the_number_of_their_class_and_a_spare_one_comes_after():
    labels, clusters = np.array([0, 0, 1, 1, 1]), np.array([7, 7, 2, 2, 4])

    assert matched(labels, clusters).tolist() == [0, 0, 1, 1, 2]
    assert matched(np.array([0, -1, 1, -1, -1]), clusters).tolist() == [0, 0, 1, 1, 2]
