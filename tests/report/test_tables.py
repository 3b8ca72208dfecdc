"""What goes into a cell, and what is said about it."""

import random

import pytest

import bench
from bench.report import published
from bench.report.api import render
from bench.revisions import file_revision
from tests.report.records import folder, large_grid, record, seeds


def words(text):
    return " ".join(text.split())


def line_of(text, method):
    return words(next(line for line in text.splitlines() if line.startswith(f"{method} ")))


def test_a_cell_is_the_mean_the_sample_deviation_and_the_count_of_its_runs(tmp_path):
    runs = seeds("one", [0.5, 0.6, 0.7])
    (cell,) = bench.table(folder(tmp_path, runs)).itertuples()

    assert line_of(render(runs), "one") == "one 60.0 ± 10.0 (3)"
    assert (cell.mean, cell.std, cell.seeds) == pytest.approx((0.6, 0.1, 3))
    assert cell.ci_high == pytest.approx(0.6 + 4.303 * 0.1 / 3**0.5, abs=1e-4)
    assert cell.runs.split() == [run.id for run in runs]


@pytest.mark.parametrize(
    "difference",
    [
        {"overrides": {"alpha": 2}},
        {"settings": {"alpha": 2}},
        {"effort": "quick"},
        {"protocol": "held-out"},
        {"scaling": ["none", "standard"]},
        {"data_digest": "0123456789"},
        {"revision": "2"},
        {"precision": "bfloat16"},
        {"n_clusters": 4},
        {"preset": "paper"},
    ],
    ids=lambda difference: next(iter(difference)),
)
def test_runs_that_differ_never_share_a_cell(tmp_path, difference):
    runs = [record(acc=0.2), record(seed=1, acc=0.8, **difference)]
    cells = bench.table(folder(tmp_path, runs), stale=True)

    assert sorted(cells["mean"]) == [0.2, 0.8]
    assert not cells.duplicated(["method", "dataset"]).any()


def test_bold_means_not_shown_to_be_worse(tmp_path):
    runs = [
        *seeds("best", [0.90, 0.92, 0.91]),
        *seeds("near", [0.93, 0.88, 0.89]),
        *seeds("worse", [0.60, 0.61, 0.62]),
        *seeds("once", [0.89]),
    ]
    cells = bench.table(folder(tmp_path, runs)).set_index("method")

    assert cells["best"].to_dict() == {"best": True, "near": True, "once": False, "worse": False}
    assert "too few seeds for a test" in words(render(runs))
    assert "Under 5 seeds, that test misses even large gaps" in words(render(runs))


def test_with_one_seed_the_caption_says_that_nothing_was_tested():
    assert "too few seeds for a test, which needs 3" in words(render([record("a"), record("b", acc=0.4)]))


def test_a_cell_without_a_figure_gives_the_reason():
    text = render(
        [
            record("fine"),
            record("fine", "other"),
            record("picky", status="skipped", reason="takes at most 2 views"),
            record("slow", "other", status="timeout", reason="over 5 s"),
        ]
    )

    assert line_of(text, "picky") == "picky not run skipped [1]"
    assert "[1] skipped: takes at most 2 views" in text and "[2] timeout: over 5 s" in text


def test_labelled_data_on_which_every_run_failed_stays_in_the_table_of_acc(tmp_path):
    assert list(bench.table(folder(tmp_path, [record(status="failed", k_source="card")]))["metric"]) == [
        "acc"
    ]


def test_the_seeds_that_survived_win_nothing():
    runs = [*seeds("steady", [0.5, 0.5]), record("lucky", acc=0.9), record("lucky", seed=1, status="failed")]

    assert line_of(render(runs), "lucky") == "lucky 90.0 (1 of 2) [1]"


def test_a_method_with_a_missing_cell_has_no_mean_and_no_rank(tmp_path):
    scores = {"a": (0.9, 0.2, 0.9), "b": (0.8, 0.8, 0.8), "gappy": (1.0, 1.0)}
    runs = [record(m, f"set{i}", acc=acc) for m, own in scores.items() for i, acc in enumerate(own)]
    ranks = bench.table(folder(tmp_path, runs)).groupby("method")["mean_rank"].first()

    assert ranks.dropna().to_dict() == pytest.approx({"a": 4 / 3, "b": 5 / 3})
    assert line_of(render(runs), "gappy").endswith("not run - -")


def test_a_column_that_few_methods_ran_on_stays_out_of_the_ranks_and_is_named():
    runs = [record(m, data, acc=acc) for m, acc in (("a", 0.9), ("b", 0.8), ("c", 0.7)) for data in "xy"]
    text = render([*runs, record("c", "rare", acc=0.1)])

    assert line_of(text, "c").endswith("70.0 3.00")
    assert "complete on 2 columns (all but rare)" in words(text)


