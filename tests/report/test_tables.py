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
        {"corruption": "missing=0.5"},
    ],
    ids=lambda difference: next(iter(difference)),
)
def test_runs_that_differ_never_share_a_cell(tmp_path, difference):
    runs = [record(acc=0.2), record(seed=1, acc=0.8, **difference)]
    cells = bench.table(folder(tmp_path, runs), stale=True)

    assert sorted(cells["mean"]) == [0.2, 0.8]
    assert not cells.duplicated(["method", "dataset"]).any()


CLOSE_RACE = [
    *seeds("best", [0.90, 0.92, 0.91]),
    *seeds("noisy", [0.99, 0.50, 0.79]),
    *seeds("second", [0.80, 0.82, 0.81]),
    *seeds("once", [0.79]),
]


@pytest.mark.parametrize(
    ("format", "best", "second", "not_worse"),
    [
        ("terminal", "91.0 ± 1.0 (3) *", "81.0 ± 1.0 (3) ^", "76.0 ± 24.6 (3) †"),
        ("markdown", "**91.0 ± 1.0 (3)** |", "<ins>81.0 ± 1.0 (3)</ins> |", "| 76.0 ± 24.6 (3) <sup>†</sup>"),
        ("latex", r"\textbf{91.0", r"\underline{81.0", r"& 76.0 $\pm$ 24.6 (3)\textsuperscript{$\dagger$}"),
    ],
)
def test_the_best_the_second_and_those_not_shown_to_be_worse_each_have_a_mark(
    format, best, second, not_worse
):
    text = words(render(CLOSE_RACE, None, format))

    assert best in text and second in text and not_worse in text
    assert text.count(r"\textbf") <= 1 and "79.0 (1) *" not in text


def test_in_the_csv_best_means_not_shown_to_be_worse(tmp_path):
    cells = bench.table(folder(tmp_path, CLOSE_RACE)).set_index("method")

    assert cells["best"].to_dict() == {"best": True, "noisy": True, "once": False, "second": False}
    assert "too few seeds for a test" in words(render(CLOSE_RACE))
    assert "Under 5 seeds, that test misses even large gaps" in words(render(CLOSE_RACE))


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


def test_ranks_use_every_column_on_which_the_ranked_rows_are_complete(tmp_path):
    runs = [record(m, data, acc=acc) for m, acc in (("a", 0.9), ("b", 0.8)) for data in "xy"]
    runs += [record("a", "z", acc=0.1), record("b", "z", acc=0.2)]
    runs += [record(f"sparse{n}", "xy"[n % 2]) for n in range(4)]
    ranks = bench.table(folder(tmp_path, runs)).groupby("method")["mean_rank"].first()

    assert ranks.dropna().to_dict() == pytest.approx({"a": 4 / 3, "b": 5 / 3})


def test_a_method_counts_at_one_effort_only(tmp_path):
    rows = [("a", "full", 0.9), ("a", "quick", 0.8), ("b", "quick", 0.7)]
    runs = [record(m, data, effort=effort, acc=acc) for m, effort, acc in rows for data in "xy"]
    ranks = bench.table(folder(tmp_path, runs)).groupby("method")["mean_rank"].first()

    assert ranks.dropna().to_dict() == {"a": 1, "b (quick)": 2}
    assert list(bench.table(tmp_path, layout="leaderboard")["method"]) == ["a", "b (quick)"]


def test_rates_stand_side_by_side_after_the_clean_column_and_a_filled_cell_says_so(tmp_path):
    rates = ["missing=0.5", "noisy=0.1", None, "missing=0.25"]
    runs = [
        record("one", d, corruption=rate, filled=rate == "missing=0.5")
        for rate in rates
        for d in ("x", "x 2")
    ]
    cells = bench.table(folder(tmp_path, runs))

    assert list(cells["dataset"][:5]) == ["x", "x (missing=0.25)", "x (missing=0.5)", "x (noisy=0.1)", "x 2"]
    assert list(cells["filled"][:4]) == [False, False, True, False]
    assert "[1] The method needs whole rows" in render(runs)
    assert set(bench.table(tmp_path, corrupt="missing=0,0.5", datasets="x")["dataset"]) == {
        "x",
        "x (missing=0.5)",
    }


def test_precision_is_the_pairwise_score_and_not_the_number_format(tmp_path):
    folder(tmp_path, [record(fscore=0.48, pair_precision=0.4, recall=0.6)])

    assert list(bench.table(tmp_path, "fscore,precision,recall")["mean"]) == [0.48, 0.4, 0.6]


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
        (["--layout", "leaderboard", "--metric", "acc,nmi"], "ranks by one metric"),
        (["--layout", "leaderboard", "--metric", "fscore"], "no label-blind runs with this metric"),
        (["--datasets", "toy@ffffff"], "there is no toy@ffffff, only toy@"),
    ],
)
def test_a_table_that_cannot_be_made_exits_2_with_the_cause(tmp_path, command, arguments, message):
    status, output, errors = command("table", "--results", folder(tmp_path, [record()]), *arguments)

    assert (status, output) == (2, "")
    assert message in errors
