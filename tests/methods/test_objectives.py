"""Each step of a fit minimises the objective of the method's source, written here a term at a time.

Only a network's layers are borrowed from the method. MSRL, TURTLE, RMSL and SUMVC on images are held to
plain loops in their own test files, and LaFTer in test_class_names.
"""

import math
from functools import partial
from itertools import combinations, permutations

import entmax
import numpy as np
import pytest
import torch
from sklearn.cluster import KMeans
from sklearn.preprocessing import minmax_scale
from torch.distributions import Bernoulli, Categorical, Normal, kl_divergence

from methods import mcmc, scm
from methods.base import Task
from methods.beta_vae import BetaVAE
from methods.cmvc import Cmvc
from methods.demvc import DEMVC
from methods.gcfagg import GcfAgg
from methods.mflvc import Mflvc
from methods.multi_vae import MultiVAE
from methods.sagl import Sagl
from methods.scmvc_contrastive import ContrastiveScmvc
from methods.sparsemvc import SparseMvc
from methods.sumvc import SCMVC, SUMVC
from methods.vade import VaDE
from tests.methods.steps import assert_steps_follow, steps_of

N, K, VIEWS = 8, 3, range(3)
SMALL = {"hidden": (16,), "code": 4, "pretrain_epochs": 1, "epochs": 2, "lr": 0.02, "temperature": 0.7}


def task(images=False):
    """Three views. The second has many zeros or, with `images`, is a picture."""
    rng = np.random.default_rng(0)
    second = rng.random((N, 1, 2, 3)) if images else rng.random((N, 6)) * (rng.random((N, 6)) < 0.5)
    return Task.of([rng.normal(size=(N, 5)), second, rng.normal(size=(N, 4))], K)


def unit(rows):
    return rows / rows.norm(dim=-1, keepdim=True).clamp(min=1e-12)


def dropout(values, share):
    return values * torch.dropout(torch.ones(values.shape), share, True)


def encoded(step):
    return [encode(rows) for encode, rows in zip(step.network.autoencoders.encoders, step.batch)]


def reconstruction(step):
    decoded = [decode(code) for decode, code in zip(step.network.autoencoders.decoders, encoded(step))]
    return sum(((output - rows) ** 2).mean() for output, rows in zip(decoded, step.batch))


def surprise(anchor, positive, candidates, temperature):
    """-log of exp(anchor . positive / t) over the sum of that for the candidates."""
    total = sum((anchor @ other / temperature).exp() for other in candidates)
    return -((anchor @ positive / temperature).exp() / total).log()


def without(rows, position):
    return [row for other, row in enumerate(rows) if other != position]


def nt_xent(first, second, temperature):
    pool, partners = [*unit(first), *unit(second)], [*unit(second), *unit(first)]
    terms = [surprise(pool[i], partners[i], without(pool, i), temperature) for i in range(len(pool))]
    return sum(terms) / len(terms)


def one_sided(anchors, others, temperature):
    return sum(surprise(anchors[i], others[i], without(others, i), temperature) for i in range(N)) / N


def negative_entropy_of_sizes(shares):
    return sum(size * size.log() for size in shares.mean(dim=0))


def between_clusters(first, second):
    balance = sum(math.log(K) + negative_entropy_of_sizes(shares) for shares in (first, second))
    return nt_xent(first.T, second.T, 1) + balance


