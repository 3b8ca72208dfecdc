import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from methods.base import Declined, Info, Task, View
from methods.parts import filling
from methods.parts.filling import completed, donor_arrays, donors_from

WHOLE_ROWS = Info("any", "a test")


def task_of(views, present):
    return Task([View.of(view) for view in views], 2, present=np.array(present, bool))


def two_views(n=60):
    rng = np.random.default_rng(0)
    present = np.ones((n, 2), bool)
    present[::3, 0] = present[1::3, 1] = False
    return [rng.random((n, width)) * (rng.random((n, width)) < 0.7) for width in (12, 7)], present


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_an_absent_row_is_the_mean_over_its_five_nearest_complete_rows(form, monkeypatch):
    monkeypatch.setattr(filling, "CHUNK_ROWS", 7)
    views, present = two_views()
    whole = present.all(axis=1)

    done = completed(task_of(map(form, views), present), WHOLE_ROWS)

    for target, guide in [(0, 1), (1, 0)]:
        nearest = cdist(views[guide], views[guide][whole]).argsort(axis=1)[:, :5]
        expected = np.where(present[:, [target]], views[target], views[target][whole][nearest].mean(axis=1))
        np.testing.assert_allclose(done.views[target][:], expected, atol=1e-6)
        assert done.views[target].is_sparse == (form is sparse.csr_array)
    assert done.present.all()


def test_views_count_alike_whatever_their_scale_and_offset():
    views, present = two_views()
    third = np.random.default_rng(1).random((60, 3))
    present = np.c_[present, np.arange(60) % 4 > 0]

    first, second = (
        completed(task_of([*views, own], present), WHOLE_ROWS).views[0][:]
        for own in (third, 1000 * third + 1e4)
    )

    np.testing.assert_allclose(first, second, atol=1e-6)


def test_rows_are_filled_where_none_is_complete():
    classes = np.arange(90) % 2
    present = ~np.eye(3, dtype=bool)[np.arange(90) % 3]
    views = [np.where(has, classes, 7.0)[:, None] for has in present.T]

    done = completed(task_of(views, present), WHOLE_ROWS)

    np.testing.assert_allclose(
        np.hstack([view[:] for view in done.views]), np.tile(classes[:, None], 3), 1e-6
    )


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_new_rows_are_filled_from_stored_donors_as_the_fitted_ones_were(form):
    views, present = two_views()
    task, rows = task_of(map(form, views), present), np.array([0, 4])

    new = completed(task.take(rows), WHOLE_ROWS, donors_from(donor_arrays(task)))

    for view, fitted in zip(new.views, completed(task, WHOLE_ROWS).views):
        np.testing.assert_allclose(view[:], fitted[rows], atol=1e-6)


def test_a_method_that_takes_absent_views_gets_zeros_and_the_mask():
    views, present = two_views()

    done = completed(task_of(views, present), Info("native", "a test", takes_absent_views=True))

    np.testing.assert_allclose(done.views[0][:], views[0] * present[:, :1], 1e-6)
    assert (done.present == present).all()


def test_a_view_that_no_row_has_cannot_be_filled():
    with pytest.raises(Declined, match="no row has view"):
        completed(task_of(two_views()[0], [[True, False]] * 60), WHOLE_ROWS)
