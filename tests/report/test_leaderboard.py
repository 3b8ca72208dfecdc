"""Ratings, and what counts toward them."""

import math

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import bench
from bench.report.rating import ELO, PRIOR_SPREAD, Ratings, games
from tests.report.records import folder, record, seeds, snapshots, words

ANCHOR = "kmeans_concat"


def against_anchor(scores, method="rival"):
    """The anchor scores 0.5 on each data set; a score that is text is a status."""
    outcomes = [{"status": score} if isinstance(score, str) else {"acc": score} for score in scores]
    return [
        run
        for n, own in enumerate(outcomes)
        for run in (record(ANCHOR, f"d{n}"), record(method, f"d{n}", **own))
    ]


def leaderboard(path, runs, **options):
    return bench.table(folder(path, runs), layout="leaderboard", **options).set_index("method")


def test_three_wins_to_one_are_odds_of_three_on_the_elo_scale(tmp_path, command):
    lines = leaderboard(tmp_path, against_anchor([0.9, 0.6, 0.51, 0.1]))
    output = command("table", "--results", tmp_path, "--layout", "leaderboard", "--format", "csv")[1]

    assert lines["rating"].to_dict() == {
        "rival": pytest.approx(1000 + 400 * math.log10(3), abs=4),
        ANCHOR: 1000,
    }
    assert lines["mean_rank"].to_dict() == {"rival": 1.25, ANCHOR: 1.75}
    assert output.startswith("method,rating,rating_low,rating_high,mean_rank,datasets,cpu_seconds,")


def test_ratings_equal_a_logistic_regression_on_the_games():
    rng = np.random.default_rng(0)
    scores = np.where(rng.random((9, 6)) < 0.2, np.nan, np.arange(6) + rng.normal(0, 1.5, (9, 6)))
    pairs = [
        (i, j, own[i] > own[j])
        for own in scores
        for i in range(6)
        for j in range(i)
        if own[i] - own[j] < np.inf
    ]
    model = LogisticRegression(C=(PRIOR_SPREAD / ELO) ** 2, fit_intercept=False, tol=1e-10, max_iter=1000)
    (strengths,) = model.fit(
        [np.eye(6)[i] - np.eye(6)[j] for i, j, _ in pairs], [won for *_, won in pairs]
    ).coef_

    assert Ratings.of(games(scores), 2).points == pytest.approx(
        1000 + ELO * (strengths - strengths[2]), abs=0.05
    )


def test_the_interval_is_that_of_the_binomial_share_of_wins(tmp_path):
    # Of 40 draws at one half, 14 and 26 wins are the 2.5% and 97.5% points.
    line = leaderboard(tmp_path, against_anchor([0.9, 0.1] * 20)).loc["rival"]
    reach = 400 * math.log10(26 / 14)

    assert (line.rating_low, line.rating, line.rating_high) == pytest.approx(
        (1000 - reach, 1000, 1000 + reach), abs=20
    )


@pytest.mark.parametrize("status", ["timeout", "failed", "out_of_memory"])
def test_a_run_that_does_not_finish_loses_even_beside_a_good_seed(tmp_path, status):
    runs = [*against_anchor([0.9, 0.9, status, 0.9]), record("rival", "d3", 1, status=status)]
    line = leaderboard(tmp_path, runs).loc["rival"]

    assert (line.rating, line.datasets) == (1000, 4)


def test_a_skipped_or_absent_cell_gives_no_game(tmp_path):
    runs = [*against_anchor([0.9, 0.1, "skipped"]), record(ANCHOR, "alone")]
    lines = leaderboard(tmp_path, runs)

    assert lines[["rating", "datasets", "mean_rank"]].to_numpy().tolist() == [[1000, 2, 1.5]] * 2


def test_a_data_set_weighs_the_same_however_many_seeds_and_columns_it_has(tmp_path):
    runs = against_anchor([0.1])
    for k in (3, 4, 5):
        runs += [
            *seeds("rival", [0.9] * 5, "big", n_clusters=k),
            *seeds(ANCHOR, [0.5] * 5, "big", n_clusters=k),
        ]
    line = leaderboard(tmp_path, runs).loc["rival"]

    assert (line.rating, line.datasets, line.mean_rank) == (1000, 2, 1.5)


