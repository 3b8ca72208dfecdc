"""Tests over seeds and over data sets, after Demšar (2006), JMLR 7. SciPy loads `stats` on first use."""

import math

import numpy as np
import pandas as pd
import scipy

LEVEL = 0.05
MIN_SEEDS = 3
"""With two pairs a t-test has one degree of freedom."""
MIN_DATA_SETS = 5
DIGITS = 10
"""Rounding to these keeps the order of a sum from breaking a tie."""


def half_interval(spread: pd.Series, count: pd.Series) -> pd.Series:
    """Half the width of Student's 95% interval for a mean."""
    return scipy.special.stdtrit(count - 1, 1 - LEVEL / 2) * spread / np.sqrt(count)


def seed_tests(gaps: pd.DataFrame) -> pd.Series:
    """The paired t-test of each line of differences, which has a column a seed.

    NaN with too few seeds, and where the differences never vary: p would be 0 however small they are.
    """
    p_values = pd.Series(math.nan, gaps.index)
    testable = gaps[(gaps.count(axis=1) >= MIN_SEEDS) & (gaps.std(axis=1).round(DIGITS) > 0)]
    for count, lines in testable.groupby(testable.count(axis=1)):
        values = lines.to_numpy(float)
        p_values[lines.index] = scipy.stats.ttest_1samp(
            values[~np.isnan(values)].reshape(-1, count), 0, 1
        ).pvalue
    return p_values


def wilcoxon(gaps: pd.Series) -> float:
    """The two-sided signed-rank test of a difference a data set; NaN with too few data sets."""
    gaps = gaps.dropna().round(DIGITS)
    if len(gaps) < MIN_DATA_SETS:
        return math.nan
    return float(scipy.stats.wilcoxon(gaps[gaps != 0], method="exact").pvalue) if gaps.any() else 1.0


def friedman(ranks: pd.DataFrame) -> float:
    """The p-value for data sets x methods; NaN with under three of either."""
    if min(ranks.shape) < 3:
        return math.nan
    if (ranks.nunique(axis=1) == 1).all():
        return 1.0
    return float(scipy.stats.friedmanchisquare(*ranks.to_numpy().T).pvalue)


def critical_difference(n_sets: int, n_methods: int) -> float:
    """Nemenyi's: mean ranks closer than this are not shown to differ."""
    quantile = scipy.stats.studentized_range.ppf(1 - LEVEL, n_methods, np.inf) / math.sqrt(2)
    return float(quantile * math.sqrt(n_methods * (n_methods + 1) / (6 * n_sets)))