@pytest.mark.parametrize("help_from_labels", [{"preset": "paper"}, {"uses_class_names": True}])
def test_a_row_that_labels_shaped_is_outside_bold(tmp_path, help_from_labels):
    runs = [record("a", acc=0.6), record("b"), record("helped", acc=0.9, **help_from_labels)]
    cells = bench.table(folder(tmp_path, runs))

    assert list(cells[cells["best"]]["method"]) == ["a"]


def test_costs_from_different_machines_are_not_compared(tmp_path):
    runs = [record("a", fit_seconds=1.0), record("b", fit_seconds=9.0)]

    assert list(bench.table(folder(tmp_path / "one", runs), "fit_seconds")["best"]) == [True, False]
    runs[1] = record("b", fit_seconds=9.0, threads=8)
    assert not bench.table(folder(tmp_path / "two", runs), "fit_seconds")["best"].any()


def test_data_without_labels_shows_label_free_scores_and_costs():
    text = render([record(acc=None, nmi=None, ari=None, k_source="user")])

    assert line_of(text, "one") == "one 0.600 (1) 0.100 (1) 2.00 (1) 400 (1)"


def test_runs_of_an_old_revision_are_left_out_with_a_note(tmp_path, command):
    folder(tmp_path, [record("msrl", revision="0", acc=0.987), record("other")])
    hidden, shown = (command("table", "--results", tmp_path, *flag)[1] for flag in ([], ["--stale"]))

    assert "98.7" not in hidden and "Left out: 1 stale run(s) of msrl" in hidden
    assert line_of(shown, "msrl") == "msrl (revision 0, stale) 98.7 (1)"


def test_editing_a_users_method_file_makes_its_runs_stale(tmp_path):
    source = tmp_path / "mine.py"
    source.write_text("first = 1")
    mine = record("mine", method_file=str(source), revision=f"1+{file_revision(source)}")
    results = folder(tmp_path / "results", [mine, record("other")])

    assert list(bench.table(results)["method"]) == ["mine", "other"]
    source.write_text("second = 2")
    assert list(bench.table(results)["method"]) == ["other"]
    source.unlink()  # As when the folder has moved to another machine.
    assert list(bench.table(results)["method"]) == ["mine", "other"]


def test_scores_on_data_that_guided_a_methods_design_are_marked(tmp_path, monkeypatch):
    monkeypatch.setattr(published, "_designed_on", lambda: {"one": ["seen"]})
    runs = [record(dataset="seen"), record(dataset="unseen")]

    assert line_of(render(runs), "one") == "one 50.0 (1) [1] 50.0 (1)"
    assert list(bench.table(folder(tmp_path, runs))["designed_on"]) == [True, False]


def test_file_order_scores_enter_only_the_audit(tmp_path):
    folder(tmp_path, [*seeds("one", [0.5, 0.6, 0.7]), *seeds("one", [0.55, 0.66, 0.77], row_order="file")])
    (audit,) = bench.table(tmp_path, audit_order=True).itertuples()

    assert list(bench.table(tmp_path)["mean"]) == pytest.approx([0.6])
    assert (audit.shuffled, audit.file_order, audit.difference) == pytest.approx((0.6, 0.66, 0.06))


def test_a_lone_method_on_many_data_sets_has_a_line_for_each():
    text = render([record(dataset=f"set{number}") for number in range(8)], "acc,nmi")

    assert line_of(text, "set7") == "set7 50.0 (1) 40.0 (1)"


@pytest.mark.parametrize("format", ["terminal", "markdown", "latex", "csv"])
def test_the_same_runs_in_any_order_give_the_same_bytes(format):
    runs = [*large_grid(5, 3, 3), record("odd", "data_set_0", status="failed", reason="no")]

    assert render(runs, None, format) == render(random.Random(0).sample(runs, len(runs)), None, format)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--metric", "accc"], "did you mean acc"),
        (["--methods", "onee"], "did you mean one"),
        (["--suite", "msrl_tabel2"], "did you mean msrl_table2"),
        (["--audit-order"], "run --audit-order"),
        (["--published"], "no run of a method and data set with a published"),
        (["--published", "--audit-order"], "not allowed with"),
    ],
)
def test_a_table_that_cannot_be_made_exits_2_with_the_cause(tmp_path, command, arguments, message):
    status, output, errors = command("table", "--results", folder(tmp_path, [record()]), *arguments)

    assert (status, output) == (2, "")
    assert message in errors