def test_a_row_that_won_its_only_data_set_gets_no_place_and_an_interval_over_the_whole_field(
    tmp_path, command
):
    runs = [*against_anchor([0.9, 0.9, 0.9, 0.9, 0.1, 0.1]), record("lucky", "d0", acc=1.0)]
    lines = leaderboard(tmp_path, runs)
    text = " ".join(command("table", "--results", tmp_path, "--layout", "leaderboard")[1].split())

    assert (
        lines.loc["lucky", "rating_low"] <= 1000 < lines.loc["rival", "rating"] < lines.loc["lucky", "rating"]
    )
    assert text.index("rival 1 ") < text.index(f"{ANCHOR} 2 ") < text.index("lucky - ")
    assert "No place, for want of a result on d1, d2, d3, d4, d5." in text


def test_rows_that_never_met_the_anchors_rivals_get_no_rating(tmp_path):
    lines = leaderboard(
        tmp_path, [*against_anchor([0.9, 0.1]), record("a", "far", acc=0.9), record("b", "far")]
    )

    assert lines["rating"].isna().to_dict() == {"rival": False, ANCHOR: False, "a": True, "b": True}


@pytest.mark.parametrize("base", [ANCHOR, "other"])
def test_rows_without_a_rating_get_no_rank_and_move_nobody_elses_figures(tmp_path, command, base):
    runs = [record(base, f"d{n}") for n in range(8)]
    runs += [record("rival", f"d{n}", acc=0.9 if n < 6 else 0.1) for n in range(8)]
    apart = [run for n in range(4) for run in (record("a", f"far{n}", acc=0.9), record("b", f"far{n}"))]
    alone = leaderboard(tmp_path / "alone", runs)
    beside = leaderboard(tmp_path / "beside", [*runs, *apart])
    text = " ".join(command("table", "--results", tmp_path / "beside", "--layout", "leaderboard")[1].split())

    assert beside.loc[alone.index].equals(alone) and beside.loc["rival", "mean_rank"] == 1.25
    assert beside.loc[["a", "b"], "mean_rank"].isna().all()
    assert "on 8 data sets" in text and "lead to the others: a, b." in text and "No place" not in text


def test_one_data_set_gives_no_interval_and_without_the_anchor_the_mean_is_1000(tmp_path):
    lines = leaderboard(tmp_path, [record("a", acc=0.9), record("b"), record("tuned", acc=1, preset="paper")])

    assert list(lines.index) == ["a", "b"] and lines["rating"].mean() == pytest.approx(1000)
    assert lines["rating_low"].isna().all()


def test_times_of_two_machines_are_never_pooled_and_one_from_elsewhere_is_marked(tmp_path, command):
    other = {"hardware": "Other CPU", "fit_cpu_seconds": 9.0}
    runs = [
        record(m, data, seed, **other) for m, seed in (("afar", 0), ("rival", 1)) for data in ("d0", "d1")
    ]
    times = leaderboard(tmp_path, [*against_anchor([0.9, 0.1, 0.1]), record("afar", "d2", **other), *runs])[
        "cpu_seconds"
    ]
    options = ["table", "--results", tmp_path, "--layout", "leaderboard"]

    assert times.to_dict() == {"rival": 1.9, ANCHOR: 1.9, "afar": 9.0}
    assert "9.00 [1]" in command(*options)[1] and "[1] Measured on Other CPU" in command(*options)[1]
    assert "Other CPU" in command(*options, "--format", "csv")[1]


def test_corrupted_runs_count_only_when_asked_for(tmp_path):
    runs = against_anchor([0.9, 0.9])
    runs += [run.model_copy(update={"corruption": "missing=0.5"}) for run in against_anchor([0.1, 0.1])]

    assert leaderboard(tmp_path, runs).loc["rival", "mean_rank"] == 1
    assert leaderboard(tmp_path, runs, corrupt="missing=0.5").loc["rival", "mean_rank"] == 2


