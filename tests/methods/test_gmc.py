import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import brentq
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from scipy.stats import zscore
from sklearn.metrics import adjusted_rand_score

from methods.base import Context, Task, View
from methods.gmc import GMC, nearest, smoothest, view_graph

N, K, NEAR = 45, 3, 6


def blobs(seed):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=(K, d))[np.arange(N) % K] + rng.normal(size=(N, d)) for d in (5, 8, 6)]


def plain(views):
    """A row at a time, dense and in float64. Returns the components, the view weights and the rounds."""
    distances = [cdist(*[zscore(view, axis=1, ddof=1)] * 2, "sqeuclidean") for view in views]

    def similarities(distance, pull):
        graph = np.zeros((N, N))
        for i in range(N):
            *near, last = np.argsort(distance[i])[1 : NEAR + 2]
            gain = (distance[i, last] - pull[i, last]) - (distance[i, near] - pull[i, near])
            graph[i, near] = np.maximum(gain / gain.sum(), 0)
        return graph

    def spectrum(graph):
        graph = (graph + graph.T) / 2
        return np.linalg.eigh(np.diag(graph.sum(axis=0)) - graph)

    def on_simplex(point):
        shift = brentq(lambda t: np.maximum(point - t, 0).sum() - 1, point.max() - 2, point.max())
        return np.maximum(point - shift, 0)

    fused = np.mean([similarities(each, np.zeros((N, N))) for each in distances], axis=0)
    embedding, weights, cut = spectrum(fused)[1][:, :K], np.full(3, 1 / 3), 1
    for rounds in range(1, 21):
        graphs = np.array([similarities(each, 2 * w * fused) for each, w in zip(distances, weights)])
        weights = np.array([1 / (2 * np.linalg.norm(fused - graph)) for graph in graphs])
        apart, fused = cdist(embedding, embedding, "sqeuclidean"), np.zeros((N, N))
        for i in range(N):
            near = graphs[:, i].any(axis=0)
            targets = [s[i, near] - cut / (2 * 3 * w) * apart[i, near] for s, w in zip(graphs, weights)]
            fused[i, near] = on_simplex(np.mean(targets, axis=0))
        values, vectors = spectrum(fused)
        if values[:K].sum() > 1e-10:
            cut, embedding = 2 * cut, vectors[:, :K]
        elif values[: K + 1].sum() < 1e-10:
            cut /= 2
        else:
            return connected_components(fused, directed=False)[1], weights / weights.sum(), rounds


@pytest.mark.parametrize("seed", range(3))
def test_every_round_is_that_of_the_plain_equations(seed):
    views, context = [view.astype(np.float32).astype(float) for view in blobs(seed)], Context()
    components, weights, rounds = plain(views)

    result = GMC(neighbours=NEAR).run(Task.of(views, K), context)

    assert adjusted_rand_score(components, result.labels) == 1
    assert len(context.curves["train/cut"]) == rounds > 1
    np.testing.assert_allclose(result.details["view_weights"], weights, rtol=1e-6)


def test_a_view_s_first_graph_by_hand():
    # From 0 the squared distances are 1, 4 and 16, so the weights are 15 and 12 of 27.
    graph = view_graph(*nearest(View.of([[0.0], [1.0], [2.0], [4.0]]), 3, standardise_rows=True))

    np.testing.assert_allclose(graph.toarray()[0], [0, 15 / 27, 12 / 27, 0], atol=1e-6)


def test_inverse_iteration_spans_the_exact_eigenvectors_of_a_graph_in_pieces(monkeypatch):
    pieces = [view_graph(*nearest(View.of(view), 7, False)) for view in blobs(0)]
    graph = sparse.block_diag(pieces, format="csr")
    exact = smoothest(graph, 5, Context())

    monkeypatch.setattr("methods.gmc.DENSE_UP_TO", 0)
    iterated = smoothest(graph, 5, Context())

    np.testing.assert_allclose(iterated @ iterated.T, exact @ exact.T, atol=1e-5)


def test_a_graph_that_is_not_cut_in_time_still_gives_k_clusters_and_says_so():
    context = Context()

    labels = GMC(epochs=1, first_cut=1e-6).run(Task.of(blobs(0), K), context).labels

    assert set(labels) == {0, 1, 2} and "1 components, not 3" in context.warnings[0]
