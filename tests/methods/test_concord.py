import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs, make_circles
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import adjusted_rand_score, mutual_info_score, roc_auc_score
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import normalize

import bench
from methods.base import Context, Task
from methods.concord import Concord, kernel_ridge
from methods.concord.diffusion import neighbour_graph, slow_modes
from methods.concord.directions import Directions
from methods.concord.discriminant import Discriminant
from methods.concord.endorsement import autocorrelation
from methods.concord.judge import Candidate, Judge
from methods.concord.partitions import contingency, k_means, merged
from methods.concord.screening import alignments
from methods.concord.self_training import equalise, move_smallest_cluster, soften
from methods.concord.vote import COEFFICIENTS, Ballot, consensus
from methods.estimator import ConcordClustering
from methods.kmeans import ConcatKMeans
from methods.view import View

K = 4


def blobs(sizes=(40,) * K, spread=6.0):
    """Three views of overlapping classes: a change in the fit shows in the labels."""
    points, classes = make_blobs(list(sizes), n_features=24, cluster_std=spread, random_state=0)
    return np.hsplit(points.astype(np.float32), 3), classes


def documents(width, seed=0):
    rng = np.random.default_rng(seed)
    classes = np.arange(120) % K
    topics = rng.dirichlet(np.full(width, 0.05), K)
    return np.array([rng.multinomial(25, topics[topic]) for topic in classes], np.float32), classes


def fit(views, k=K, context=None, **settings):
    return Concord(**settings).run(Task.of(views, k), context or Context())


@pytest.fixture(scope="module")
def usual():
    return fit(blobs(spread=9)[0])


NOISE = {
    "narrow": lambda rng: rng.normal(size=(160, 2)),
    "wide": lambda rng: rng.random((160, 400)),
    "heavy tails": lambda rng: rng.standard_t(3, (160, 50)),
    "words": lambda rng: sparse.csr_array(rng.random((160, 1500)) < 0.02),
    "constant": lambda rng: np.ones((160, 5)),
}


@pytest.mark.parametrize("kind", NOISE)
def test_a_view_of_noise_changes_no_label_and_is_reported(usual, kind):
    context = Context()
    result = fit([NOISE[kind](np.random.default_rng(1)), *blobs(spread=9)[0]], context=context)

    np.testing.assert_array_equal(result.labels, usual.labels)
    assert result.details["view_reliance"]["view1"] == 0
    assert context.warnings == ["view 'view1' cannot be told from noise, and was left out"]


def test_noise_is_found_beside_a_single_real_view():
    real = np.hstack(blobs()[0])
    result = fit([NOISE["wide"](np.random.default_rng(1)), real])

    assert result.details["view_reliance"] == {"view1": 0, "view2": 1}


def test_a_copy_in_other_units_and_column_order_changes_no_label_and_shares_the_reliance(usual):
    views = blobs(spread=9)[0]
    result = fit([*views, 7 * views[0][:, ::-1] + 3])
    reliance = result.details["view_reliance"]

    np.testing.assert_array_equal(result.labels, usual.labels)
    assert reliance["view1"] == reliance["view4"]
    assert 2 * reliance["view1"] == pytest.approx(usual.details["view_reliance"]["view1"], abs=2e-4)


@pytest.mark.parametrize("shape", ["two peaks", "grid", "rings"])
def test_a_view_with_uncorrelated_columns_stays_if_it_has_a_shape(shape):
    rng = np.random.default_rng(0)
    others = np.hstack(blobs((150,) * K)[0])
    view = {
        "two peaks": rng.normal(size=(600, 5)) + np.outer(rng.random(600) < 0.4, [8, 0, 0, 0, 0]),
        "grid": 8 * rng.integers(2, size=(600, 2)) + rng.normal(size=(600, 2)),
        "rings": make_circles(600, noise=0.02, factor=0.5, random_state=0)[0],
    }[shape]
    context = Context()
    fit([view / view.std(axis=0), others], context=context)

    assert not context.warnings


def test_two_sensors_of_one_thing_are_no_copies():
    rng, context = np.random.default_rng(0), Context()
    signal = blobs(spread=1)[0][0][:, :3]
    fit([signal + rng.normal(0, 0.05, signal.shape) for _ in range(2)], context=context)

    assert not context.warnings