def test_declining_the_worst_data_sets_forfeits_the_place(tmp_path):
    lines = leaderboard(
        tmp_path, [*against_anchor([0.9, 0.9, "skipped"]), *(record("c", f"d{n}", acc=0.1) for n in range(3))]
    )

    assert lines["place"].dropna().to_dict() == {ANCHOR: 1, "c": 2} and list(lines.index)[-1] == "rival"


def test_declining_forfeits_the_place_against_a_lone_rival_too(tmp_path):
    assert list(leaderboard(tmp_path, against_anchor([0.9, 0.9, "skipped"]))["place"].dropna().index) == [
        ANCHOR
    ]


def test_a_skip_for_memory_loses_like_running_out_of_it(tmp_path):
    reason = "needs about 80 GiB for 100000 rows; the limit is 8 GiB"
    runs = [
        *against_anchor([0.9]),
        record(ANCHOR, "big"),
        record("rival", "big", status="skipped", reason=reason),
    ]
    line = leaderboard(tmp_path, runs).loc["rival"]

    assert (line.rating, line.datasets, line.place) == (1000, 2, 1)


def test_no_method_is_rated_on_data_that_it_was_designed_on(tmp_path, command, designed_on):
    designed_on(rival=["d0", "d1"])
    runs = [*against_anchor([0.9, 0.9, 0.1, 0.1]), *(record("c", f"d{n}", acc=0.3) for n in range(4))]
    line = leaderboard(tmp_path, runs).loc["rival"]
    text = words(command("table", "--results", tmp_path, "--layout", "leaderboard")[1])

    assert (line.datasets, line.place, line["mean"]) == (2, 3, 0.5)
    assert "rival is not rated on the data that guided its design: d0, d1." in text


def test_a_place_needs_a_rating_on_half_of_the_data_sets(tmp_path, designed_on):
    designed_on(rival=["d0", "d1"])
    runs = [*against_anchor([0.9] * 3), *(record("c", f"d{n}", acc=0.3) for n in range(3))]

    assert list(leaderboard(tmp_path, runs)["place"].dropna().index) == [ANCHOR, "c"]


def test_copies_of_a_data_set_make_one_game(tmp_path):
    scores = {"hw": 0.9, "my_uci": 0.9, "other": 0.1}
    runs = [
        run for data, acc in scores.items() for run in (record(ANCHOR, data), record("rival", data, acc=acc))
    ]
    line = leaderboard(tmp_path, runs).loc["rival"]

    assert (line.rating, line.datasets) == (1000, 2)


def test_each_row_is_tested_against_the_first_over_data_sets(tmp_path):
    # The one loss is the smallest of seven gaps: 2 of the 128 signings are as extreme on each side.
    line = leaderboard(tmp_path, against_anchor([0.49, 0.6, 0.65, 0.7, 0.75, 0.8, 0.9])).loc[ANCHOR]

    assert (line.wins, line.ties, line.losses, line.p_value) == (6, 0, 1, pytest.approx(4 / 128))


def test_the_three_selections_stand_side_by_side_where_there_are_snapshots(tmp_path):
    runs = [record(ANCHOR, acc=0.6), record("net", snapshots=snapshots((0.9, 0.2), (0.7, 0.8)))]
    lines = leaderboard(tmp_path, runs)

    assert list(lines.loc["net", ["place", "mean", "label_free", "oracle"]]) == [2, 0.5, 0.7, 0.9]
    assert lines.loc[ANCHOR, ["label_free", "oracle"]].isna().all()
    assert leaderboard(tmp_path, runs, select="label_free").loc["net", "place"] == 1


def test_the_reference_has_a_board_a_track_and_says_which_are_empty_or_partial(reference, command):
    reference(record(method, data) for method in (ANCHOR, "gmc") for data in ("orl", "webkb", "ngs"))
    lines = bench.table("reference", layout="leaderboard")
    text = words(command("table", "--results", "reference", "--layout", "leaderboard")[1])

    assert set(zip(lines["track"], lines["datasets"])) == {("core", 2)}
    assert "Incomplete: the suite also asks for these, which have no runs: msrc_v1, 3-sources" in text
    assert "Customary: No results. These results hold no current runs of this track yet." in text
