"""What every method promises. A new file in methods/ joins these tests by existing."""

import io
from functools import cache
from typing import Literal, get_args, get_origin

import numpy as np
import pytest
from pydantic import ValidationError
from scipy import sparse

from methods.base import Context, Declined, Task
from methods.catalogue import catalogue

N, K = 60, 3
# Methods that are told class names need a CLIP model, and have their own contract tests.
# Those of the extra `omics-methods` compile for a minute a fit, and have theirs too.
NAMES = [
    name
    for name, entry in catalogue().items()
    if not entry.info.uses_class_names and getattr(entry.load(), "extra", None) != "omics-methods"
]
INDUCTIVE = [name for name in NAMES if catalogue()[name].info.inductive]
TRAINED = [name for name in NAMES if "lr" in catalogue()[name].load().model_fields]
PRETRAINED = [name for name in NAMES if catalogue()[name].load().later_settings]
each_method = pytest.mark.parametrize("name", NAMES)


def arrays(name, kind=None, seed=0):
    """Overlapping blobs, so that small changes show in the result."""
    info = catalogue()[name].info
    rng = np.random.default_rng(seed)
    shapes = [(1, 8, 8)] * 3 if (kind or info.inputs) == "images" else [(12,), (7,), (9,)]
    if kind == "noise":
        return [rng.random((N, *shape), np.float32) for shape in shapes[: info.max_views]]
    return [
        (0.6 * rng.random((K, *shape))[np.arange(N) % K] + 0.4 * rng.random((N, *shape))).astype(np.float32)
        for shape in shapes[: info.max_views]
    ]


def tiny(name, **settings):
    """The short schedule, with every setting named `*epochs` or `*steps` cut to 4 at most."""
    cls = catalogue()[name].load()
    short = cls.at_effort("quick").model_dump()
    cut = {key: min(value, 4) for key, value in short.items() if key.endswith(("epochs", "steps")) and value}
    return cls(**{**short, **cut, **settings})


def outcome(method, views, context=None):
    """Everything that a fit lets out."""
    context = context or Context()
    result = method.run(Task.of(views, K), context)
    parts = [result.labels, result.embedding, *(result.model or {}).values(), *context.curves.values()]
    return [np.asarray(part).tobytes() for part in parts if part is not None]


@cache
def usual_outcome(name):
    return outcome(tiny(name), arrays(name))


