"""What clusters look like: t-SNE maps of the rows, and the pictures that a method drew."""

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgba
from scipy.optimize import linear_sum_assignment

from bench.report.figures.canvas import FAINT, NoFigure, Plot, legend, panels, wrapped
from bench.report.figures.featured import Featured, featured, others_note
from bench.report.metrics import Metric
from bench.report.selection import Selection
from bench.store.folder import Arrays

MAP_ROWS, MOST_NAMED, MOST_PICTURES = 400, 40, 24


def draw_map(selection: Selection, metric: Metric) -> Plot:
    """The input by class and by each run's clusters, and what a run learned."""
    shown = featured(selection, metric, lambda arrays: "assignments" in arrays)
    key = shown[0].record.data_key if shown else ""
    data, facts = (shown[0].store.data_arrays(key), shown[0].store.data_facts(key)) if shown else ({}, None)
    found = []
    if "preview" in data and (plane := _plane(data["preview"], data["sample_rows"])):
        if "labels" in data:
            found.append(("Input, by class", *plane, data["labels"]))
        for run in shown:
            clusters = run.arrays["assignments"]
            clusters = matched(data["labels"], clusters) if "labels" in data else clusters
            found.append((f"Input, by the clusters of {run.method}", *plane, clusters))
    for run in shown:
        meaning, groups = _fitted_groups(run, data)
        if "embedding" in run.arrays and groups is not None:
            plane = _plane(run.arrays["embedding"], run.arrays["embedding_rows"])
            found += [(f"Learned by {run.method}, by {meaning}", *plane, groups)] if plane else []
    if not found:
        raise NoFigure("a map needs a run that is stored with its clusters; the reference has only scores")
    figure, all_axes = panels(len(found), 2 if len(found) == 4 else 3, 2.9)
    drawn = np.unique(np.concatenate([groups[rows] for _, _, rows, groups in found]))
    palette = _palette(drawn.max())
    for axes, (title, points, rows, groups) in zip(all_axes, found):
        colours = np.where(groups[rows, None] < 0, to_rgba(FAINT), palette[groups[rows] % len(palette)])
        axes.scatter(points[:, 0], points[:, 1], c=colours, s=8, linewidths=0, rasterized=True)
        axes.set_title(wrapped(title))
        axes.set_axis_off()
    names = _group_names(drawn, data, facts.class_names if facts else [])
    colours = np.where(drawn[:, None] < 0, to_rgba(FAINT), palette[drawn % len(palette)])
    legend(
        figure,
        {name: {"color": c, "marker": "o", "linestyle": ""} for name, c in zip(names[:MOST_NAMED], colours)},
    )
    caption = f"t-SNE of at most {MAP_ROWS} rows. Shown first: {shown[0].description}."
    if "labels" in data:
        caption += " A cluster has the colour of the class that ACC pairs it with."
    if len(names) > MOST_NAMED:
        caption += f" The legend names {MOST_NAMED} of {len(names)} groups."
    return Plot(figure, caption, others_note(selection, shown))


def _group_names(groups: np.ndarray, data: Arrays, class_names: list[str]) -> list[str]:
    if "labels" not in data:
        return [f"Cluster {group}" for group in groups]
    n_classes = data["labels"].max() + 1
    names = {
        -1: "No label",
        **{group: f"Class {group}" for group in range(n_classes)},
        **dict(enumerate(class_names)),
    }
    return [
        names[group] if group < n_classes else f"Further cluster {group - n_classes + 1}" for group in groups
    ]


def _fitted_groups(run: Featured, data: Arrays) -> tuple[str, np.ndarray | None]:
    if run.record.protocol == "held-out":
        return "class", data.get("fitted_labels")
    return ("class", data["labels"]) if "labels" in data else ("cluster", run.arrays["assignments"])


def _plane(points: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The places of the points that are drawn, and their rows."""
    from sklearn.manifold import TSNE

    kept = np.random.default_rng(0).permutation(len(points))[:MAP_ROWS]
    points = points[kept].astype(np.float32).reshape(len(kept), -1)
    if len(kept) < 5 or not np.isfinite(points).all() or not np.ptp(points, axis=0).any():
        return None
    if points.shape[1] == 2:
        return points, rows[kept]
    start = "pca" if points.shape[1] > 1 else "random"
    model = TSNE(perplexity=min(20, (len(kept) - 1) / 3), max_iter=300, init=start, angle=0.8, random_state=0)
    return model.fit_transform(points / np.abs(points).max()), rows[kept]


def _palette(largest: int) -> np.ndarray:
    names = ["tab10"] if largest < 10 else ["tab20", "tab20b", "tab20c"]
    return np.vstack([colormaps[name](np.arange(colormaps[name].N)) for name in names])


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


def draw_pictures(selection: Selection, metric: Metric) -> Plot:
    """They may be rows of the data, or copies of them, so the report has none."""
    shown = featured(selection, metric, lambda arrays: any(key.startswith("picture/") for key in arrays))
    strips = {
        f"{run.method}: {key.removeprefix('picture/')}": images[:MOST_PICTURES].transpose(0, 2, 3, 1)
        for run in shown
        for key, images in run.arrays.items()
        if key.startswith("picture/") and len(images)
    }
    if not strips:
        raise NoFigure("no stored run drew pictures; sumvc does, on images")
    figure, all_axes = panels(len(strips), 1, 0.75)
    for axes, (name, images) in zip(all_axes, strips.items()):
        coloured = images if images.shape[-1] == 3 else images.mean(axis=-1, keepdims=True).repeat(3, axis=-1)
        parted = np.pad(np.clip(coloured, 0, 1), ((0, 0), (0, 0), (0, 1), (0, 0)), constant_values=1)
        axes.imshow(np.hstack(list(parted)).astype(float), interpolation="none")
        axes.set_title(wrapped(name, 80), loc="left")
        axes.set_axis_off()
    return Plot(
        figure, f"Pictures made on {shown[0].dataset}, at the first seed.", others_note(selection, shown)
    )
