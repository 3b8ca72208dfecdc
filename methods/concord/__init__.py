"""Concord: propose many clusterings, and let those vote that the single views can best reproduce."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from pydantic import Field
from scipy import sparse
from scipy.special import entr
from sklearn.preprocessing import normalize

from methods.base import Clustering, Context, Info, Method, Model, Task, Views
from methods.concord.diffusion import diffusion_map, neighbour_graph, slow_modes
from methods.concord.directions import principal_axes
from methods.concord.discriminant import Discriminant
from methods.concord.endorsement import endorsed
from methods.concord.judge import Judge, choose, entropy_power
from methods.concord.model import fit_model, memberships
from methods.concord.partitions import k_means, merged, one_hot
from methods.concord.sample import Sample
from methods.concord.self_training import move_smallest_cluster, self_train
from methods.concord.vote import Ballot
from methods.view import nonzero

ROWS_PER_CLUSTER = 15
SHARP = 0.95
"""The confidence of a short spell of self-training, which only tidies borders."""


class Concord(Method):
    """Cuts of several graphs, discriminant self-training, and a label-free vote among the results."""

    info = Info(name="concord", source="This project", revision=3, inductive=True, takes_absent_views=True)
    quick = {"starts": 2, "rounds": 6, "swaps": 1, "max_rows": 2000}
    search_space = {"neighbours": [5, 10, 20], "components": [64, 256], "ridge": [0.3, 1.0, 3.0]}

    components: int = Field(default=256, ge=1, description="Principal directions kept of each view.")
    neighbours: int = Field(default=10, ge=1, description="Nearest neighbours of a row in each graph.")
    starts: int = Field(
        default=4, ge=1, le=8, description="Diffusion starts, after 2, 4, 8, ... steps of the random walk."
    )
    rounds: int = Field(default=12, ge=1, description="Rounds of one spell of self-training.")
    swaps: int = Field(
        default=4, ge=0, description="Times that the smallest cluster is moved into the largest."
    )
    confidence: float = Field(
        default=0.87, gt=0, lt=1, description="Mean top probability; it sets self-training's temperature."
    )
    ridge: float = Field(
        default=1.0, ge=0.01, description="Added to a discriminant's covariance, in mean eigenvalues."
    )
    max_rows: int = Field(
        default=8000,
        ge=2,
        description="Rows that are clustered, or 15 a cluster if that is more; the rest are classified.",
    )

    def fit(self, task: Task, context: Context) -> Clustering:
        k = task.n_clusters
        order = context.rng.permutation(task.n_samples)
        seen, unseen = np.split(order, [max(self.max_rows, ROWS_PER_CLUSTER * k)])
        some = task.take(seen)
        sample = Sample.of(some, self.components, self.neighbours, context.seed)
        ballot = self.ballot(some, sample, context)
        weights = ballot.weights()
        leader, shares = ballot.outcome(weights)

        model = fit_model(sample, shares)
        information = dict(zip(sample.directions, leader.information))
        details = {
            "view_reliance": _reliance(task.views, sample.stand_ins, information, context),
            "chosen": leader.name,
            "scores": {one.name: round(float(weight), 4) for one, weight in zip(ballot.candidates, weights)},
        }
        # A block at a time: the memberships of a million rows need not fit in memory.
        blocks = memberships(model, task.views, task.present)
        labels, confidence = map(
            np.concatenate, zip(*((own.argmax(axis=1), own.max(axis=1)) for own in blocks))
        )
        others = ballot.alternatives(weights, leader, labels[seen], context.alternatives)
        if others and len(unseen):
            others = _extended(others, sample, task.take(unseen))
        others = [other[np.argsort(order)] for other in others]
        return Clustering(labels, model, details=details, confidence=confidence, alternatives=others)

    def predict(self, model: Model, task: Task, context: Context) -> np.ndarray:
        return np.concatenate([own.argmax(axis=1) for own in memberships(model, task.views, task.present)])

    def memberships(self, model: Model, task: Task, context: Context) -> np.ndarray:
        return np.vstack(list(memberships(model, task.views, task.present)))

    def ballot(self, task: Task, sample: Sample, context: Context) -> Ballot:
        """All candidates, with the evidence on each."""
        k, seed = task.n_clusters, context.seed
        judge = Judge(sample.points, k, self.neighbours, self.ridge, sample.view_graphs)
        shared = sample.shared(2 * k, seed)
        shared_graph = neighbour_graph(shared, self.neighbours)
        endorsed_graph = neighbour_graph(endorsed(task, sample, seed), self.neighbours)
        centred = sample.joined - sample.joined.mean(axis=0)

        steps = [2 ** (number + 1) for number in range(self.starts)]
        found = cuts("all", sample.mean_graph + sample.joined_graph + shared_graph, k, steps, seed)
        # Where rows repeat more often than a row has neighbours, a graph is only islands of copies.
        found["k-means"] = k_means(centred @ principal_axes(centred, 2 * k, seed), k, seed)
        starts = [judge(name, labels) for name, labels in found.items()]
        for number in context.epochs(len(starts), "starts"):
            context.log(information=starts[number].information.mean())
        power = entropy_power(starts)

        more = dict(self.refinements(choose(starts, power).labels, found["all, merged"], sample, k, context))
        more |= cuts("shared", shared_graph, k, [4], seed) | cuts("endorsed", endorsed_graph, k, [4], seed)
        more["shared, k-means"] = k_means(normalize(shared[:, :k]), k, seed)
        for number, (graph, has) in enumerate(zip(sample.view_graphs, sample.present.T), 1):
            if has.all():
                alone = diffusion_map(*slow_modes(graph, 2 * k, seed), 6)
                more[f"view {number} alone"] = k_means(alone, k, seed, restarts=1)
        graphs = {"views": sample.mean_graph, "joined": sample.joined_graph, "endorsed": endorsed_graph}
        return Ballot.of(starts + [judge(*item) for item in more.items()], graphs, power, k)

    def refinements(
        self, start: np.ndarray, merger: np.ndarray, sample: Sample, k: int, context: Context
    ) -> Iterator[tuple[str, np.ndarray]]:
        """Self-training with free sizes; then with equal sizes, moving a cluster between spells."""
        discriminant = Discriminant(sample.joined, self.ridge)

        def train(labels: np.ndarray, rounds: int, confidence: float, balanced: bool = False) -> np.ndarray:
            return self_train(discriminant, one_hot(labels, k), rounds, confidence, balanced)

        yield "free", train(start, self.rounds, self.confidence).argmax(axis=1)
        yield "free, merged", train(merger, 4, SHARP).argmax(axis=1)
        labels = train(start, self.rounds, self.confidence, balanced=True).argmax(axis=1)
        for swap in context.epochs(self.swaps + 1, "refine"):
            if swap:
                # Set free, a cluster that holds two classes swells, and one that holds half a class shrinks.
                relaxed = train(labels, 5, SHARP).argmax(axis=1)
                labels = move_smallest_cluster(discriminant, relaxed, k, context.seed)
            members = train(labels, self.rounds, self.confidence, balanced=True)
            context.log(row_entropy=entr(members).sum(axis=1).mean())
            labels = members.argmax(axis=1)
            yield f"balanced {swap}", labels


def cuts(
    name: str, graph: sparse.csr_array, k: int, steps: Sequence[int], seed: int
) -> dict[str, np.ndarray]:
    """Short walks find compact clusters; long ones, normalised cuts and merging find those of any size."""
    values, vectors = slow_modes(graph, 2 * k, seed)
    found = {
        f"{name}, {count} steps": k_means(diffusion_map(values, vectors, count), k, seed) for count in steps
    }
    found[f"{name}, normalised cut"] = k_means(
        vectors[:, -k:] / np.sqrt(nonzero(graph.sum(axis=1)))[:, None], k, seed
    )
    pieces = int(np.clip(len(vectors) // 4, k, 3 * k))
    found[f"{name}, merged"] = merged(
        k_means(diffusion_map(values, vectors, 2), pieces, seed, restarts=1), graph, k
    )
    return found


def _extended(partitions: Sequence[np.ndarray], sample: Sample, rest: Task) -> list[np.ndarray]:
    """Each partition of the sample, followed by its labels for the other rows. One regression serves all."""
    k = rest.n_clusters
    model = fit_model(sample, np.hstack([one_hot(labels, k) for labels in partitions]))
    blocks = memberships(model, rest.views, rest.present)
    more = np.vstack([block.reshape(len(block), -1, k).argmax(axis=2) for block in blocks])
    return [np.concatenate(pair) for pair in zip(partitions, more.T)]


def _reliance(
    views: Views, stand_ins: Sequence[int | None], information: Mapping[int, float], context: Context
) -> dict[str, float]:
    """Each view's share of the winning score. Copies divide theirs; what was left out is announced."""
    total = sum(information.values())
    reliance = {}
    for position, (view, stand_in) in enumerate(zip(views, stand_ins)):
        if stand_in is None:
            context.warn(f"view {view.name!r} cannot be told from noise, and was left out")
            reliance[view.name] = 0.0
            continue
        if stand_in != position:
            context.warn(f"view {view.name!r} repeats {views[stand_in].name!r}; they count as one")
        share = information[stand_in] / total if total > 0 else 1 / len(information)
        reliance[view.name] = round(float(share) / stand_ins.count(stand_in), 4)
    return reliance
