"""The fitted model: what a method is given, and what is kept of it."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

from methods.base import Clustering, Context, Info, Method, Task
from methods.kmeans import ConcatKMeans
from methods.model import fit
from methods.parts.cluster_means import Centres

N = 60
GROUPS = np.arange(N) % 3
VIEWS = [5 * np.eye(3)[GROUPS] + np.random.default_rng(seed).normal(0, 0.1, (N, 3)) for seed in (0, 1)]
WHOLE = Task.of(VIEWS, 3)
PRESENT = np.c_[np.ones(N, bool), np.arange(N) % 4 > 0]
HOLED = replace(WHOLE, views=[WHOLE.views[0], WHOLE.views[1].erased(PRESENT[:, 1])], present=PRESENT)


class Places(Method):
    """Labels each row by where it stood when the method got it."""

    info = Info(name="places", source="a test", inductive=True, batch_dependent=True)

    def fit(self, task, context):
        places = np.arange(task.n_samples)
        return Clustering(places, {"nothing": np.zeros(1)}, confidence=places / N)

    def predict(self, model, task, context):
        return np.arange(task.n_samples)


def test_rows_are_shuffled_by_the_seed_for_the_fit_and_for_new_rows_and_come_back_in_order():
    places = np.argsort(np.random.default_rng([7, N]).permutation(N))

    done = fit(Places(), WHOLE, Context(7))

    assert done.labels.tolist() == places.tolist()
    np.testing.assert_allclose(done.confidence(), places / N, rtol=1e-6)
    assert replace(done.model(), n_clusters=N).assign(WHOLE, Context(7)).tolist() == places.tolist()
    assert fit(Places(), WHOLE, Context(7), shuffle=False).labels.tolist() == list(range(N))


def test_the_caller_can_time_each_step_and_held_out_rows_are_filled_from_the_fitted_ones():
    steps = []

    @contextmanager
    def section(name):
        steps.append(name)
        yield

    done = fit(ConcatKMeans(), WHOLE, Context(), HOLED.take(np.arange(0, N, 4)), section=section)

    assert done.assign_held_out(section).tolist() == done.labels[::4].tolist()
    assert steps == ["fill", "fit", "predict"] and done.filled


@pytest.mark.parametrize(("task", "holds_rows"), [(WHOLE, False), (HOLED, True)])
def test_rows_are_kept_only_if_the_fit_was_filled_and_new_rows_may_lack_a_view_either_way(task, holds_rows):
    done = fit(ConcatKMeans(), task, Context())
    model = done.model(Centres.of(task, done.labels))

    labels, confidence = model.assign_with_confidence(HOLED, Context())

    assert labels.tolist() == done.labels.tolist() and confidence.min() > 0.99
    first_row = np.float32(VIEWS[0][0, 0])
    assert any((array == first_row).any() for array in model.arrays.values()) == holds_rows