def test_mflvc():
    steps = steps_of(Mflvc(**SMALL, tune_steps=2, restarts=2), task())

    def heads(step):
        features = [unit(step.network.feature_head(code)) for code in encoded(step)]
        return features, [step.network.cluster_head(code).softmax(dim=1) for code in encoded(step)]

    def contrast(step):
        (h, q), pairs = heads(step), combinations(VIEWS, 2)
        return reconstruction(step) + sum(
            nt_xent(h[v], h[w], 0.7) + between_clusters(q[v], q[w]) for v, w in pairs
        )

    features = [minmax_scale(view.detach().float()) for view in heads(steps[-2])[0]]
    partitions = [KMeans(K, n_init=2, random_state=0).fit_predict(view) for view in features]

    def tune(step):
        total = 0
        for partition, q in zip(partitions, heads(step)[1]):
            namings = [torch.tensor(names)[partition] for names in permutations(range(K))]
            agreements = [(naming == q.argmax(dim=1)).sum() for naming in namings]
            # Several namings may agree on as many rows, so each view's choice is left open.
            best = [naming for naming, count in zip(namings, agreements) if count == max(agreements)]
            losses = torch.stack([-q.softmax(dim=1)[range(N), naming].log().mean() for naming in best])
            total = (total + losses[:, None]).flatten()
        return total[(total - step.loss).abs().argmin()]

    assert_steps_follow(steps, pretrain=reconstruction, contrast=contrast, tune=tune)


def test_scmvc_contrastive():
    def contrast(step):
        fused = unit(step.network.fusion(torch.cat(encoded(step), dim=1)))
        views = [unit(step.network.head(code)) for code in encoded(step)]
        mmds = [(r @ r.T).mean() + (fused @ fused.T).mean() - 2 * (r @ fused.T).mean() for r in views]
        weights = [math.exp(-mmd.item()) for mmd in mmds]
        weighted = sum(weight * one_sided(fused, view, 0.7) for weight, view in zip(weights, views))
        return reconstruction(step) + weighted / sum(weights)

    assert_steps_follow(
        steps_of(ContrastiveScmvc(**SMALL), task()), pretrain=reconstruction, contrast=contrast
    )


def test_gcfagg():
    def contrast(step):
        layer, codes = step.network.aggregation, encoded(step)
        z = torch.cat(codes, dim=1)
        q, k, v = layer.queries_keys_values(layer.first_norm(z)).split(12, dim=1)
        s = dropout((q @ k.T / math.sqrt(12)).softmax(dim=1), 0.1)
        z = layer.first_norm(z + dropout(layer.output(s @ v), 0.1))
        first, *_, last = layer.feed_forward
        z = layer.second_norm(z + dropout(last(dropout(first(z).relu(), 0.1)), 0.1))
        consensus, total = unit(step.network.consensus_head(z)), reconstruction(step)
        for code in codes:
            lists = unit(step.network.view_head(code)), consensus
            for own, other in permutations(lists):
                for i in range(N):
                    negatives = [(1 - s[i, j]) * rows[j] for rows in lists for j in without(range(N), i)]
                    total = total + surprise(own[i], other[i], [other[i], *negatives], 0.7) / (2 * N)
        return total

    assert_steps_follow(
        steps_of(GcfAgg(**SMALL, restarts=1), task()), pretrain=reconstruction, contrast=contrast
    )


def test_cmvc():
    def contrast(step):
        network, joined = step.network, torch.cat(encoded(step), dim=1)
        memories = [
            memory(keys(joined).softmax(dim=1)) for keys, _, memory, _ in network.aggregation.branches
        ]
        fused = torch.cat([joined + dropout(memory, 0.1) for memory in memories], dim=1)
        features, clusters = (
            network.fused_feature_head(fused),
            network.fused_cluster_head(fused).softmax(dim=1),
        )
        return sum(
            nt_xent(network.feature_head(code), features, 0.7)
            + between_clusters(network.cluster_head(code).softmax(dim=1), clusters)
            for code in encoded(step)
        )

    assert_steps_follow(steps_of(Cmvc(**SMALL), task()), pretrain=reconstruction, contrast=contrast)


