"""The kernels' own arithmetic and their cache. Their gradients are tested in test_msrl and test_turtle."""

import importlib
import os
from pathlib import Path

import numpy as np
import pytest
import torch

from methods.parts import jit


@pytest.fixture
def kernels():
    """Imported late: importing compiles, and the tests' cache folder is set by a fixture."""
    return importlib.import_module("methods.parts.kernels")


def test_the_vectorised_exponential_has_float32s_accuracy(kernels):
    powers = np.linspace(-50, 0, 2001, dtype=np.float32)
    exp = kernels.exp

    np.testing.assert_allclose([exp(power) for power in powers], np.exp(powers.astype(float)), rtol=5e-6)
    assert exp(-1e30) == exp(-50)


def test_the_compiled_adam_is_pytorchs(kernels):
    rng = np.random.default_rng(0)
    values, moments = np.zeros(40, np.float32), np.zeros((2, 40), np.float32)
    theirs = torch.zeros(40)
    optimizer = torch.optim.Adam([theirs], lr=0.01)

    for step in range(1, 31):
        # Down to gradients so small that epsilon matters.
        gradient = (rng.standard_normal(40) * np.logspace(-10, 2, 40)).astype(np.float32)
        kernels.adam(values, gradient, moments, *kernels.corrected(0.01, step))
        theirs.grad = torch.tensor(gradient)
        optimizer.step()

    np.testing.assert_allclose(values, theirs, atol=1e-6)


def test_compiled_kernels_are_kept_in_the_users_cache(kernels):
    kept = Path(kernels.adam.stats.cache_path)

    assert kept.is_relative_to(os.environ["BENCH_CACHE_DIR"]) and any(kept.glob("kernels.adam*"))


def test_a_kernel_works_uncached_where_the_cache_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("BENCH_CACHE_DIR", str(tmp_path / "file"))
    monkeypatch.setattr(jit, "_cache_folder", jit._cache_folder.__wrapped__)

    @jit.kernel
    def double(value: jit.Real):
        return 2 * value

    assert double(4) == 8 and double.stats.cache_path is None