@pytest.mark.parametrize("max_rows", [8000, 150])
def test_where_views_group_the_rows_differently_an_alternative_is_the_other_grouping(max_rows):
    rng = np.random.default_rng(0)
    groupings = rng.integers(3, size=(2, 300))
    views = [9 * np.eye(3, 6)[classes] + rng.normal(size=(300, 6)) for classes in groupings]
    result = fit(views, 3, Context(alternatives=2), max_rows=max_rows)
    shown = [result.labels, *result.alternatives]

    assert all(max(adjusted_rand_score(classes, one) for one in shown) > 0.95 for classes in groupings)
    np.testing.assert_array_equal(result.labels, fit(views, 3, max_rows=max_rows).labels)


def test_an_alternative_is_new_and_has_the_support_of_a_view():
    labels = np.repeat([0, 1], 10)
    partitions = {"same": 1 - labels, "baseless": np.arange(20) % 2, "other": np.arange(20) // 5 % 2}
    told = {"same": [0.6, 0.1], "baseless": [0.1, 0.1], "other": [0.0, 0.6]}
    candidates = [Candidate(name, partitions[name], np.array(told[name]), 0.7) for name in told]
    found = Ballot(candidates, np.empty(0), 1, 2).alternatives(np.array([5, 4, 1]), candidates[0], labels, 2)

    np.testing.assert_array_equal(found, [partitions["other"]])


def test_confidence_is_lower_where_the_cluster_is_wrong():
    views, classes = blobs((100,) * K, spread=11)
    result = fit(views)
    right = contingency(result.labels, classes, K).argmax(axis=1)[result.labels] == classes

    assert (~right).sum() > 10 and roc_auc_score(right, result.confidence) > 0.8


@pytest.mark.parametrize(
    ("term", "edges", "information", "entropy"),
    [
        ("information", [(0, 3, 1)], 0.2, 0.7),
        ("entropy", [(0, 3, 1)], 0.5, 0.4),
        # The first keeps 30% and the second 10%.
        ("neighbours kept", [(0, 1, 3), (0, 2, 1), (0, 3, 6)], 0.9, 0.7),
        # The first keeps 100% and the second 96%.
        ("neighbours lost", [(0, 1, 4), (0, 0, 96)], 0.7, 0.7),
        # Only the first cuts this edge of the plain graph, and only the second that of the endorsed one.
        ("joined cut", [(0, 2, 1), (1, 3, 1)], 0.5, 0.7),
        ("endorsed cut", [(0, 1, 1), (2, 3, 1)], 0.5, 0.7),
    ],
)
def test_each_term_of_the_vote_decides_a_case(term, edges, information, entropy):
    starts, ends, weights = zip(*edges)
    graph = sparse.csr_array((np.array(weights, float), (starts, ends)), shape=(4, 4))
    first = Candidate("first", np.array([0, 0, 1, 1]), np.array([0.5]), 0.7)
    second = Candidate("second", np.array([0, 1, 0, 1]), np.array([information]), entropy)
    graphs = dict.fromkeys(["views", "joined", "endorsed"], sparse.eye_array(4))
    graphs[term.removesuffix(" cut") if term.endswith(" cut") else "views"] = graph
    ballot = Ballot.of([second, first], graphs, power=1, k=2)
    without = [value * (name != term) for name, value in COEFFICIENTS.items()]

    assert ballot.weights()[1] > 0.55 and ballot.weights(without)[1] <= 0.5


@pytest.mark.parametrize(("k", "favoured"), [(2, False), (30, True)])
def test_equal_sizes_count_against_a_candidate_of_few_clusters_and_for_one_of_many(k, favoured):
    twins = [Candidate(name, np.arange(60) % k, np.array([0.5]), 0.7) for name in ("cut", "balanced 0")]
    graphs = dict.fromkeys(["views", "joined", "endorsed"], sparse.eye_array(60))
    weight = Ballot.of(twins, graphs, power=1, k=k).weights()[1]

    assert weight > 0.6 if favoured else weight < 0.4


def test_seeds_from_a_projection_find_many_separate_clusters():
    points, classes = make_blobs(1500, 100, centers=150, cluster_std=0.3, random_state=0)

    assert adjusted_rand_score(classes, k_means(points, 150, seed=0)) == 1


@pytest.mark.parametrize("factor", [1e-25, 1234.5, 1e25])
def test_a_views_scale_does_not_matter(usual, factor):
    first, *others = blobs(spread=9)[0]

    assert adjusted_rand_score(fit([factor * first, *others]).labels, usual.labels) > 0.98


def test_a_clear_view_is_relied_on_more_than_a_blurred_one():
    views, _ = blobs(spread=3)
    blurred = views[1] + np.random.default_rng(0).normal(0, 15, views[1].shape)
    reliance = fit([views[0], blurred, views[2]]).details["view_reliance"]

    assert 0 < reliance["view2"] < min(reliance["view1"], reliance["view3"]) / 2
    assert sum(reliance.values()) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("n_views", [1, 3])
def test_a_long_tail_is_not_cut_into_equal_parts(n_views):
    views, classes = blobs((300, 60, 20, 15), spread=1.5)

    assert adjusted_rand_score(classes, fit(views[:n_views]).labels) == 1


@pytest.mark.parametrize("width", [1, 2])
def test_clusters_on_one_ray_from_the_mean_are_told_apart(width):
    points, classes = make_blobs(200, centers=np.outer([0, 12, 24, 36], np.ones(width)), random_state=0)

    assert adjusted_rand_score(classes, fit([points]).labels) == 1


@pytest.mark.parametrize("width", [300, 1500])
def test_counts_give_the_same_clusters_stored_sparse_or_dense(width):
    counts, classes = documents(width)
    from_sparse = fit([sparse.csr_array(counts)])

    np.testing.assert_array_equal(from_sparse.labels, fit([counts]).labels)
    assert adjusted_rand_score(classes, from_sparse.labels) == 1


def test_an_empty_document_is_nobodys_neighbour():
    counts, _ = documents(300)
    counts[:20] = 0
    view = View.of(counts)

    assert neighbour_graph(Directions.fit(view, 16, seed=0)(view), 5)[:20].sum() == 0


def test_beyond_max_rows_the_model_stops_growing_and_every_row_is_labelled():
    views, classes = blobs((700,) * K, spread=2)
    order = np.argsort(classes)
    result = fit([view[order] for view in views], max_rows=100)

    assert len(result.model["anchors"]) == 100
    assert adjusted_rand_score(classes[order], result.labels) > 0.99


def test_rows_repeated_more_often_than_they_have_neighbours_are_clustered():
    views, classes = blobs((8,) * K, spread=1)
    labels = fit([np.repeat(view, 15, axis=0) for view in views]).labels

    assert adjusted_rand_score(np.repeat(classes, 15), labels) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("rows", "k", "found"), [(np.eye(2), 2, 2), (np.eye(5), 1, 1), (np.ones((9, 3)), 3, 1)]
)
def test_degenerate_tasks_give_the_only_sensible_answer(rows, k, found):
    assert len(set(fit([rows], k).labels)) == found


