"""What a run's clusters look like: maps of the rows, a confusion matrix, and sample images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.optimize import linear_sum_assignment
from sklearn.manifold import TSNE
from sklearn.metrics.cluster import contingency_matrix

from bench.report.plots.canvas import FAINT, INK, WIDTH, Plot, clipped, panels, wrapped
from bench.store.folder import Arrays
from bench.store.record import Record

MAP_ROWS, NAMED_CLASSES, SAMPLES, SAMPLED_CLUSTERS = 800, 50, 8, 60


@dataclass(frozen=True)
class Shown:
    """A run with its stored arrays."""

    label: str
    record: Record
    arrays: Arrays
    other_seeds: Sequence[Record] = ()

    @property
    def clusters(self) -> np.ndarray:
        return self.arrays["assignments"]


def maps(runs: Sequence[Shown], data: Arrays) -> list[Plot]:
    """The input by class; then each run's own representation or, lacking one, its clusters of the input."""
    plane = _map(data["preview"]) if "preview" in data else None
    found = []
    if plane and "labels" in data:
        found.append(("Input, by true class", plane[1], data["labels"][data["sample_rows"][plane[0]]]))
    for run in runs:
        learned = _map(run.arrays["embedding"]) if "embedding" in run.arrays else None
        if plane and (run is runs[0] or not learned):
            clusters = matched(data["labels"], run.clusters) if "labels" in data else run.clusters
            rows = data["sample_rows"][plane[0]]
            found.append((f"Input, by the clusters of {run.label}", plane[1], clusters[rows]))
        if learned:
            meaning, groups = _fitted_groups(run, data)
            rows = run.arrays["embedding_rows"][learned[0]]
            colours = np.zeros(len(rows), int) if groups is None else groups[rows]
            found.append((f"Learned by {run.label}{meaning}", learned[1], colours))
    if not found:
        return []
    figure, all_axes = panels(len(found), *((4, 2.6) if len(found) == 4 or len(found) > 6 else (3, 3.2)))
    for axes, (title, points, groups) in zip(all_axes, found):
        axes.scatter(points[:, 0], points[:, 1], c=_colours(groups), s=6, linewidths=0, rasterized=True)
        axes.set_title(wrapped(title, 30))
        axes.set_axis_off()
    return [Plot("embedding", f"t-SNE of at most {MAP_ROWS} rows.", figure)]


def _fitted_groups(run: Shown, data: Arrays) -> tuple[str, np.ndarray | None]:
    if run.record.protocol == "held-out":
        return (", by true class", data["fitted_labels"]) if "fitted_labels" in data else ("", None)
    return (", by true class", data["labels"]) if "labels" in data else (", by cluster", run.clusters)


