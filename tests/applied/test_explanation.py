"""Marker features, supporting views, typical rows, stability and confidence."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import roc_auc_score
from sklearn.metrics.cluster import contingency_matrix

import bench
from bench.applied.explanation import Explanation, stability
from bench.applied.profiles import profile
from bench.cli import main

N = 90
GROUPS = np.arange(N) % 3
IDS = [f"p{row}" for row in range(N)]


def profiled(views, clusters, n_clusters=0):
    return profile(bench.load(views, scaling="none"), np.array(clusters), n_clusters)[0]


def test_a_profile_by_hand():
    # The centres are 1 and 12, and the pooled variance is (2 + 8) / 4.
    found = profiled([np.array([[0.0], [1], [2], [10], [12], [14]])], [0, 0, 0, 1, 1, 1])

    np.testing.assert_allclose(found["profile/effects"], [[-11 / 2.5**0.5], [11 / 2.5**0.5]], rtol=1e-6)
    np.testing.assert_allclose(found["profile/confidence"][:4], [144 / 145, 1, 100 / 101, 81 / 85], rtol=1e-6)
    assert found["profile/typical"][[0, 3]].tolist() == [1, 4]


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_effects_are_cohens_d_whatever_the_chunks_and_without_empty_clusters(store, monkeypatch):
    monkeypatch.setattr("methods.parts.cluster_means.CHUNK_CELLS", 1)
    monkeypatch.setattr("methods.parts.cluster_means.FEWEST_CHUNK_ROWS", 7)
    values = np.random.default_rng(0).poisson(1 + GROUPS[:, None], (N, 4)).astype(float)
    inside, outside = values[GROUPS == 2], values[GROUPS != 2]
    pooled = (29 * inside.var(axis=0, ddof=1) + 59 * outside.var(axis=0, ddof=1)) / 88

    effects = profiled([store(np.c_[values, np.full(N, 0.1)])], GROUPS, 4)["profile/effects"]

    np.testing.assert_allclose(effects[2, :4], (inside.mean(0) - outside.mean(0)) / pooled**0.5, rtol=1e-5)
    assert not effects[:, 4].any() and not effects[3].any()


def test_with_a_batch_effects_are_those_of_the_values_less_their_batchs_mean():
    rng = np.random.default_rng(0)
    batch = np.where(rng.random(N) < 0.2 + 0.3 * GROUPS, "late", "early")
    values = pd.DataFrame(rng.normal(size=(N, 2)) + np.c_[GROUPS, 20 * (batch == "late")], columns=["a", "b"])
    centred = values - values.groupby(batch).transform("mean")

    found = profile(bench.load(values.assign(run=batch), batch="run"), GROUPS)[0]

    np.testing.assert_allclose(
        found["profile/effects"], profiled([centred], GROUPS)["profile/effects"], atol=1e-4
    )


def test_a_wide_view_of_noise_supports_no_cluster():
    rng = np.random.default_rng(0)
    views = [GROUPS[:, None] + rng.normal(0, 0.05, (N, 2)), rng.normal(size=(N, 2000))]

    support = profiled(views, GROUPS)["profile/support"]

    assert support[:, 0].tolist() == [1, 1, 1] and support[:, 1].mean() < 0.5


def test_rows_that_lack_a_view_do_not_count_as_zeros_in_it():
    rng = np.random.default_rng(0)
    level = rng.normal(100, 1, (N, 2))
    level[(GROUPS == 0) & (np.arange(N) > 30)] = np.nan

    found = profiled([GROUPS[:, None] + rng.normal(0, 0.05, (N, 2)), level], GROUPS)

    assert np.abs(found["profile/effects"][:, 2:]).max() < 1


def test_stability_by_hand():
    clusters = np.array([0, 0, 0, 1, 1])
    pairs = [(clusters, np.array([1, 1, 1, 0, 0])), (clusters, np.array([0, 0, 1, 1, 1]))]

    np.testing.assert_allclose(stability(pairs), [(1 + 2 / 3) / 2] * 2)
    # A part without rows of a cluster says nothing of that cluster.
    np.testing.assert_allclose(stability([*pairs, (clusters[3:], np.array([0, 1]))]), [5 / 6, 13 / 18])


def test_stop_words_are_no_markers_but_categories_and_columns_of_such_names_are():
    topics = ["the oak table", "with soft cushion", "for bright lamp"]
    items = pd.DataFrame({"text": [f"{topics[group]} w{row}" for row, group in enumerate(GROUPS)]})
    items["side"], items["back"] = np.array(["top", "front", "none of it"])[GROUPS], GROUPS + 0.5

    arrays = profile(bench.load(items, encode="auto", labels="none"), GROUPS)[0]
    features = set(Explanation.of(arrays, GROUPS).findings()["feature"])

    assert {"text:oak", "text:lamp", "side=top", "back"} <= features
    assert not {"text:the", "text:with", "text:for"} & features


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    home, rng = tmp_path_factory.mktemp("cohort"), np.random.default_rng(0)
    blood = pd.DataFrame(rng.normal(size=(N, 3)), IDS, ["iron", "=sugar", "salt"]).rename_axis("id")
    blood["iron"] += 12 * (GROUPS == 0)
    blood["=sugar"] -= 12 * (GROUPS == 1)
    scans = pd.DataFrame(rng.normal(size=(N, 2)), IDS, ["volume", "density\x1b[2J"]).rename_axis("id")
    scans["volume"] += 12 * (GROUPS == 2)
    (home / "cohort").mkdir()
    blood.to_csv(home / "cohort" / "blood.csv")
    scans.to_csv(home / "cohort" / "scans.csv")
    methods = "kmeans_concat,concord,spectral_concat"
    bench.run(methods, home / "cohort", clusters=3, seeds=2, results=home / "results", threads=1)
    return home


@pytest.fixture
def command(cohort, capfd):
    def call(*arguments):
        assert main([*map(str, arguments), "--results", str(cohort / "results")]) == 0
        out, err = capfd.readouterr()
        return pd.read_csv(io.StringIO(out)), err

    return call


@pytest.mark.slow
@pytest.mark.parametrize("method", ["concord", "spectral_concat"])
def test_explain_names_each_clusters_planted_feature_first(command, method):
    clusters = command("export", "--methods", method, "--seed", 1)[0]["cluster"]

    table, account = command("explain", "--methods", method, "--seed", 1)

    assert list(table) == ["method", "dataset", "seed", "cluster", "view", "feature", "effect"]
    first = table.groupby("cluster").first().loc[clusters[:3]]
    assert first["feature"].tolist() == ["iron", "'=sugar", "volume"]
    assert first["view"].tolist() == ["blood", "blood", "scans"]
    assert np.sign(first["effect"]).tolist() == [1, -1, 1]
    assert account.count("30 rows (33%), stability 1.00") == 3 and "typical rows: p" in account
    assert "\x1b" not in account and "density\\x1b[2J" in account


@pytest.mark.slow
@pytest.mark.parametrize("method", ["kmeans_concat", "concord"])
def test_predict_gives_fitted_rows_the_confidence_of_the_export(command, cohort, method):
    options = "--methods", method, "--seed", 0, "--confidence"

    exported, predicted = command("export", *options)[0], command("predict", cohort / "cohort", *options)[0]

    assert exported["confidence"].between(0, 1).all()
    pd.testing.assert_frame_equal(predicted, exported, atol=1e-4)


@pytest.mark.slow
def test_new_rows_that_lack_a_view_are_assigned(command, cohort):
    fitted = command("export", "--methods", "kmeans_concat", "--seed", 0)[0]["cluster"]
    blood = pd.read_csv(cohort / "cohort" / "blood.csv")

    found = bench.predict(
        {"blood": blood}, cohort / "results", methods="kmeans_concat", seed=0, confidence=True
    )

    assert found["cluster"].tolist() == fitted.tolist() and found["confidence"].min() > 0.5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "dataset"), [("concord", "tcga_breast"), ("concord", "hw"), ("kmeans_concat", "hw")]
)
def test_confidence_ranks_right_rows_above_wrong_ones(real_data, method, dataset):
    data = bench.load(dataset, data_dir=real_data)
    found, labels = bench.cluster(data, method=method, clusters=len(data.class_names)), data.train.labels

    classes = linear_sum_assignment(contingency_matrix(found.labels, labels), maximize=True)[1]

    assert roc_auc_score(classes[found.labels] == labels, found.confidence) >= 0.8