@pytest.mark.parametrize("columns", [1, 8, 24])
def test_a_row_of_9999_changes_no_other_rows_cluster(columns):
    views, classes = blobs(spread=2)
    points = np.vstack([np.hstack(views), np.where(np.arange(24) < columns, 9999, 0)])
    labels = ConcordClustering(K, random_state=0).fit(np.hsplit(points, 3)).labels_

    assert adjusted_rand_score(classes, labels[:-1]) == 1


def test_a_histograms_long_tails_are_rooted_and_a_far_cluster_is_not():
    rng = np.random.default_rng(0)
    squares = View.of(np.square(rng.normal(size=(300, 20))))
    far = View.of(rng.normal(size=(300, 20)) + np.outer(np.arange(300) < 20, [20, -20] * 10))

    np.testing.assert_allclose(Directions.fit(squares, 8, 0).floor, np.asarray(squares).min(axis=0))
    assert np.isnan(Directions.fit(far, 8, 0).floor).all()


@pytest.mark.parametrize("revision", [1, 2])
def test_rows_that_lack_views_are_clustered_and_predicted_by_their_class(revision):
    views, classes = blobs(spread=2)
    present = ~np.eye(6, 3, dtype=bool)[np.arange(160) % 6]
    views_held = Task.of([view * has[:, None] for view, has in zip(views, present.T)], K).views
    task = Task(views_held, K, present=present)
    model = Concord().run(task, Context()).model
    if revision == 1:
        new = ("present", "lengths", "floor")
        model = {name: array for name, array in fit(views).model.items() if not name.endswith(new)}

    assert adjusted_rand_score(classes, Concord().predict(model, task, Context())) == 1


