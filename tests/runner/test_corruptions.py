"""The masks, and what a method is given under them."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given as for_all
from hypothesis import strategies as st

import bench
from bench.corruptions import corruptions_named
from bench.runner.baseline import Cell
from bench.runner.corrupting import missing_mask, noisy_mask, run_data, unaligned_rows
from bench.runner.label_free import LabelFreeScorer
from bench.runner.plan.grid import Grid, plan
from methods.base import Clustering, Info, Method, Task

CLASSES = np.arange(120) % 3
sizes = st.tuples(st.integers(20, 300), st.integers(2, 6), st.floats(0.1, 1), st.integers(0, 9))


def arrays(seed=0):
    rng = np.random.default_rng(seed)
    return [5 + np.eye(3, width)[CLASSES] * 4 + rng.normal(size=(120, width)) for width in (4, 6, 11)]


def load(views):
    return bench.load(views, labels=CLASSES)


def drawn(draw, n, views, rate, seed=0):
    return draw(n, views, rate, np.random.default_rng(seed))


@for_all(sizes)
def test_exactly_the_share_of_rows_loses_some_views_and_a_lower_rate_is_part_of_it(size):
    n, views, rate, seed = size
    high, low = (drawn(missing_mask, n, views, share, seed) for share in (rate, rate / 2))
    hit = ~low.all(axis=1)

    assert (~high.all(axis=1)).sum() == round(rate * n) and high.any(axis=1).all()
    assert (high[hit] == low[hit]).all()


def test_every_proper_subset_of_the_views_is_as_likely():
    counts = Counter(map(bytes, drawn(missing_mask, 6000, 3, 1)))

    assert list(counts.values()) == pytest.approx([1000] * 6, abs=100)


@for_all(sizes)
def test_exactly_the_share_of_rows_is_noisy_each_in_one_view(size):
    n, views, rate, seed = size
    noisy_views = (drawn(noisy_mask, n, views, rate, seed) > 0).sum(axis=1)

    assert (noisy_views.sum(), noisy_views.max()) == (round(rate * n), 1)


@for_all(sizes)
def test_unaligned_rows_swap_among_themselves_in_every_view_but_the_first(size):
    n, views, rate, seed = size
    sources = drawn(unaligned_rows, n, views, rate, seed)
    moved = sources != np.arange(n)[:, None]

    assert (np.sort(sources, axis=0) == np.arange(n)[:, None]).all()
    assert not moved[:, 0].any() and (moved[:, 1:] == moved[:, 1:2]).all()
    assert moved[:, 1].sum() == round(rate * n)


def test_views_are_unaligned_each_on_its_own_and_alike_at_a_higher_rate():
    low, high = (drawn(unaligned_rows, 1000, 3, rate) for rate in (0.2, 0.6))
    hit = low[:, 1] != np.arange(1000)

    assert (low[hit, 1] == low[hit, 2]).mean() < 0.1
    assert (low[hit] == high[hit]).all()


def test_noise_has_each_columns_spread_and_is_the_same_at_a_higher_rate():
    rng = np.random.default_rng(0)
    data = bench.load([rng.normal(size=(4000, 3)) * [0, 1, 10] for _ in range(2)], scaling="none")
    low, high = (
        np.asarray(run_data(data, f"noisy={rate}", 0).data.train.views[0]) - data.train.views[0][:]
        for rate in (0.2, 0.8)
    )
    hit = low.any(axis=1)

    assert high[high.any(axis=1)].std(axis=0) == pytest.approx([0, 1, 10], rel=0.07)
    assert (low[hit] == high[hit]).all() and hit.sum() == pytest.approx(400, abs=50)


@pytest.mark.parametrize(("widths", "width"), [((4, 6, 11), 6), ((300, 500), 200)])
def test_views_of_noise_are_as_wide_as_the_median_view_up_to_200(widths, width):
    data = bench.load([np.random.default_rng(own).random((50, own)) for own in widths])

    added = run_data(data, "noise_views=2", 0).data.train.views[len(widths) :]

    assert [view.shape for view in added] == [(50, width)] * 2
    assert np.std([view[:] for view in added]) == pytest.approx(1, abs=0.1)


def test_the_mask_follows_the_seed_and_not_the_values():
    digests = [
        run_data(load(arrays(values)), "missing=0.5", seed).fields()["mask_digest"]
        for values, seed in [(0, 0), (1, 0), (0, 1)]
    ]

    assert digests[0] == digests[1] != digests[2]


def test_both_splits_are_corrupted():
    data = load(arrays())
    held_out = run_data(data.with_splits([data.train, data.train]), "missing=0.25", 0).data

    assert [(~split.present.all(axis=1)).sum() for split in held_out.splits] == [30, 30]


class Witness(Method):
    info = Info(name="witness", source="a test")

    def fit(self, task, context):
        values = np.hstack([np.asarray(view) for view in task.views])
        seen = {
            "sum": float(np.abs(values).sum()),
            "absent": int((~task.present).sum()),
            "zero_rows": sum(int((~view[:].any(axis=1)).sum()) for view in task.views),
        }
        return Clustering(values[:, :3].argmax(axis=1), details=seen)


class NativeWitness(Witness):
    info = Info(name="native_witness", source="a test", takes_absent_views=True)


def test_changing_a_hidden_value_changes_nothing(tmp_path):
    present = run_data(load(arrays()), "missing=0.5", 0).data.train.present
    altered = [np.where(has[:, None], view, -1e6) for view, has in zip(arrays(), present.T)]
    options = {"seeds": 1, "corrupt": "missing=0.5", "debug": True, "results": tmp_path}

    first, second = (
        bench.run([Witness, NativeWitness], load(views), **options) for views in (arrays(), altered)
    )

    for column in ("details", "acc", "silhouette", "neighbour_agreement", "mask_digest"):
        assert first[column].tolist() == second[column].tolist()
    filled, native = first.to_dict("records")
    absent = (~present).sum()
    assert (filled["filled"], filled["details"]["absent"], filled["details"]["zero_rows"]) == (True, 0, 0)
    assert (native["filled"], native["details"]["absent"], native["details"]["zero_rows"]) == (
        False,
        absent,
        absent,
    )
    assert (native["incomplete_rows"], native["absent_cells"]) == (0.5, absent / 360)
    assert filled["mask_digest"] == native["mask_digest"] and filled["fill_seconds"] > 0


def test_absent_rows_are_no_neighbours_of_each_other():
    present = np.ones((120, 3), bool)
    present[:60, 0] = False
    views = Task.of([view * has[:, None] for view, has in zip(arrays(), present.T)], 2).views

    by_pattern = LabelFreeScorer(views, present)(present[:, 0].astype(int))

    assert by_pattern["silhouette"] == pytest.approx(0, abs=0.03)


def test_each_corruption_is_a_column_and_a_baseline_cell_and_rate_0_is_the_clean_run(tmp_path):
    suite = tmp_path / "suite.toml"
    suite.write_text('datasets = ["breast_cancer"]\ncorrupt = ["missing=0,0.50", "noise_views=2"]')

    specs = [run.spec for run in plan(Grid(["kmeans_concat"], suite=str(suite), seeds=1)).runs]
    (clean,) = plan(Grid(["kmeans_concat"], ["breast_cancer"], seeds=1)).runs

    assert [spec.corruption for spec in specs] == [None, "missing=0.5", "noise_views=2"]
    assert specs[0].id == clean.spec.id
    assert len({spec.key("column") for spec in specs}) == len({Cell.of(spec).id for spec in specs}) == 3
    assert len({spec.key("row") for spec in specs}) == 1


@pytest.mark.parametrize(
    "asked", ["Missing = .1, 0.30", ["missing=0.1", "missing=0.3"], {"missing": [0.1, 0.3]}]
)
def test_spellings_of_one_corruption_give_one_name(asked):
    assert corruptions_named(asked) == ["missing=0.1", "missing=0.3"]


@pytest.mark.parametrize(
    ("asked", "views", "message"),
    [
        ("mising=0.1", 2, "did you mean missing"),
        ("missing=50", 2, "from 0 to 1"),
        ("missing=nan", 2, "from 0 to 1"),
        ("missing", 2, "from 0 to 1"),
        ("noise_views=0.5", 2, "whole numbers"),
        ("unaligned=0.5", 1, "needs two views"),
    ],
)
def test_a_corruption_that_cannot_be_is_refused(asked, views, message):
    with pytest.raises(bench.InputError, match=message):
        plan(Grid(["kmeans_concat"], [load(arrays()[:views])], corrupt=asked))


def test_noise_that_would_fill_the_memory_is_refused_beforehand(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=20_000))

    with pytest.raises(bench.InputError, match="dense copies"):
        plan(Grid(["kmeans_concat"], [load(arrays())], corrupt="noisy=0.1"))