@pytest.mark.parametrize(("beta", "weight"), [(0, 1e-4), (0.6, 0.3)], ids=["as published", "all terms large"])
def test_mcmc(beta, weight, monkeypatch):
    if beta:
        monkeypatch.setattr(mcmc, "PROTOTYPE_WEIGHT", weight)
        monkeypatch.setattr(mcmc, "SELF_TRAINING_WEIGHT", weight)

    def neighbours(own, other):
        total = 0
        for i, anchor in enumerate(own):
            nearest = max(without(other, i), key=anchor.dot)
            total += sum(
                surprise(anchor, row, [*without(own, i), *other], 0.7) for row in (other[i], nearest)
            )
        return total / (4 * N)

    def contrast(step):
        h = [unit(step.network.feature_head(code)) for code in encoded(step)]
        q = [step.network.cluster_head(features).softmax(dim=1) for features in h]
        c = [[unit(h[v][q[v].argmax(dim=1) == k].sum(dim=0)) for k in range(K)] for v in VIEWS]
        total = reconstruction(step)
        for v, w in combinations(VIEWS, 2):
            twins = [surprise(c[v][k], c[w][k], [c[w][k], *without(c[v], k)], 1) for k in range(K)]
            total += neighbours(h[v], h[w]) + neighbours(h[w], h[v]) + weight * sum(twins) / K
            total += beta * between_clusters(q[v], q[w])
        for v in VIEWS:
            kernel = torch.stack([1 / (1 + ((h[v] - centre.detach()) ** 2).sum(dim=1)) for centre in c[v]], 1)
            total += weight * kl_divergence(Categorical(kernel), Categorical(q[v])).mean()
        return total

    assert_steps_follow(
        steps_of(mcmc.Mcmc(**SMALL, beta=beta), task()), pretrain=reconstruction, contrast=contrast
    )


@pytest.mark.parametrize("attention", ["redrawn", "learned"])
def test_sparsemvc(attention):
    def pretrain(step):
        autoencoders, total = step.network.autoencoders, 0
        zeros = [(rows == 0).double().mean() for rows in step.data]
        inputs, zeros = [*step.batch, torch.cat(step.batch, dim=1)], [*zeros, sum(zeros) / 3]
        for encoder, decoder, rows, share in zip(autoencoders.encoders, autoencoders.decoders, inputs, zeros):
            activities = [encoder[:end](rows).mean(dim=0).clamp(1e-6, 1 - 1e-6) for end in (2, 5)]
            penalties = [kl_divergence(Bernoulli(0.05), Bernoulli(each)).mean() for each in activities]
            total += ((decoder(encoder(rows)) - rows) ** 2).mean() + (share - 0.01) / 0.99 * sum(
                penalties
            ) / 2
        return total

    def contrast(step):
        network, codes, (queries, keys) = step.network, encoded(step), step.network.attention.maps
        joint = network.autoencoders.encoders[3](torch.cat(step.batch, dim=1))
        matches = [
            ((joint @ queries.T) * (code @ keys.T) / 4**0.5).sum(1, keepdim=True).exp() for code in codes
        ]
        fused = unit(network.fusion(sum(match * code for match, code in zip(matches, codes)) / sum(matches)))
        return pretrain(step) + sum(one_sided(fused, unit(network.head(code)), 0.7) for code in codes) / 3

    method = SparseMvc(**SMALL | {"hidden": (16, 8)}, dropout=0, attention=attention, restarts=1)
    assert_steps_follow(steps_of(method, task()), pretrain=pretrain, contrast=contrast)


@pytest.mark.parametrize("reconstruct", [False, True])
def test_scm(reconstruct):
    def train(step):
        (encode,), (decode,) = step.network.autoencoder.encoders, step.network.autoencoder.decoders
        # test_scm checks the two kinds of damage; here they only have to be drawn alike.
        batch = [rows.float() for rows in step.batch]
        masked, noisy = scm.masked(batch, 0.5).double(), scm.noisy(batch, 0.6, 0.3).double()
        first, second = (step.network.head(encode(rows)) for rows in (masked, noisy))
        clean = torch.cat(step.batch, dim=1)
        errors = sum(((decode(encode(rows)) - clean) ** 2).mean() for rows in (clean, masked, noisy))
        return nt_xent(first, second, 0.7) + nt_xent(second, first, 0.7) + reconstruct * errors

    damage = {"masked_share": 0.5, "noisy_share": 0.6, "noise": 0.3}
    method = scm.Scm(hidden=(16,), code=4, steps=2, temperature=0.7, reconstruct=reconstruct, **damage)
    assert_steps_follow(steps_of(method, task()), train=train)