def test_merging_joins_the_densest_link_for_its_volumes_and_not_the_heaviest():
    # Volumes 24, 25, 3 and 2: the links have densities 4 / 600, 1 / 75 and 1 / 6.
    links = sparse.csr_array([[20.0, 4, 0, 0], [4, 20, 1, 0], [0, 1, 1, 1], [0, 0, 1, 1]])

    assert merged(np.arange(4), links, 3).tolist() == [0, 1, 2, 2]
    # 1 / (25 * 5) is still above 4 / 600.
    assert merged(np.arange(4), links, 2).tolist() == [0, 1, 1, 1]


def test_the_vote_mends_each_partitions_own_mistake_whatever_its_numbers():
    truth = np.repeat([0, 1, 2], 6)
    partitions = [(truth + (np.arange(18) == 6 * shift) + shift) % 3 for shift in range(3)]

    assert adjusted_rand_score(truth, consensus(partitions, np.ones(3), 3)[1]) == 1
    leader, labels = consensus(partitions, np.array([0.1, 0.8, 0.1]), 3)
    assert (leader, labels.tolist()) == (1, partitions[1].tolist())


@pytest.mark.parametrize(("sizes", "winner"), [((11, 9), "balanced 0"), ((17, 3), "cut")])
def test_equal_sizes_overrule_the_vote_only_where_it_is_nearly_even(sizes, winner):
    cut = Candidate("cut", np.repeat([0, 1], sizes), np.array([0.5]), 1.0)
    even = Candidate("balanced 0", np.repeat([0, 1], 10), np.array([0.499]), 1.0)

    assert Ballot([cut, even], np.empty(0), 1, 2).outcome(np.array([0.9, 0.1]))[0].name == winner


@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_autocorrelation_is_pearsons_over_the_ends_of_the_edges(store):
    rng = np.random.default_rng(0)
    rows, edges = rng.random((30, 4)), np.triu(rng.random((30, 30)) < 0.2, 1)
    starts, ends = np.nonzero(edges | edges.T)
    expected = [np.corrcoef(column[starts], column[ends])[0, 1] for column in rows.T]

    np.testing.assert_allclose(
        autocorrelation(store(rows), sparse.csr_array(1.0 * (edges | edges.T))), expected
    )


def test_without_leverage_the_scores_are_those_of_textbook_discriminant_analysis():
    views, classes = blobs((30, 20, 10, 5))
    points = views[0].astype(np.float64) - views[0].mean(axis=0)
    means = np.array([points[classes == label].mean(axis=0) for label in range(K)])
    residuals = points - means[classes]
    scatter = residuals.T @ residuals + np.square(points).sum() / 8 * np.eye(8)
    weights = np.linalg.solve(scatter / len(points), means.T)
    discriminant = Discriminant(views[0], ridge=1)
    discriminant.leverage[:] = 0

    np.testing.assert_allclose(
        discriminant.scores(np.eye(K, dtype=np.float32)[classes]),
        points @ weights - np.diag(means @ weights) / 2,
        atol=0.02,
    )


def test_random_labels_are_not_remembered_though_columns_outnumber_rows():
    rng = np.random.default_rng(0)
    labels = rng.permutation(200) % K
    discriminant = Discriminant(rng.standard_normal((200, 300), np.float32), ridge=1)
    guesses = discriminant.scores(np.eye(K, dtype=np.float32)[labels]).argmax(axis=1)

    assert np.mean(guesses == labels) < 0.4


def test_the_judge_finds_all_the_entropy_of_separate_clusters_and_none_of_random_labels():
    views, classes = blobs((80, 40, 20, 20), spread=0.5)
    judge = Judge([view - view.mean(axis=0) for view in views], K, neighbours=5, ridge=0.1)

    np.testing.assert_allclose(judge("", classes).information, mutual_info_score(classes, classes), rtol=1e-4)
    assert judge("", np.random.default_rng(0).permutation(classes)).score(1) < 0.1
    assert judge("", classes, prior=0.5).score(1) == pytest.approx(0.5, rel=1e-4)


