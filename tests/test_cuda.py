"""The GPU path: its results are the CPU's where no random draw differs."""

import numpy as np
import pytest
import torch

from bench.data.loading import load
from bench.runner.coordinator import execute
from bench.runner.plan.grid import Grid, plan
from bench.runner.process.resources import Resources
from methods.base import Context, Task
from methods.catalogue import catalogue
from tests.methods.test_contract import INDUCTIVE, NAMES, K, N, arrays, tiny
from tests.tiny_clip import trained_clip, write_discs

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

NEURAL = [name for name in NAMES if "batch_size" in catalogue()[name].load().model_fields]
each_kind = pytest.mark.parametrize("kind", ["features", "images"])


def fit(method, views, device="cuda", precision="float32"):
    context = Context(0, device, precision)
    return method.run(Task.of(views, K), context), context.curves


def assert_curves_agree(found, expected, tolerance):
    assert found.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], tolerance, tolerance, err_msg=name)


@each_kind
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("name", NEURAL)
def test_a_seed_gives_the_same_result_twice(name, precision, kind):
    method, views = tiny(name), arrays(name, kind)
    (first, first_curves), (second, second_curves) = (fit(method, views, precision=precision) for _ in "12")

    assert first_curves == second_curves
    np.testing.assert_array_equal(first.labels, second.labels)


def test_msrls_sorted_attention_gives_the_same_result_twice():
    views = [np.tile(view, (50, 1)) for view in arrays("msrl")]

    assert fit(tiny("msrl", batch_size=3000), views)[1] == fit(tiny("msrl", batch_size=3000), views)[1]


@pytest.mark.parametrize("name", ["msrl", "sagl", "scmvc_contrastive", "mflvc", "mcmc", "hsacc", "demvc"])
def test_with_one_batch_and_no_dropout_the_losses_are_the_cpus(name):
    dropout = {"dropout": 0} if name in ("msrl", "sagl") else {}
    method, views = tiny(name, batch_size=N, lr=1e-3, **dropout), arrays(name)

    assert_curves_agree(fit(method, views)[1], fit(method, views, "cpu")[1], 5e-3)


@each_kind
@pytest.mark.parametrize("name", INDUCTIVE)
def test_a_model_from_the_gpu_assigns_rows_alike_on_both_devices(name, kind):
    method, views = tiny(name), arrays(name, kind)
    result, _ = fit(method, views)

    for device in ("cuda", "cpu"):
        labels = method.assign(result.model, Task.of(views, K), Context(device=device))
        np.testing.assert_array_equal(labels, result.labels)


def test_views_too_large_for_the_gpu_give_the_same_result(monkeypatch):
    method, views = tiny("msrl"), arrays("msrl")
    _, curves = fit(method, views)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (0, 0))

    assert fit(method, views)[1] == curves


def test_a_record_names_the_device_that_the_method_used(tmp_path):
    runs = plan(Grid(["msrl", "rmsl", "kmeans_concat"], ["digits_pairs"], seeds=1, effort="quick")).runs
    *on_gpu, on_cpu = (
        result.record for result in execute(runs, Resources(tmp_path, 3, 1, "cuda", mirrored=False))
    )

    for record in on_gpu:
        assert (record.status, record.device) == ("ok", "cuda"), record.log
        assert record.peak_gpu_memory_mb > 0 and torch.cuda.get_device_name() in record.hardware
        assert record.acc > 3 * record.majority_floor
    assert (on_cpu.device, on_cpu.peak_gpu_memory_mb) == ("cpu", None)


def test_features_are_the_cpus_and_class_names_work(tmp_path, tmp_path_factory, monkeypatch):
    photos, clip, loaded = write_discs(tmp_path / "photos"), trained_clip(tmp_path_factory), {}
    for device in ("cpu", "cuda"):
        monkeypatch.setenv("BENCH_CACHE_DIR", str(tmp_path / device))
        loaded[device] = load(photos, views=[str(clip)], device=device).train
    train = loaded["cuda"]
    np.testing.assert_allclose(train.views[0][:], loaded["cpu"].views[0][:], atol=1e-3)

    short = {"text_steps": 40, "epochs": 2, "lr": 0.01, "n_tokens": 2, "batch_size": 12}
    for name, settings in ("clip_zero_shot", {}), ("lafter", short):
        method = catalogue()[name].load()(**settings)
        result = method.run(Task(train.views, 3, train.naming), Context(device="cuda"))
        np.testing.assert_array_equal(result.labels, train.labels)
