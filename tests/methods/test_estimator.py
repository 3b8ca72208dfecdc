import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bench
from bench.store.folder import Store
from methods.base import Context, Task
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


def test_without_scaling_it_is_the_method_with_the_same_settings_and_seed():
    views = list(np.random.default_rng(0).normal(size=(1, 80, 5)))
    estimator = ConcordClustering(3, scaling="none", random_state=5).set_params(neighbours=4)

    assert ConcordClustering().get_params().items() >= Concord().model_dump().items()
    np.testing.assert_array_equal(
        estimator.fit_predict(views), Concord(neighbours=4).run(Task.of(views, 3), Context(5)).labels
    )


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
        ([np.where(POINTS > 9, np.nan, POINTS)], {}, "view1 contains NaN in part of row"),
        (
            [pd.DataFrame(TRAIN[0]), pd.DataFrame(TRAIN[1], range(1, 121))],
            {},
            "2 rows, such as 0, are in only one",
        ),
        ([pd.DataFrame(TRAIN[0]), pd.DataFrame(TRAIN[1])[::-1], TRAIN[0]], {}, "could follow either"),
        ([pd.DataFrame(TRAIN[0]), pd.DataFrame(TRAIN[1], [0] * 120)], {}, "has repeats"),
        ([], {}, "one or more views"),
        ([TRAIN[0], NEW[0]], {}, r"equal row counts, but have \[120, 60\]"),
        ([TRAIN[0], TRAIN[1] * np.nan], {}, "view2 contains NaN"),
        (TRAIN, {"n_clusters": 121}, "n_clusters == 121"),
        (TRAIN, {"neighbours": 0}, "neighbours"),
        (TRAIN, {"scaling": "unit"}, "scaling must be"),
    ],
)
def test_bad_input_is_refused_with_its_cause(views, parameters, cause):
    with pytest.raises(ValueError, match=cause):
        ConcordClustering(**parameters).fit(views)


def test_predict_needs_a_fit_and_the_views_of_that_fit(fitted):
    with pytest.raises(NotFittedError):
        ConcordClustering().predict(NEW)
    with pytest.raises(ValueError, match=r"have \[6\] columns, but those of the fit had \[6, 6\]"):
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
    with pytest.raises(ValueError, match="left lacks the column 'c'"):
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


def test_a_seed_gives_the_clusters_of_the_runners_run(tmp_path):
    views = list(np.random.default_rng(0).normal(size=(2, 80, 5)))
    bench.run("lmvsc", bench.load(views), clusters=4, seeds=1, effort="quick", results=tmp_path, threads=1)
    store = Store(tmp_path)

    labels = MultiviewClustering("lmvsc", 4, effort="quick", random_state=0).fit_predict(views)

    np.testing.assert_array_equal(labels, store.arrays(store.records()[0].id)["assignments"])


def test_what_a_method_cannot_do_is_not_offered_or_is_refused():
    assert not hasattr(MultiviewClustering("lmvsc"), "predict")
    assert not hasattr(MultiviewClustering("kmeans_concat"), "predict_proba")
    with pytest.raises(ValueError, match="snf needs at least 2 views"):
        MultiviewClustering("snf", 3).fit(POINTS)
    with pytest.raises(ValueError, match="unknown method 'kmeans'"):
        MultiviewClustering("kmeans").fit(POINTS)
