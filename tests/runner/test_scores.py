import math
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.runner.scores import label_scores, size_warnings
from bench.store.record import LABEL_SCORES


def scored(classes, clusters):
    return label_scores(np.array(classes), np.array(clusters))


def entropy(*counts):
    return -sum(count / sum(counts) * math.log(count / sum(counts)) for count in counts)


def test_a_renamed_perfect_clustering_scores_1():
    scores = scored([0, 0, 1, 1, 2, 2], [2, 2, 0, 0, 1, 1])

    assert [scores[name] for name in LABEL_SCORES] == pytest.approx([1] * 8)


def test_one_misplaced_row_by_hand():
    # Classes by clusters: [[3, 1], [0, 2]]. Of 15 pairs, 7 share a class, 6 a cluster and 4 both.
    information = entropy(4, 2) + entropy(3, 3) - entropy(3, 1, 2)

    scores = scored([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 1])

    assert scores.pop("contingency") == [(0, 0, 3), (0, 1, 1), (1, 1, 2)]
    assert scores == pytest.approx(
        {
            "acc": 5 / 6,
            "purity": 5 / 6,
            "balanced_acc": (3 / 4 + 2 / 2) / 2,
            "nmi": 2 * information / (entropy(4, 2) + entropy(3, 3)),
            "ari": (4 - 7 * 6 / 15) / ((7 + 6) / 2 - 7 * 6 / 15),
            "pair_precision": 4 / 6,
            "recall": 4 / 7,
            "fscore": 2 / (6 / 4 + 7 / 4),
            "majority_floor": 4 / 6,
            "n_scored": 6,
        }
    )


def test_rows_without_a_label_are_not_scored():
    scores = scored([0, -1, 0, 2, -1, 2], [3, 0, 3, 1, 3, 1])

    assert (scores["acc"], scores["fscore"], scores["n_scored"]) == (1, 1, 4)
    assert scores["contingency"] == [(0, 3, 2), (2, 1, 2)]


def test_surplus_clusters_count_as_wrong_except_in_purity():
    scores = scored([0, 0, 0, 0, 1, 1], [0, 0, 1, 1, 2, 2])

    assert (scores["acc"], scores["balanced_acc"], scores["purity"]) == pytest.approx((4 / 6, 3 / 4, 1))


def test_a_class_without_a_cluster_counts_as_wrong():
    scores = scored([0, 0, 0, 1, 1, 2], [0, 0, 0, 1, 1, 1])

    assert (scores["acc"], scores["balanced_acc"], scores["purity"]) == pytest.approx((5 / 6, 2 / 3, 5 / 6))


def test_one_cluster_on_a_long_tail_reaches_only_the_floor():
    scores = scored([0] * 8 + [1, 2], [0] * 10)

    assert scores["acc"] == scores["majority_floor"] == 0.8
    assert (scores["balanced_acc"], scores["nmi"], scores["ari"]) == pytest.approx((1 / 3, 0, 0))


def test_the_matching_is_optimal_not_greedy():
    # [[3, 2], [2, 0]]: taking the 3 first would leave 0.
    assert scored([0, 0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0, 0])["acc"] == pytest.approx(4 / 7)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30))
def test_acc_equals_the_best_of_all_renamings(pairs):
    hits = (sum(truth == names[cluster] for truth, cluster in pairs) for names in permutations(range(4)))

    assert scored(*zip(*pairs))["acc"] == pytest.approx(max(hits) / len(pairs))


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ([50, 40, 60], []),
        ([70, 0, 80], ["found 2 clusters, not the 3 asked for"]),
        ([190, 5, 5], ["collapsed: one cluster holds 95% of the rows"]),
        ([70, 2, 80], ["1 of 3 clusters are tiny; the data may have fewer clusters"]),
    ],
)
def test_odd_cluster_sizes_are_warned_of(sizes, expected):
    assert size_warnings(np.array(sizes), 3) == expected