def _map(points: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The positions of the points that are drawn, and their places in the plane."""
    kept = np.random.default_rng(0).permutation(len(points))[:MAP_ROWS]
    points = points[kept].astype(np.float32).reshape(len(kept), -1)
    if len(kept) < 5 or not np.isfinite(points).all() or not np.ptp(points, axis=0).any():
        return None
    start = "pca" if points.shape[1] > 1 else "random"
    model = TSNE(perplexity=min(30, (len(kept) - 1) / 3), max_iter=400, init=start, angle=0.8, random_state=0)
    return kept, model.fit_transform(points / np.abs(points).max())


def _colours(groups: np.ndarray) -> np.ndarray:
    """Rows without a label, -1, are faint."""
    names = ["tab10"] if groups.max() < 10 else ["tab20", "tab20b", "tab20c"]
    palette = np.vstack([colormaps[name](np.arange(colormaps[name].N)) for name in names])
    return np.where(groups[:, None] < 0, to_rgba(FAINT), palette[groups % len(palette)])


def matched(labels: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Clusters renumbered as the classes that ACC pairs them with; the others take the numbers after."""
    known = labels >= 0
    classes, (found, positions) = np.unique(labels[known]), np.unique(clusters, return_inverse=True)
    counts = np.zeros((len(classes), len(found)))
    np.add.at(counts, (np.searchsorted(classes, labels[known]), positions[known]), 1)
    paired_classes, paired_clusters = linear_sum_assignment(counts, maximize=True)
    numbers = np.full(len(found), -1)
    numbers[paired_clusters] = classes[paired_classes]
    numbers[numbers < 0] = classes.max() + 1 + np.arange((numbers < 0).sum())
    return numbers[positions]


def confusion(run: Shown, data: Arrays, class_names: Sequence[str]) -> list[Plot]:
    if "labels" not in data:
        return []
    known = data["labels"] >= 0
    labels, renumbered = data["labels"][known], matched(data["labels"], run.clusters)[known]
    counts = contingency_matrix(labels, renumbered)
    shares = counts / counts.sum(axis=1, keepdims=True)
    side = float(np.clip(1.8 + 0.14 * len(counts), 3.2, 7.5))
    figure = Figure((min(WIDTH, side + 2.2), side), layout="constrained")
    axes = figure.add_subplot(xlabel="Cluster", ylabel="True class", xticks=[], yticks=[])
    figure.colorbar(
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto"), label="Share of the class"
    )
    size = 8 if max(counts.shape) <= 25 else 6
    if max(counts.shape) <= NAMED_CLASSES:
        names = [
            class_names[number] if number < len(class_names) else str(number) for number in np.unique(labels)
        ]
        axes.set_yticks(range(len(names)), [clipped(name, 26) for name in names], fontsize=size)
        own_numbers = run.clusters[known][np.unique(renumbered, return_index=True)[1]]
        axes.set_xticks(range(len(own_numbers)), map(str, own_numbers), fontsize=size)
    if max(counts.shape) <= 12:
        for y, x in np.argwhere(counts):
            colour = "white" if shares[y, x] > 0.6 else "black"
            axes.text(x, y, str(counts[y, x]), ha="center", va="center", fontsize=7, color=colour)
    caption = f"{run.label}, seed {run.record.seed}: each cluster stands at the class that ACC pairs it with."
    return [Plot("confusion", caption, figure)]


def sizes(run: Shown) -> list[Plot]:
    if not run.record.cluster_sizes:
        return []
    figure, (axes,) = panels(1, 1, 1.9)
    counts = sorted(run.record.cluster_sizes, reverse=True)
    axes.bar(range(1, len(counts) + 1), counts, color=INK)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Clusters, largest first", ylabel="Rows", xlim=(0.4, len(counts) + 0.6))
    return [Plot("sizes", f"Cluster sizes of {run.label}, seed {run.record.seed}.", figure)]


def samples(run: Shown, data: Arrays) -> list[Plot]:
    if "thumbnails" not in data:
        return []
    images = data["thumbnails"]
    shuffled = np.random.default_rng(0).permutation(len(images))
    clusters = run.clusters[data["sample_rows"][shuffled]]
    counts = np.bincount(run.clusters)
    largest = [c for c in np.argsort(-counts, kind="stable") if c in clusters][:SAMPLED_CLUSTERS]
    strips = {
        f"Cluster {c} ({counts[c]} rows)": images[shuffled[clusters == c][:SAMPLES]] / 255
        for c in sorted(largest)
    }
    caption = f"Images drawn at random from the clusters of {run.label}, seed {run.record.seed}."
    if len(largest) < np.count_nonzero(counts):
        caption += f" Only {len(largest)} of its {np.count_nonzero(counts)} clusters are shown."
    return [Plot("samples", caption, _strips(strips, SAMPLES, across=2 if len(strips) <= 12 else 3))]


def pictures(run: Shown) -> list[Plot]:
    """What the method drew, such as reconstructions."""
    strips = {
        key.removeprefix("picture/"): images[:24].transpose(0, 2, 3, 1)
        for key, images in run.arrays.items()
        if key.startswith("picture/") and len(images)
    }
    if not strips:
        return []
    figure = _strips(strips, max(12, *map(len, strips.values())), across=1)
    return [Plot(f"pictures-{run.label}", f"Pictures made by {run.label}, seed {run.record.seed}.", figure)]


def _strips(strips: Mapping[str, np.ndarray], length: int, across: int) -> Figure:
    """Each name above its images (m x H x W x C, in [0, 1]) in a line."""
    down, side = -(-len(strips) // across), 0.96 * WIDTH / across / length
    figure = Figure((WIDTH, down * (side + 0.25)))
    for index, (name, images) in enumerate(strips.items()):
        line, place = divmod(index, across)
        height = side / (side + 0.25) / down
        _strip(
            figure.add_axes((place / across + 0.005, 1 - (line + 1) / down, 0.96 / across, height)),
            name,
            images,
            length,
        )
    return figure


def _strip(axes: Axes, name: str, images: np.ndarray, length: int) -> None:
    coloured = images if images.shape[-1] == 3 else images.mean(axis=-1, keepdims=True).repeat(3, axis=-1)
    gap = max(1, images.shape[2] // 24)
    padding = ((0, length - len(images)), (0, 0), (0, gap), (0, 0))
    axes.imshow(
        np.hstack(list(np.pad(np.clip(coloured, 0, 1), padding, constant_values=1))), interpolation="none"
    )
    axes.set_title(clipped(name), loc="left", fontsize=8, pad=2, y=1)
    axes.set_axis_off()
