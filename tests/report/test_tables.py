"""What goes into a cell, and what is said about it."""

import random

import pytest
from scipy.stats import ttest_rel

import bench
from bench.report.api import render
from tests.report.records import folder, large_grid, record, seeds, snapshots, words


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
    *seeds("noisy", [0.99, 0.75, 0.90]),
    *seeds("second", [0.89, 0.90, 0.895]),
    *seeds("once", [0.79]),
]


@pytest.mark.parametrize(
    ("format", "best", "second", "not_worse"),
    [
        ("terminal", "91.0 ± 1.0 (3) *", "89.5 ± 0.5 (3) ^", "88.0 ± 12.1 (3) †"),
        ("markdown", "**91.0 ± 1.0 (3)** |", "<ins>89.5 ± 0.5 (3)</ins> |", "| 88.0 ± 12.1 (3) <sup>†</sup>"),
        ("latex", r"\textbf{91.0", r"\underline{89.5", r"& 88.0 $\pm$ 12.1 (3)\textsuperscript{$\dagger$}"),
    ],
)
def test_the_best_the_second_and_those_not_shown_to_be_worse_each_have_a_mark(
    format, best, second, not_worse
):
    text = words(render(CLOSE_RACE, None, format))

    assert best in text and second in text and not_worse in text
    assert text.count(r"\textbf") <= 1 and "79.0 (1) *" not in text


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
    runs.append(record("c", fit_seconds=20.0, threads=8))
    assert list(bench.table(folder(tmp_path / "three", runs), "fit_seconds")["best"]) == [False, True, False]


def test_data_without_labels_shows_label_free_scores_and_costs():
    text = render([record(acc=None, nmi=None, ari=None, k_source="user")])

    assert line_of(text, "one") == "one 0.600 (1) 0.100 (1) 2.00 (1) 400 (1)"


def test_runs_of_an_old_revision_are_left_out_with_a_note(tmp_path, command):
    folder(tmp_path, [record("msrl", revision="0", acc=0.987), record("other")])
    hidden, shown = (command("table", "--results", tmp_path, *flag)[1] for flag in ([], ["--stale"]))

    assert "98.7" not in hidden and "Left out: 1 stale run(s) of msrl" in hidden
    assert line_of(shown, "msrl") == "msrl (revision 0, stale) 98.7 (1)"


def test_file_order_scores_enter_only_the_audit(tmp_path):
    folder(tmp_path, [*seeds("one", [0.5, 0.6, 0.7]), *seeds("one", [0.55, 0.66, 0.77], row_order="file")])
    (audit,) = bench.table(tmp_path, audit_order=True).itertuples()

    assert list(bench.table(tmp_path)["mean"]) == pytest.approx([0.6])
    assert (audit.shuffled, audit.file_order, audit.difference) == pytest.approx((0.6, 0.66, 0.06))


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
        (["--select", "oracle", "--layout", "leaderboard"], "never ranked"),
        (["--select", "label_free", "--metric", "ari"], "gives only acc, nmi"),
        (["--datasets", "toy@ffffff"], "there is no toy@ffffff, only toy@"),
    ],
)
def test_a_table_that_cannot_be_made_exits_2_with_the_cause(tmp_path, command, arguments, message):
    status, output, errors = command("table", "--results", folder(tmp_path, [record()]), *arguments)

    assert (status, output) == (2, "")
    assert message in errors


def test_best_is_the_first_and_near_cells_that_a_test_cannot_tell_from_it(tmp_path):
    far = seeds("far", [0.1, 0.9, 0.3])
    cells = bench.table(folder(tmp_path, [*CLOSE_RACE, *far])).set_index("method")

    assert cells.loc["far", "p_value"] == pytest.approx(ttest_rel([0.90, 0.92, 0.91], [0.1, 0.9, 0.3]).pvalue)
    assert cells.loc["far", "p_value"] > 0.05
    assert set(cells.index[cells["best"]]) == {"best", "noisy"}


def test_seeds_that_never_vary_are_not_tested(tmp_path):
    cells = bench.table(folder(tmp_path, [*seeds("a", [1.0] * 5), *seeds("b", [719 / 720] * 5)]))

    assert cells["p_value"].isna().all()


def test_a_method_is_shown_but_not_ranked_on_data_that_it_was_designed_on_or_a_copy(tmp_path, designed_on):
    designed_on(one=["hw"])
    runs = [
        record(m, d, acc=acc) for m, acc in (("one", 0.9), ("b", 0.8), ("c", 0.7)) for d in ("my_uci", "x")
    ]
    cells = bench.table(folder(tmp_path, runs)).set_index(["method", "dataset"])

    assert set(cells.index[cells["best"]]) == {("b", "my_uci"), ("one", "x")}
    assert line_of(render(runs), "one") == "one 90.0 (1) [1] 90.0 (1) * 90.0 -"


def test_copies_of_a_data_set_count_once_in_means_and_ranks():
    scores = {"hw": (0.9, 0.1), "my_uci": (0.9, 0.1), "other": (0.1, 0.9)}
    text = render([record(m, data, acc=acc) for data in scores for m, acc in zip("ab", scores[data])])

    assert line_of(text, "a").endswith("50.0 1.50")


def test_a_gpu_and_a_cpu_of_one_computer_are_compared_by_cost_but_two_gpus_are_not(tmp_path):
    cpu = record("numpy", hardware="Chip, 8 cores", fit_seconds=9.0)
    gpus = [record(name, hardware=f"Chip, 8 cores, {name}", device="cuda") for name in ("H100", "T4")]

    assert list(bench.table(folder(tmp_path, [cpu, gpus[0]]), "fit_seconds")["best"]) == [True, False]
    assert not bench.table(folder(tmp_path, gpus), "fit_seconds")["best"].any()


TRAINED = record("net", acc=0.5, neighbour_agreement=0.6, snapshots=snapshots((0.9, 0.2), (0.7, 0.8)))


@pytest.mark.parametrize(
    ("select", "scores"), [("final", [0.5, 0.4]), ("label_free", [0.7, 0.35]), ("oracle", [0.9, 0.45])]
)
def test_one_training_gives_three_figures_and_the_oracles_is_never_ranked(tmp_path, select, scores):
    cells = bench.table(folder(tmp_path, [TRAINED, record("plain", acc=0.6)]), "acc,nmi", select=select)

    assert list(cells.query("method == 'net'")["mean"]) == scores
    assert list(cells.query("method == 'plain'")["mean"]) == [0.6, 0.4]
    assert cells["best"].any() == (select != "oracle")


def test_the_final_result_is_a_candidate_too(tmp_path):
    folder(tmp_path, [record(acc=0.8, neighbour_agreement=0.9, snapshots=snapshots((0.7, 0.8)))])

    assert [bench.table(tmp_path, select=how)["mean"][0] for how in ("label_free", "oracle")] == [0.8, 0.8]


@pytest.mark.parametrize(
    "options", [[], ["--layout", "paper"], ["--layout", "leaderboard"], ["--format", "csv"]]
)
def test_a_warning_about_the_data_reaches_every_table(tmp_path, command, options):
    folder(tmp_path, [record(method, data_warnings=["view left repeats the labels"]) for method in "ab"])

    assert "view left repeats the labels" in words(command("table", "--results", tmp_path, *options)[1])


def test_a_run_near_chance_is_marked():
    assert "near chance" in render([record(neighbour_agreement=0.0001, cluster_sizes=[20, 20, 20])])