def other_values(field, value):
    if field.examples:
        return [example for example in field.examples if example != value]
    if get_origin(field.annotation) is Literal:
        return [choice for choice in get_args(field.annotation) if choice != value]
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, tuple):
        return [tuple(width + 1 for width in value)]
    if isinstance(value, int):
        return [max(value // 2, 1), 1, 2, 7, value * 4 + 1]
    if isinstance(value, float):
        return [value / 2, value * 2, value + 0.5, value * 100]
    pytest.fail(f"give this setting `examples=[...]`: {field}")


def variations(name, setting):
    method = tiny(name)
    for value in other_values(type(method).model_fields[setting], getattr(method, setting)):
        try:
            tiny(name, **{setting: value})
        except ValidationError:
            continue
        yield {setting: value}


@each_method
def test_the_declaration_is_complete(name):
    cls = catalogue()[name].load()

    assert cls.info == catalogue()[name].info
    assert all(field.description for field in cls.model_fields.values())
    assert cls.at_effort("quick").model_dump() == {**cls().model_dump(), **cls.quick}
    for setting, values in cls.search_space.items():
        assert [getattr(cls(**{setting: value}), setting) for value in values] == list(values)


@each_method
def test_a_seed_fixes_the_result_whatever_ran_in_between(name):
    first = usual_outcome(name)
    outcome(tiny(name), arrays(name), Context(seed=1))

    assert outcome(tiny(name), arrays(name)) == first


def watched(**options):
    """A context that takes snapshots, and the list that gets them."""
    taken = []

    def take(stage, epoch, labels):
        taken.append((stage, epoch, labels().tolist()))

    return Context(on_snapshot=take, **options), taken


@pytest.mark.parametrize("name", TRAINED)
def test_snapshots_change_no_result_and_end_with_it(name):
    # Its epochs are turns, and the tiny schedule has only one.
    settings = {"turn_steps": 1} if name == "demvc" else {}
    method, (context, taken) = tiny(name, **settings), watched()
    found = outcome(method, arrays(name), context)

    assert found == (outcome(method, arrays(name)) if settings else usual_outcome(name))
    assert len({(stage, epoch) for stage, epoch, _ in taken}) == len(taken) >= 4
    assert all(len(labels) == N and set(labels) <= set(range(K)) for *_, labels in taken)
    assert taken[-1][2] == np.frombuffer(found[0], f"i{len(found[0]) // N}").tolist()


@pytest.mark.parametrize("name", PRETRAINED)
def test_a_first_stage_from_other_later_settings_gives_the_same_fit(name):
    method, stored = tiny(name), io.BytesIO()
    changes = {
        key: value for each in method.later_settings for key, value in next(variations(name, each)).items()
    }
    other = tiny(name, **changes)

    def train_and_keep(train):
        np.savez(stored, allow_pickle=False, **(state := train()))
        stored.seek(0)
        return state

    outcome(other, arrays(name), watched(keep_stage=train_and_keep)[0])
    alone, taken_alone = watched()
    stages = set()
    sharing, taken = watched(
        keep_stage=lambda train: dict(np.load(stored)), on_epoch=lambda stage, *_: stages.add(stage)
    )

    assert other.first_stage_settings() == method.first_stage_settings()
    assert outcome(method, arrays(name), sharing) == outcome(method, arrays(name), alone)
    assert taken == taken_alone and sharing.curves == alone.curves
    assert next(iter(alone.curves)).partition("/")[0] not in stages


@each_method
def test_every_row_gets_a_cluster_and_the_inputs_are_untouched(name):
    views = arrays(name)
    result = tiny(name).run(Task.of(views, K), Context())

    assert result.labels.shape == (N,) and set(result.labels.tolist()) <= set(range(K))
    assert result.embedding is None or len(result.embedding) == N
    assert (result.model is not None) == catalogue()[name].info.inductive
    np.testing.assert_equal(views, arrays(name))


@each_method
def test_every_view_can_change_the_result(name):
    views = arrays(name)
    for position, view in enumerate(views):
        rng = np.random.default_rng(position)
        # Tight clusters that cut across the others': even a method that picks one view must notice.
        other = rng.random((K, *view.shape[1:]))[np.arange(N) * K // N] + 0.01 * rng.random(view.shape)
        changed = [*views[:position], (other / other.max()).astype(np.float32), *views[position + 1 :]]

        assert outcome(tiny(name), changed) != usual_outcome(name), f"view {position} is ignored"


@pytest.mark.slow
@each_method
def test_every_setting_has_an_effect(name):
    fields = catalogue()[name].load().model_fields
    switches = [key for key, field in fields.items() if get_origin(field.annotation) is Literal]
    switches += [key for key, field in fields.items() if field.annotation is bool]
    # A setting may act only under another variant, only on images, or only where no clustering is obvious.
    circumstances = [({}, None), *((on, None) for key in switches for on in variations(name, key))]
    circumstances += [({}, "images"), ({}, "noise")]

    def acts(setting, given, kind):
        views = arrays(name, kind)
        before = outcome(tiny(name, **given), views) if given or kind else usual_outcome(name)
        changes = variations(name, setting)
        return any(outcome(tiny(name, **{**given, **change}), views) != before for change in changes)

    idle = [setting for setting in fields if not any(acts(setting, *case) for case in circumstances)]

    assert not idle


@pytest.mark.parametrize("kind", ["features", "images"])
@pytest.mark.parametrize("name", INDUCTIVE)
def test_predict_with_the_stored_model_agrees_with_the_fit(name, kind):
    method, task = tiny(name), Task.of(arrays(name, kind), K)
    try:
        result = method.run(task, Context())
    except Declined:
        assert (kind, method.info.inputs) == ("features", "images")
        return
    stored = io.BytesIO()
    np.savez(stored, allow_pickle=False, **result.model)
    stored.seek(0)
    model = dict(np.load(stored))

    np.testing.assert_array_equal(method.assign(model, task, Context()), result.labels)
    one_row = method.assign(model, task.take(np.array([7])), Context())
    assert one_row.shape == (1,)
    if not method.info.batch_dependent:
        assert one_row[0] == result.labels[7]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {}) for name in INDUCTIVE),
        ("multi_vae", {"readout": "common"}),
        ("mflvc", {"readout": "kmeans"}),
    ],
)
def test_memberships_sum_to_one_and_peak_at_the_rows_cluster_with_its_confidence(name, settings):
    method, task = tiny(name, **settings), Task.of(arrays(name), K)
    result = method.run(task, Context())
    shares = method.memberships(result.model, task, Context())

    np.testing.assert_array_equal(method.assign(result.model, task, Context()), result.labels)
    assert (shares is None) == (result.confidence is None)
    if shares is not None:
        assert shares.shape == (N, K) and shares.min() >= 0
        np.testing.assert_allclose(shares.sum(axis=1), 1, rtol=1e-5)
        np.testing.assert_array_equal(shares.argmax(axis=1), result.labels)
        np.testing.assert_allclose(shares.max(axis=1), result.confidence, rtol=1e-4)


@pytest.mark.parametrize("name", [name for name in NAMES if catalogue()[name].info.inputs == "features"])
def test_sparse_views_constant_columns_and_repeated_rows_are_ordinary(name):
    views = arrays(name)
    views[0] = sparse.csr_array(np.where(views[0] > 0.5, views[0], 0) * (np.arange(N) != 5)[:, None])
    views[-1][:, 0] = 3
    repeated = np.r_[np.arange(N), np.zeros(7, int)]

    result = tiny(name).run(Task.of(views, K).take(repeated), Context())

    assert result.labels.shape == (N + 7,)
    assert result.embedding is None or np.isfinite(result.embedding).all()


@each_method
def test_a_single_view_is_clustered_or_declined(name):
    method, task = tiny(name), Task.of(arrays(name)[:1], K)
    if method.info.min_views > 1:
        with pytest.raises(Declined, match="views"):
            method.run(task, Context())
    else:
        assert method.run(task, Context()).labels.shape == (N,)