def test_sagl():
    def probabilities(branch, rows):
        z = rows @ (branch.head.length[:, None] * unit(branch.head.direction)).T + branch.head.bias
        scores = (1 - branch.gate(rows).sigmoid()) * (z @ branch.queries @ (z @ branch.keys).T) / K**0.5
        shares = (z + dropout(entmax.entmax15(scores, dim=1), 0.2) @ z + branch.bias).softmax(dim=1)
        return shares.clamp(min=1e-8)

    def train(step):
        s = [probabilities(*pair) for pair in zip(step.network.branches, step.batch)]
        total = -sum(shares[range(N), sum(s).argmax(dim=1)].mean() for shares in s)
        for v, w in combinations(VIEWS, 2):
            total += 2 * (negative_entropy_of_sizes(s[v]) + negative_entropy_of_sizes(s[w]))
            total -= 0.7 * (s[w] * s[v].log()).sum() / N
        return total

    assert_steps_follow(
        steps_of(Sagl(epochs=2, lr=0.02, alpha=2, beta=0.7, dropout=0.2), task()), train=train
    )


def posterior(outputs):
    mean, log_variance = outputs.chunk(2, dim=-1)
    return Normal(mean, (log_variance / 2).exp())


def drawn(normal):
    return normal.mean + normal.stddev * torch.randn(normal.mean.shape)


def errors(outputs, batch):
    """A row's error in each view: squared for features, and cross-entropy for the picture."""
    squared = [((output - rows) ** 2).sum() / N for output, rows in zip(outputs, batch)]
    lit = outputs[1].sigmoid()
    return squared[0], -(batch[1] * lit.log() + (1 - batch[1]) * (1 - lit).log()).sum() / N, squared[2]


def test_beta_vae():
    def train(step):
        code = posterior(step.network.encoder(torch.cat(step.batch, dim=1)))
        outputs = step.network.decoder(drawn(code)).split([5, 6, 4], dim=1)
        return sum(errors(outputs, step.batch)) + 3 * kl_divergence(code, Normal(0, 1)).sum() / N

    method = BetaVAE(beta=3, epochs=2, lr=0.02, latent=2, hidden=(8,))
    assert_steps_follow(steps_of(method, task(images=True)), train=train)


def test_vade(monkeypatch):
    # Wide components overlap, so that the memberships' entropy counts.
    monkeypatch.setattr("methods.vade.LEAST_VARIANCE", 1.0)

    def code_of(step):
        return posterior(step.network.clusterer.encoder(torch.cat(step.batch, dim=1)))

    def error(step, z):
        first, picture, last = errors(step.network.decoder(z).split([5, 6, 4], dim=1), step.batch)
        return 3 * first + picture + 3 * last

    def train(step):
        code, prior = code_of(step), step.network.clusterer.prior
        z, weights = drawn(code), Categorical(logits=prior.logits)
        components = [Normal(mean, (log / 2).exp()) for mean, log in zip(prior.means, prior.log_variances)]
        g = Categorical(
            logits=weights.logits + torch.stack([c.log_prob(z).sum(dim=1) for c in components], 1)
        )
        by_component = sum(g.probs[:, k] * kl_divergence(code, components[k]).sum(dim=1) for k in range(K))
        return error(step, z) + (by_component + kl_divergence(g, weights)).mean()

    method = VaDE(pretrain_epochs=1, epochs=3, mixture_lr=1, feature_weight=3, latent=2, hidden=(8,))
    steps = steps_of(method, task(images=True))
    assert_steps_follow(steps, pretrain=lambda step: error(step, code_of(step).mean), train=train)


