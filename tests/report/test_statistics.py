import numpy as np
import pandas as pd
import pytest

from bench.report.figures.ranks import cliques
from bench.report.statistics import critical_difference, friedman, half_interval, seed_tests, wilcoxon

# Student (1908): extra hours of sleep of ten patients under two drugs.
FIRST_DRUG = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]
SECOND_DRUG = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]

# Hollander and Wolfe (1973): 22 players' times to round first base, in steps of 0.05 s from 4.95 s.
ROUNDING_TIMES = np.transpose(
    [
        [9, 18, 5, 12, 19, 10, 9, 10, 6, 18, 6, 14, 13, 2, 11, 10, 12, 10, 11, 14, 15, 27],
        [11, 15, 13, 11, 18, 12, 9, 11, 4, 17, 5, 12, 8, 1, 11, 12, 12, 11, 10, 13, 14, 27],
        [12, 16, 11, 9, 15, 13, 8, 8, 1, 15, 3, 10, 10, 0, 9, 11, 8, 12, 6, 9, 12, 26],
    ]
)


def test_the_paired_test_and_the_interval_give_the_textbook_values_for_students_sleep_data():
    gains = pd.DataFrame([np.subtract(SECOND_DRUG, FIRST_DRUG)])

    assert seed_tests(gains)[0] == pytest.approx(0.002833, abs=5e-7)
    assert 1.58 + half_interval(gains.std(axis=1), gains.count(axis=1))[0] == pytest.approx(2.4598858)


def test_lines_with_different_seeds_are_each_tested_on_their_own():
    # Gaps of 1, 2, 3 have t = 2 sqrt(3) on 2 degrees of freedom, where p = 1 - t / sqrt(t^2 + 2).
    gaps = pd.DataFrame([[1, 2, 3, None], [None, 1, 2, 3], [1, 2, None, None], [1, 1, 1, 1]], dtype=float)

    assert list(seed_tests(gaps)) == pytest.approx([1 - (12 / 14) ** 0.5] * 2 + [np.nan] * 2, nan_ok=True)


def test_wilcoxons_test_needs_five_data_sets_and_leaves_out_ties():
    assert np.isnan(wilcoxon(pd.Series([1, 2, 3, 4, np.nan])))
    assert wilcoxon(pd.Series([0, 1, 2, 3, 4, 5])) == pytest.approx(2 / 32)
    assert wilcoxon(pd.Series([0.0] * 5)) == 1


def test_the_critical_difference_is_demsars_for_four_methods_on_14_data_sets():
    assert critical_difference(14, 4) == pytest.approx(1.25, abs=5e-3)


def test_friedmans_test_matches_hollander_and_wolfes_example_with_ties():
    assert friedman(pd.DataFrame(ROUNDING_TIMES)) == pytest.approx(0.003805, rel=1e-4)
    assert friedman(pd.DataFrame(np.ones((3, 3)))) == 1


def test_bars_join_the_longest_stretches_within_the_critical_difference():
    assert cliques([1.0, 1.5, 2.2, 4.0, 4.1], 1.0) == [(0, 1), (1, 2), (3, 4)]
