import math
import tomllib

import numpy as np
import pytest
import torch
from sklearn.metrics import adjusted_rand_score

from bench.locations import PRESETS
from methods.base import Context, Task
from methods.context import Diverged
from methods.msrl import Msrl, MsrlAvg, Network, default_batch_size, loss_terms
from methods.msrl.attention import DENSE_ROWS, attend, dense_attention, noise_reach, sorted_attention
from methods.parts.training import DeviceViews
from tests.plain.msrl import PlainMsrl

WIDTHS, K = [12, 7, 9], 5
SMALL, LARGE = 40, DENSE_ROWS + 44


def views(rows, count=3, spread=5):
    rng = np.random.default_rng(0)
    return [(spread * rng.standard_normal((rows, width))).astype(np.float32) for width in WIDTHS[:count]]


def attention_inputs(rows, spread=1.0):
    torch.manual_seed(0)
    hidden, u, w = torch.randn(2, rows, K), spread * torch.randn(2, rows), spread * torch.randn(2, rows)
    return [part.double().requires_grad_() for part in (hidden, u, w)]


def test_the_loss_terms_of_a_hand_worked_batch():
    shares = torch.tensor([[[0.8, 0.2], [0.4, 0.6]], [[0.5, 0.5], [0.1, 0.9]]])
    log = math.log
    diversity = sum(q * log(q) for q in (0.6, 0.4, 0.3, 0.7))
    second_on_first = -(0.5 * log(0.8) + 0.5 * log(0.2) + 0.1 * log(0.4) + 0.9 * log(0.6)) / 2
    first_on_second = -(log(0.5) + 0.4 * log(0.1) + 0.6 * log(0.9)) / 2

    paper = [-log(0.8 * 0.6 * 0.5 * 0.9) / 4, diversity, second_on_first + first_on_second]
    released = [-(0.8 + 0.6 + 0.5 + 0.9) / 2, diversity, second_on_first]

    assert loss_terms(shares.log(), released=False).tolist() == pytest.approx(paper)
    assert loss_terms(shares.log(), released=True).tolist() == pytest.approx(released)


@pytest.mark.parametrize(("rows", "spread"), [(1, 1), (50, 1), (50, 1000)])
def test_sorted_attention_has_the_dense_forms_values_and_gradients(rows, spread):
    inputs = attention_inputs(rows, spread)
    direction = torch.randn_like(inputs[0])

    def outcome(attention):
        mixed = attention(*inputs)
        return mixed, *torch.autograd.grad(mixed, inputs, direction)

    torch.testing.assert_close(outcome(sorted_attention), outcome(dense_attention), rtol=0, atol=1e-10)


def test_the_noise_of_large_batches_has_dropouts_mean_and_variance():
    hidden, u, w = (part.detach()[:1] for part in attention_inputs(LARGE))
    weights = (u[:, :, None] + w[:, None, :]).relu().softmax(dim=2)
    deviation = (0.2 / 0.8 * weights**2 @ hidden**2).sqrt()

    def standardised(rows):
        return (rows - weights @ hidden) / deviation

    noisy = standardised(attend(*(part.expand(40, *part.shape[1:]).clone() for part in (hidden, u, w)), 0.2))
    dropped = standardised(torch.dropout(weights.expand(40, -1, -1), 0.2, True) @ hidden)

    for sample in (noisy, dropped):
        assert (sample.mean(), sample.var()) == pytest.approx((0, 1), abs=0.04)


def plain_copy(network, **settings):
    plain = PlainMsrl([head.direction.shape[1] for head in network.heads], K, dropout=0.0, **settings)
    with torch.no_grad():
        for branch, head, vector in zip(plain.branches, network.heads, network.vectors):
            branch.linear.parametrizations.weight.original0.copy_(head.length[:, None])
            branch.linear.parametrizations.weight.original1.copy_(head.direction)
            branch.linear.bias.copy_(head.bias)
            branch.vector.copy_(vector.reshape(-1, 1))
    return plain