def test_multi_vae():
    def train(step):
        encoder, sizes = step.network.encoder, (5, 6, 4)
        hidden = [trunk(rows) for trunk, rows in zip(encoder.trunks.networks, step.batch)]
        private = posterior(torch.stack([head(h) for head, h in zip(encoder.private, hidden)]))
        common = Categorical(logits=encoder.common(torch.cat(hidden, dim=1)))
        c = ((common.logits - torch.empty(N, K).exponential_().log()) / 0.67).softmax(dim=1)
        outputs = [
            decode(torch.cat([z, c], 1)) for decode, z in zip(step.network.decoder.networks, drawn(private))
        ]
        kl_z = kl_divergence(private, Normal(0, 1)).sum(dim=(1, 2)) / N
        kl_c = kl_divergence(common, Categorical(torch.ones(K))).mean()
        # Over the three steps, each capacity is first growing and then full.
        gaps = (kl_z - min(0.5 * step.number, 0.8)).abs() + (kl_c - min(0.5 * step.number, math.log(K))).abs()
        return sum(
            (error + 2 * gap) / size for error, gap, size in zip(errors(outputs, step.batch), gaps, sizes)
        )

    method = MultiVAE(beta=2, capacity=0.8, growth=0.5, epochs=3, lr=0.02, latent=2, width=8, channels=2)
    assert_steps_follow(steps_of(method, task(images=True)), train=train)


def test_demvc():
    method = DEMVC(
        gamma=0.7, pretrain_epochs=1, steps=4, turn_steps=2, lr=0.02, latent=2, hidden=(8,), restarts=1
    )
    steps = steps_of(method, task())

    def assignments(step, view, rows):
        code, centres = step.network.clusterer.encoders[view](rows), step.network.clusterer.centres[view]
        return Categorical(
            torch.stack([1 / (1 + ((code - centre) ** 2).sum(dim=1)) for centre in centres], 1)
        )

    def pretrain(step):
        layers = zip(step.network.clusterer.encoders, step.network.decoders, step.batch)
        return sum(((decode(encode(rows)) - rows) ** 2).mean() for encode, decode, rows in layers)

    def collaborate(step):
        guide = (step.number - 2) // 2
        q = assignments(steps[1 + 2 * guide], guide, step.data[guide]).probs.detach()
        target = Categorical((q**2 / q.sum(dim=0))[step.rows])
        divergences = [kl_divergence(target, assignments(step, v, step.batch[v])).mean() for v in VIEWS]
        return pretrain(step) + 0.7 * sum(divergences)

    assert_steps_follow(steps, pretrain=pretrain, collaborate=collaborate)


def test_scmvc_and_sumvc_on_features():
    def bound(step, beta):
        network = step.network
        outputs = torch.stack([encode(x) for encode, x in zip(network.encoder.views.networks, step.batch)])
        codes = Normal(outputs[:, :, :2], (outputs[:, :, 2:].relu() / 2).exp())
        z, total = drawn(codes), 0
        joined = Normal(torch.cat([*codes.mean], dim=1), torch.cat([*codes.stddev], dim=1))
        for v, logits in enumerate(network.classifiers(torch.cat([*z], dim=1)).chunk(3, dim=1)):
            y = Categorical(logits=logits)
            by_class = [kl_divergence(joined, Normal(mean, 1)).sum(dim=1) for mean in network.class_means[v]]
            kl = (y.probs * torch.stack(by_class, 1)).sum(dim=1) + kl_divergence(
                y, Categorical(torch.ones(K))
            )
            error = ((network.decoder.networks[v](z[v]) - step.batch[v]) ** 2).mean()
            total += 0.8 * 0.3 * error + 0.4 * kl.mean() / (K * 2)
        views = [Normal(mean, deviation) for mean, deviation in zip(codes.mean, codes.stddev)]
        return total + beta * sum(kl_divergence(p, q).mean() for p, q in permutations(views, 2))

    settings = {
        "reconstruction": 0.8,
        "feature_weight": 0.3,
        "gamma": 0.4,
        "latent": 2,
        "hidden": (8,),
        "epochs": 2,
    }
    first, second = partial(bound, beta=0), partial(bound, beta=0.7)

    assert_steps_follow(steps_of(SCMVC(**settings), task()), consistency=first)
    both = steps_of(SUMVC(**settings, beta=0.7, pretrain_epochs=1), task())
    assert_steps_follow(both, consistency=first, sufficiency=second)
