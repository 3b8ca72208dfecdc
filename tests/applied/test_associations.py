"""Clusters against annotations, survival, row totals and absent views."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bench
from bench.applied.associations import associations, confounding, descriptions
from bench.applied.survival import Survival, found_survival, named_survival

N = 120
GROUPS = np.arange(N) % 3
POINTS = np.random.default_rng(0).normal(size=(N, 4))
TIMES = np.random.default_rng(1).exponential(100 * (1 + GROUPS)).round()
EVENTS = (np.random.default_rng(2).random(N) < 0.7).astype(int)


def annotated(views=POINTS, **columns):
    data = bench.load(views, labels="none")
    return replace(data, train=replace(data.train, annotations=pd.DataFrame(columns)))


def test_effects_and_corrected_p_values_by_hand():
    clusters = np.repeat([0, 1], 20)
    described = pd.DataFrame(
        {"kind": pd.Categorical([*"a" * 15, *"b" * 20, *"a" * 5]), "rank": np.arange(40.0)}
    )

    table = associations(described, clusters).set_index("annotation")

    # Chi-square is 4 x 5^2 / 10 = 10. H is 12 / (40 x 41) x 40 x 10^2.
    h = 12 * 100 / 41
    assert table["effect"].to_dict() == pytest.approx(
        {"kind": ((10 / 40 - 1 / 39) / (1 - 1 / 39)) ** 0.5, "rank": h / 39}, abs=1e-4
    )
    assert table["p"].to_dict() == pytest.approx(
        {"kind": stats.chi2.sf(10, 1), "rank": 2 * stats.chi2.sf(h, 1)}
    )


def test_one_odd_row_in_a_cluster_of_its_own_is_no_strong_evidence():
    odd = np.arange(50) == 0

    table = associations(pd.DataFrame({"site": pd.Categorical(odd)}), odd.astype(int))

    assert table["p"][0] == pytest.approx(1 / 50, abs=0.01)


def test_the_log_rank_test_of_two_clusters_is_scipys_and_ignores_rows_without_a_time():
    halves = [
        stats.CensoredData.right_censored(TIMES[rows], EVENTS[rows] == 0)
        for rows in (GROUPS == 0, GROUPS > 0)
    ]
    survival = Survival("", np.append(TIMES, np.nan), np.append(EVENTS, 1.0))

    assert survival.log_rank(np.append(GROUPS > 0, 2))[1] == pytest.approx(stats.logrank(*halves).pvalue)


def test_the_log_rank_test_of_three_clusters_and_kaplan_meier_by_hand():
    # One event with a row of each at risk: the excess is (2/3, -1/3, -1/3), and the statistic is 2.
    survival = Survival("", np.array([1.0, 2, 2]), np.array([1.0, 0, 0]))
    assert survival.log_rank(np.arange(3)) == pytest.approx((3, np.exp(-1)))

    curves = Survival("", np.arange(1.0, 5), np.array([1.0, 0, 1, 0])).curves(np.zeros(4, int))
    assert curves == [(0, [1, 2, 3, 4], [0.75, 0.75, 0.375, 0.375])]


@pytest.mark.parametrize(
    "columns",
    [
        {"Survival": TIMES, "Death": EVENTS},
        {"OS.time": TIMES, "OS": EVENTS, "PFI.time": TIMES / 2},
        {
            "DFS_MONTHS": TIMES / 2,
            "OS_MONTHS": TIMES,
            "OS_STATUS": np.where(EVENTS, "1:DECEASED", "0:LIVING"),
        },
        {"time": TIMES, "status": EVENTS + 1, "er_status": 1 - EVENTS, "age_years": TIMES + 1},
        {"followUpDays": TIMES, "censored": EVENTS == 0},
        {
            "days_to_death": np.where(EVENTS, TIMES, np.nan),
            "days_to_last_follow_up": np.where(EVENTS, TIMES / 2, TIMES),
            "vital_status": np.where(EVENTS, "Dead", "Alive"),
        },
    ],
)
def test_survival_is_found_as_cohorts_spell_it(columns):
    (found,) = found_survival(pd.DataFrame(columns))

    assert found.times.tolist() == TIMES.tolist() and found.events.tolist() == EVENTS.tolist()


def test_other_columns_are_survival_only_if_they_are_named():
    notes = pd.DataFrame(
        {"t": TIMES, "gone": EVENTS, "time": TIMES, "status": np.where(EVENTS, "new", "used")}
    )

    assert not found_survival(notes)
    table = associations(
        descriptions(annotated(**notes[["t", "gone"]])), GROUPS, [named_survival(notes, ["t", "gone"])]
    )
    assert table[["annotation", "test"]].to_numpy().tolist() == [["t, gone", "log-rank"]]
    with pytest.raises(bench.InputError, match="or 0 in 'status'"):
        named_survival(notes, ["t", "status"])


@pytest.mark.parametrize("name", ["batch", "orig.ident", "DonorID", "Seq Run"])
def test_following_a_batch_is_a_warning_with_its_remedy_and_following_a_type_is_not(name):
    data = annotated(**{name: GROUPS, "cell_type": GROUPS.astype(str), "plate": np.arange(N) // 40})

    (warning,) = confounding(data, GROUPS)

    assert f"follow {name!r}" in warning and "--batch" in warning
    assert "did not remove" in confounding(replace(data, batch=name), GROUPS)[0]


def test_following_depth_or_the_absent_views_is_a_warning():
    counts = np.random.default_rng(0).poisson(0.1 * (1 + 2 * GROUPS[:, None]), (N, 300))
    holed = np.where(GROUPS[:, None] == 0, np.nan, POINTS)
    data = annotated({"rna": counts, "scan": holed}, barcode=[f"c{row}" for row in range(N)])

    warnings = " ".join(confounding(data, GROUPS))

    assert "'row total of rna'" in warnings and "depth" in warnings and "--rows shared" in warnings
    assert list(descriptions(data)) == ["row total of rna", "absent views"]
    assert not confounding(data, np.arange(N) // 40)
