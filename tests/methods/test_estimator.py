import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import bench
from methods.concord import Concord
from methods.estimator import ConcordClustering, MultiviewClustering
from methods.kmeans import ConcatKMeans

POINTS, CLASSES = make_blobs(180, n_features=12, cluster_std=2.5, random_state=0)
TRAIN, NEW = np.hsplit(POINTS[:120], 2), np.hsplit(POINTS[120:], 2)


@pytest.fixture(scope="module")
def fitted():
    return ConcordClustering(3, random_state=0).fit(TRAIN)


def test_it_finds_the_classes_of_fitted_and_new_rows(fitted):
    assert adjusted_rand_score(CLASSES, np.r_[fitted.labels_, fitted.predict(NEW)]) == 1
    assert fitted.view_reliance_ == pytest.approx([0.5, 0.5], abs=0.1)


def test_a_clone_has_the_same_parameters_and_gives_the_same_labels(fitted):
    twin = clone(fitted)

    assert twin.get_params() == fitted.get_params() and not hasattr(twin, "labels_")
    np.testing.assert_array_equal(twin.fit_predict(TRAIN), fitted.labels_)
    np.testing.assert_array_equal(twin.predict(TRAIN), fitted.labels_)


@pytest.mark.slow
@pytest.mark.parametrize(
    "estimator", [MultiviewClustering("kmeans_concat", 3), ConcordClustering(3, starts=1, rounds=1, swaps=0)]
)
def test_it_passes_scikit_learns_checks(estimator):
    # These two take whatever has `predict_proba` for a classifier, and read tags that no clusterer has.
    for_classifiers = ["check_estimator_sparse_array", "check_estimator_sparse_matrix"]

    results = check_estimator(estimator, on_skip=None, on_fail=None)

    failed = {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"}
    assert list(failed) == (for_classifiers if hasattr(estimator, "predict_proba") else [])
    assert all("multi_class" in str(error.__cause__) for error in failed.values()) and len(results) > 45


def test_one_sparse_matrix_has_memberships():
    counts = sparse.coo_array(np.maximum(POINTS, 0))
    estimator = ConcordClustering(3, random_state=0).fit(counts)

    assert estimator.predict_proba(counts).argmax(axis=1).tolist() == estimator.labels_.tolist()


def test_settings_are_nested_parameters_and_leave_what_was_given_unchanged():
    settings, method = {"rounds": 3}, Concord(neighbours=4)
    estimator = MultiviewClustering(method, settings=settings).set_params(method__starts=2, settings__swaps=1)

    wanted = Concord(neighbours=4, rounds=3, starts=2, swaps=1)
    assert (
        clone(estimator).get_params().items() >= {f"method__{name}": value for name, value in wanted}.items()
    )
    assert settings == {"rounds": 3} and ConcordClustering().get_params().items() >= dict(Concord()).items()
    with pytest.raises(ValueError, match="did you mean neighbours"):
        estimator.set_params(method__neighbors=3)


def test_transform_is_each_views_principal_components_with_a_total_variance_of_one(fitted):
    scaled = StandardScaler().fit(TRAIN[1])
    pca = PCA().fit(scaled.transform(TRAIN[1]))
    expected = pca.transform(scaled.transform(NEW[1])) / pca.explained_variance_.sum() ** 0.5

    np.testing.assert_allclose(np.abs(fitted.transform(X=NEW)[:, 6:]), np.abs(expected), atol=1e-3)
    assert np.isfinite(fitted.transform({"view1": NEW[0]})).all()


def test_anndata_and_mudata_give_the_clusters_of_their_views():
    anndata, mudata = pytest.importorskip("anndata"), pytest.importorskip("mudata")
    left, right = (
        anndata.AnnData(pd.DataFrame(view).rename(index="c{}".format, columns=f"{name}{{}}".format))
        for view, name in zip(TRAIN, "ab")
    )
    estimator = MultiviewClustering("kmeans_concat", 3, random_state=0)

    for cells, views in ((left, TRAIN[0]), (mudata.MuData({"left": left, "right": right}), TRAIN)):
        labels = estimator.fit_predict(views)
        assert estimator.fit(X=cells).labels_.tolist() == estimator.predict(cells).tolist() == labels.tolist()


def test_probabilities_sum_to_one_pick_the_prediction_and_ignore_the_other_rows(fitted):
    together = fitted.predict_proba(NEW)
    alone = [fitted.predict_proba([view[[row]] for view in NEW])[0] for row in range(10)]

    assert together.shape == (60, 3) and together.min() >= 0
    np.testing.assert_allclose(together.sum(axis=1), 1, atol=1e-6)
    np.testing.assert_array_equal(together.argmax(axis=1), fitted.predict(NEW))
    np.testing.assert_allclose(alone, together[:10], atol=1e-5)


def test_frames_sparse_matrices_and_columns_in_other_units_give_the_same_clusters(fitted):
    views = [pd.DataFrame(TRAIN[0] * [1e6, 1, 1, 1e-4, 1, 1]), sparse.coo_matrix(TRAIN[1])]

    assert adjusted_rand_score(clone(fitted).fit_predict(views), fitted.labels_) == 1


def test_leaving_a_view_out_is_a_warning(fitted):
    with pytest.warns(UserWarning, match="'view3' cannot be told from noise"):
        estimator = clone(fitted).fit([*TRAIN, np.random.default_rng(0).random((120, 9))])

    assert estimator.view_reliance_[2] == 0


@pytest.mark.parametrize(
    ("views", "parameters", "cause"),
    [
        ([np.where(POINTS > 9, np.nan, POINTS)], {}, "view1 has no value or NaN in row 1"),
        ([pd.DataFrame(TRAIN[0]), pd.DataFrame(TRAIN[1])[::-1], TRAIN[0]], {}, "view3 has no ids"),
        ([pd.DataFrame(TRAIN[0]), pd.DataFrame(TRAIN[1], [0] * 120)], {}, "duplicate id"),
        ([], {}, "no views"),
        ([TRAIN[0], NEW[0]], {}, "view1 has 120, view2 has 60$"),
        ([TRAIN[0], TRAIN[1] * np.nan], {}, "no row is in two views"),
        (TRAIN, {"n_clusters": 121}, "120 rows, not 121"),
        (TRAIN, {"neighbours": 0}, "neighbours"),
        (TRAIN, {"scaling": "unit"}, "unknown scaling"),
    ],
)
def test_bad_input_is_refused_with_its_cause(views, parameters, cause):
    with pytest.raises(ValueError, match=cause):
        ConcordClustering(**parameters).fit(views)


def test_predict_needs_a_fit_and_the_views_of_that_fit(fitted):
    with pytest.raises(NotFittedError):
        ConcordClustering().predict(NEW)
    with pytest.raises(ValueError, match="give them all"):
        fitted.predict(NEW[:1])


@pytest.mark.parametrize("estimator", [ConcordClustering(3), MultiviewClustering("kmeans_concat", 3)])
def test_frames_are_matched_by_index_column_name_and_key(estimator):
    left, right = (pd.DataFrame(view, [f"r{row}" for row in range(120)], list("abcdef")) for view in TRAIN)
    estimator = clone(estimator).set_params(random_state=0)
    labels = clone(estimator).fit_predict([left, right])

    estimator.fit({"left": left, "right": right[::-1]})

    np.testing.assert_array_equal(estimator.labels_, labels)
    shuffled = {
        "right": right.iloc[:, ::-1].assign(remark="new"),
        "left": left.sample(frac=1, random_state=0),
    }
    np.testing.assert_array_equal(estimator.predict(shuffled), labels)
    with pytest.raises(ValueError, match="lacks the column 'c'"):
        estimator.predict([left.drop(columns="c"), right])


@pytest.mark.parametrize("estimator", [ConcordClustering(3), MultiviewClustering("kmeans_concat", 3)])
def test_rows_may_lack_a_view(estimator):
    holed = np.where(np.arange(120)[:, None] % 4 == 0, np.nan, TRAIN[1])

    estimator = clone(estimator).set_params(random_state=0).fit({"left": TRAIN[0], "right": holed})

    assert adjusted_rand_score(CLASSES, np.r_[estimator.labels_, estimator.predict({"left": NEW[0]})]) > 0.9


@pytest.mark.parametrize("method", ["KMEANS_CONCAT", ConcatKMeans, ConcatKMeans(restarts=2), "concord"])
def test_one_matrix_goes_through_a_pipeline(method):
    pipeline = clone(make_pipeline(StandardScaler(), MultiviewClustering(method, 3, random_state=0)))

    labels = np.r_[pipeline.fit_predict(POINTS[:120]), pipeline.predict(POINTS[120:])]

    assert adjusted_rand_score(CLASSES, labels) == 1


def test_frames_that_share_only_some_rows_are_joined_as_load_joins_them():
    left, right = (pd.DataFrame(view, [f"r{row}" for row in range(120)]) for view in TRAIN)
    views = {"left": left[:100], "right": right[20:][::-1]}

    estimator = MultiviewClustering("kmeans_concat", 3, random_state=0).fit(views)

    table = bench.cluster(views, method="kmeans_concat", clusters=3).table
    assert len(table) == 120 and table["id"].tolist() == estimator.ids_.tolist()
    assert table["cluster"].tolist() == estimator.labels_.tolist()


def test_images_stay_pixels():
    images = np.random.default_rng(0).random((2, 20, 3, 4, 4))

    estimator = MultiviewClustering("kmeans_concat", 2).fit(list(images))

    assert [facts.image_shape for facts in estimator.model_.views] == [(3, 4, 4)] * 2
    assert estimator.predict(list(images)).tolist() == estimator.labels_.tolist()
    assert estimator.fit(images[0]).n_features_in_ == 48


def test_what_a_method_cannot_do_is_not_offered_or_is_refused():
    assert not hasattr(MultiviewClustering("lmvsc"), "predict")
    assert not hasattr(MultiviewClustering("kmeans_concat"), "predict_proba")
    with pytest.raises(ValueError, match="snf needs at least 2 views"):
        MultiviewClustering("snf", 3).fit(POINTS)
    with pytest.raises(ValueError, match="unknown method 'kmeans'"):
        MultiviewClustering("kmeans").fit(POINTS)