@pytest.mark.parametrize("scale", [0.1, 100])
def test_softening_reaches_the_asked_confidence_at_any_scale(scale):
    scores = scale * np.random.default_rng(0).standard_normal((100, 5), np.float32)

    assert soften(scores, 0.6).max(axis=1).mean() == pytest.approx(0.6, abs=0.005)


def test_equalising_matches_a_hand_calculation():
    # The odds ratio, 9 / 1, is kept: so the rows become 3 : 1 and 1 : 3.
    balanced = equalise(np.array([[0.9, 0.1], [0.5, 0.5]], np.float32))

    np.testing.assert_allclose(balanced, [[0.75, 0.25], [0.25, 0.75]], atol=1e-4)


def test_moving_a_cluster_mends_one_split_class_and_one_merged_pair():
    views, classes = blobs(spread=1)
    labels = np.where(classes == 1, 0, classes)
    labels[np.flatnonzero(classes == 2)[:15]] = 1
    moved = move_smallest_cluster(Discriminant(np.hstack(views), 1), labels, K, seed=0)

    assert adjusted_rand_score(classes, moved) == 1


def test_the_graph_joins_the_neighbours_that_a_full_sort_finds():
    points = np.random.default_rng(0).standard_normal((600, 6), np.float32)
    expected = np.zeros((600, 600))
    np.put_along_axis(expected, np.argsort(-cosine_similarity(points))[:, 1:4], 1, axis=1)

    np.testing.assert_array_equal(neighbour_graph(points, 3).toarray(), (expected + expected.T) / 2)


def test_slow_modes_match_a_dense_solver_on_a_graph_in_pieces():
    graph = neighbour_graph(np.hstack(blobs(spread=1)[0]), 5)
    degrees = graph.sum(axis=1)
    expected = np.linalg.eigvalsh(graph.toarray() / np.sqrt(np.outer(degrees, degrees)))[-8:]

    np.testing.assert_allclose(expected[-K:], 1, atol=1e-5)
    np.testing.assert_allclose(slow_modes(graph, 8, seed=0)[0], expected, atol=0.01)


def test_alignments_of_independent_views_have_the_stated_spread():
    views = np.random.default_rng(0).standard_normal((40, 50, 6), np.float32)
    deviations = alignments(list(views))[np.triu_indices(40, 1)] * np.sqrt(50 * 47 / 2)

    assert (deviations.mean(), deviations.std()) == pytest.approx((0, 1), abs=0.12)


def test_the_classifier_is_scikit_learns_kernel_ridge_regression():
    views, classes = blobs()
    points, members = normalize(views[0]), np.eye(K, dtype=np.float32)[classes]
    # Between unit vectors, exp(s x.y) = exp(s) exp(-s |x - y|^2 / 2).
    sharpness = kernel_ridge.SHARPNESS
    theirs = KernelRidge(kernel="rbf", gamma=sharpness / 2, alpha=kernel_ridge.RIDGE / np.exp(sharpness))
    shares = members[:100].mean(axis=0)
    expected = theirs.fit(points[:100], members[:100] - shares).predict(points[100:]) + shares
    ours = kernel_ridge.memberships(kernel_ridge.fit(points[:100], members[:100]), points[100:])

    np.testing.assert_allclose(ours, normalize(expected.clip(0), "l1"), atol=1e-4)


@pytest.mark.parametrize("name", ["msrc_v1", "3-sources"])
def test_on_real_data_it_beats_k_means_and_ignores_added_noise(real_data, name):
    split = bench.load(name, data_dir=real_data).train
    task = Task(split.views, len(set(split.labels)))
    labels, baseline = (method.run(task, Context()).labels for method in (Concord(), ConcatKMeans()))
    noise = np.random.default_rng(0).normal(size=(len(split), 100))

    assert adjusted_rand_score(split.labels, labels) > adjusted_rand_score(split.labels, baseline)
    np.testing.assert_array_equal(fit([*split.views, noise], task.n_clusters).labels, labels)
