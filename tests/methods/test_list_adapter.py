import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from methods.base import Context, Declined, Info, Task
from methods.catalogue import catalogue
from methods.parts.list_adapter import OnListOfViews

FROM_IMML = ["nemo", "eeimvc", "daimc"]


class Witness:
    """An estimator with no seed and no embedding."""

    def __init__(self, n_clusters, depth):
        Witness.settings = n_clusters, depth

    def fit_predict(self, views):
        Witness.views = views
        return [1, 0, 1]


class Adapted(OnListOfViews):
    info = Info(name="adapted", source="a test", takes_absent_views=True)
    estimator = f"{__name__}:Witness"

    depth: int = 1


def test_an_estimator_gets_its_settings_k_and_dense_views_with_absent_rows_as_nan():
    task = Task.of([sparse.csr_array([[1, 0], [0, 0], [0, 0]]), np.array([[0], [5], [6]])], 2)
    task = replace(task, present=np.array([[True, False], [True, True], [False, True]]))

    result = Adapted(depth=7).run(task, Context())

    assert Witness.settings == (2, 7)
    np.testing.assert_equal(Witness.views, [[[1, 0], [0, 0], [np.nan, np.nan]], [[np.nan], [5], [6]]])
    assert result.labels.tolist() == [1, 0, 1] and result.embedding is None


@pytest.mark.parametrize("name", FROM_IMML)
def test_without_the_extra_a_method_is_declined_naming_it(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "imml", None)

    with pytest.raises(Declined, match=r"pip install '\.\[imml\]'"):
        catalogue()[name].load()().check(Task.of([np.eye(5)] * 2, 2))


@pytest.mark.parametrize("name", FROM_IMML)
def test_the_result_is_that_of_immls_own_defaults_on_frames_with_that_seed(name):
    cluster, pandas = pytest.importorskip("imml.cluster"), pytest.importorskip("pandas")
    arrays = np.random.default_rng(0).random((2, 30, 6), np.float32).astype(float)
    present = ~np.eye(30, 2, dtype=bool)
    frames = [pandas.DataFrame(np.where(has[:, None], rows, np.nan)) for rows, has in zip(arrays, present.T)]
    expected = getattr(cluster, name.upper())(n_clusters=4, random_state=5).fit_predict(frames)

    task = replace(Task.of(list(arrays * present.T[..., None]), 4), present=present)

    np.testing.assert_array_equal(catalogue()[name].load()().run(task, Context(5)).labels, expected)


def test_a_view_with_no_more_rows_than_clusters_is_declined_by_name():
    pytest.importorskip("imml")
    task = replace(Task.of([np.eye(9)] * 2, 3), present=np.arange(9)[:, None] < [9, 3])

    with pytest.raises(Declined, match="view2 has 3"):
        catalogue()["eeimvc"].load()().check(task)


def test_the_estimators_package_is_imported_before_the_fit_is_timed(tmp_path, monkeypatch):
    class Late(Adapted):
        estimator = "late_package:Estimator"

    (tmp_path / "late_package.py").write_text("class Estimator: ...")
    monkeypatch.syspath_prepend(tmp_path)

    Late().check(Task.of([np.eye(3)], 2))

    assert sys.modules.pop("late_package", None)