@pytest.mark.parametrize("path", ["compiled_step", "autograd_step"])
@pytest.mark.parametrize("rows", [SMALL, LARGE])
@pytest.mark.parametrize(("loss", "count"), [("paper", 1), ("paper", 3), ("released", 2), ("released", 3)])
def test_training_follows_the_plain_loop(path, rows, loss, count):
    torch.manual_seed(0)
    settings = {"lr": 0.003, "alpha": 2.0, "beta": 0.7}
    network, context = Network(WIDTHS[:count], K), Context()
    plain = plain_copy(network, released=loss == "released", **settings)
    step = getattr(Msrl(loss=loss, dropout=0, **settings), path)(network, context)
    data = DeviceViews(Task.of(views(rows, count), K).views, context)

    for _ in range(8):
        terms = step(data, torch.arange(rows))
        expected = plain.step(data[:]).item()
        assert float(terms[0] + 2 * terms[1] + 0.7 * terms[2]) == pytest.approx(expected, abs=2e-4)

    expected = torch.stack([branch(view) for branch, view in zip(plain.branches, data[:])])
    torch.testing.assert_close(network(data[:]), expected, rtol=0, atol=2e-3)


@pytest.mark.parametrize("spread", [0.5, 10])
@pytest.mark.parametrize("rows", [1, SMALL, LARGE])
@pytest.mark.parametrize("loss", ["paper", "released"])
def test_the_compiled_gradients_are_autograds_under_the_same_dropout(rows, loss, spread, monkeypatch):
    torch.manual_seed(0)
    network, batch = Network(WIDTHS, K), views(rows, spread=spread)
    step = Msrl(loss=loss, dropout=0.25, alpha=2, beta=0.7).compiled_step(network, Context())
    draws = np.random.default_rng(0).integers(2**16, size=(3, rows, K if rows == LARGE else rows))
    queue = iter(draws.astype(np.uint16))
    monkeypatch.setattr(step, "draws", lambda rows, columns: next(queue))
    values = step.differentiate(batch)

    def attend_with_the_draws(hidden, u, w, dropout):
        uniform = torch.tensor(draws).double() / (2**16 - 1)
        if rows == LARGE:
            return sorted_attention(hidden, u, w, (2 * uniform - 1) * noise_reach(0.25))
        return dense_attention(hidden, u, w, (uniform > 0.25) / 0.75)

    monkeypatch.setattr("methods.msrl.attend", attend_with_the_draws)
    terms = loss_terms(network.double()([torch.tensor(view).double() for view in batch]), loss == "released")
    (terms[0] + 2 * terms[1] + 0.7 * terms[2]).backward()

    assert values == pytest.approx(terms.tolist(), rel=1e-4, abs=1e-5)
    for branch, head, d_vector in zip(step.branches, network.heads, network.vectors.grad):
        expected = [head.direction.grad, d_vector, head.bias.grad, head.length.grad]
        for ours, theirs in zip(branch.gradients, expected):
            np.testing.assert_allclose(ours, theirs.flatten(), atol=3e-4 * (1 + theirs.abs().max().item()))


@pytest.mark.parametrize("rows", [SMALL, LARGE])
def test_scores_far_beyond_the_range_of_exp_give_finite_gradients(rows):
    step = Msrl().compiled_step(Network(WIDTHS, K), Context())

    values = step.differentiate(views(rows, spread=1e4))

    assert np.isfinite(values).all()
    assert all(np.isfinite(part).all() for branch in step.branches for part in branch.gradients)


@pytest.mark.parametrize("native", [False, True])
def test_bfloat16_gradients_are_close_to_float32s_and_not_equal(native, monkeypatch):
    monkeypatch.setattr("methods.parts.products.multiplies_bfloat16", lambda device: native)
    torch.manual_seed(0)
    network = Network(WIDTHS, K)
    exact, rounded = (
        Msrl(loss="released").compiled_step(network, Context(precision=precision))
        for precision in ("float32", "bfloat16")
    )
    for step in (exact, rounded):
        step.differentiate(views(LARGE, spread=1))

    for ours, theirs in zip(rounded.branches, exact.branches):
        error = np.linalg.norm(ours.d_direction - theirs.d_direction) / np.linalg.norm(theirs.d_direction)
        assert 1e-4 < error < 0.05


@pytest.mark.parametrize("batch_size", [SMALL, LARGE])
def test_rows_read_a_batch_at_a_time_give_the_same_fit_as_rows_held(batch_size, monkeypatch):
    method, task = Msrl(epochs=2, batch_size=batch_size), Task.of(views(2 * LARGE + 7), K)
    held = method.run(task, Context())

    monkeypatch.setattr("methods.parts.training.RESIDENT_BYTES", 0)

    np.testing.assert_allclose(method.run(task, Context()).embedding, held.embedding, atol=1e-5)


@pytest.mark.parametrize("path", ["compiled_step", "autograd_step"])
def test_a_boost_decides_the_pseudo_labels_that_are_counted_and_learned(path):
    torch.manual_seed(0)
    network, data = Network(WIDTHS, K), DeviceViews(Task.of(views(SMALL, spread=1), K).views, Context())
    step = getattr(Msrl(dropout=0), path)(network, Context())
    network.balance.boost[3] = 1e6
    expected = -network(data[:])[:, :, 3].mean().item()

    assert float(step(data, torch.arange(SMALL))[0]) == pytest.approx(expected, rel=1e-4)
    assert network.balance.counts.tolist() == [0, 0, 0, SMALL, 0]


def test_the_boost_rises_for_a_cluster_below_its_share_and_never_falls_below_one():
    balance = Network(WIDTHS, 4).balance
    balance.boost[0] = 2
    balance.count(torch.tensor([0, 0, 0, 0, 1, 1, 1, 2]))
    balance.update()

    assert balance.boost.tolist() == pytest.approx([2 * math.exp(-0.05), 1, math.exp(0.025), math.exp(0.05)])


@pytest.mark.parametrize("method", [Msrl, MsrlAvg])
def test_rows_with_a_large_common_part_use_all_clusters_only_when_rebalanced(method):
    rng, classes = np.random.default_rng(0), np.arange(400) % 8
    rows = 3 * rng.normal(size=64) + rng.normal(size=(8, 64))[classes] + 0.3 * rng.normal(size=(400, 64))
    plain, mended = (
        method(epochs=100, centre="never", rebalance=on).run(Task.of([rows], 8), Context())
        for on in (False, True)
    )

    assert len(set(plain.labels)) < 7 and not plain.details["rebalanced"]
    assert len(set(mended.labels)) == 8 and mended.details["rebalanced"]
    assert adjusted_rand_score(classes, mended.labels) > 0.8


def test_a_fit_that_uses_its_clusters_is_the_authors_fit():
    classes = np.arange(200) % 3
    task = Task.of([view + 20 * np.eye(3, view.shape[1])[classes] for view in views(200, spread=1)], 3)
    plain, checked = (Msrl(epochs=70, rebalance=on).run(task, Context()) for on in (False, True))

    np.testing.assert_array_equal(checked.embedding, plain.embedding)


def test_a_fit_that_blows_up_says_so():
    with pytest.raises(Diverged), np.errstate(all="ignore"):
        Msrl(epochs=5, lr=1e37).run(Task.of(views(SMALL), K), Context())


@pytest.mark.parametrize(
    ("n_samples", "n_clusters", "expected"),
    [(60, 3, 100), (3680, 37, 100), (2040, 102, 300), (50_000, 10, 1000), (1_281_167, 1000, 5000)],
)
def test_the_batch_size_follows_its_stated_rule(n_samples, n_clusters, expected):
    assert default_batch_size(n_samples, n_clusters) == expected


def test_centring_saves_msrl_avg_from_putting_clip_features_in_one_cluster(real_data):
    folder = real_data / "features"
    arrays = [np.load(folder / name / "pets_train_feats.npy") for name in ("clipvitB16", "clipvitB32")]
    truth, task = np.load(folder / "pets_train_labels.npy"), Task.of(arrays, 37)
    order = np.random.default_rng(0).permutation(len(truth))

    raw, centred = (
        MsrlAvg(epochs=15, centre=centre, rebalance=False).run(task.take(order), Context()).labels
        for centre in ("never", "always")
    )

    assert len(set(raw)) == 1
    assert adjusted_rand_score(truth[order], centred) > 0.3


def test_the_papers_presets_are_valid_settings():
    presets = tomllib.loads((PRESETS / "paper.toml").read_text())

    for method in (Msrl, MsrlAvg):
        tuned = {name: method(**settings) for name, settings in presets[method.info.name].items()}
        for name in ("cifar10", "cifar100", "gtsrb"):
            assert tuned.pop(f"{name}_sample") == tuned[name]
        assert len(tuned) == 8 and tuned["cifar10"].batch_size == 10_000
