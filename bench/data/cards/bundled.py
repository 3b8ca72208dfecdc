"""Small multiview sets made from the data that scikit-learn ships."""

import numpy as np
from sklearn import datasets

from bench.data.part import Features, Labels, Part
from methods.view import View

PER_DIGIT = 60
ORIENTATIONS = 8


def read_bundled(name: str) -> list[Part]:
    if name == "breast_cancer":
        table = datasets.load_breast_cancer()
        columns, classes = table.feature_names.tolist(), table.target_names.tolist()
        return [Features(name, View.of(table.data, "table"), columns), Labels(name, table.target, classes)]
    digits = datasets.load_digits()
    images, labels = digits.images.astype(np.uint8), digits.target
    if name == "digits":
        return [Features(name, View.of(images.reshape(len(images), -1), "pixels")), Labels(name, labels)]
    by_digit = [np.flatnonzero(labels == digit) for digit in range(10)]
    random = np.random.RandomState(0)
    order = random.permutation(10 * PER_DIGIT)
    first = np.concatenate([rows[:PER_DIGIT] for rows in by_digit])[order]
    if name == "digits_pairs":
        # The file runs through the writers' forms in turn, so its two ends share no form.
        last = np.concatenate([random.permutation(rows[-PER_DIGIT:]) for rows in by_digit])[order]
        views = [View.of(images[first], "view1"), View.of(images[last], "view2")]
    else:
        views = [View.of(values, name) for name, values in describe(images[first].astype(float)).items()]
    return [*(Features(name, view) for view in views), Labels(name, labels[first])]


def describe(images: np.ndarray) -> dict[str, np.ndarray]:
    """Four classic descriptors of 8x8 images."""
    down, across = np.gradient(images, axis=(1, 2))
    direction = np.rint(np.arctan2(down, across) * ORIENTATIONS / (2 * np.pi)) % ORIENTATIONS
    votes = np.hypot(down, across)[..., None] * (direction[..., None] == np.arange(ORIENTATIONS))
    descriptors = {
        "zones": images.reshape(-1, 4, 2, 4, 2).mean(axis=(2, 4)),
        "profiles": np.stack([images.sum(axis=1), images.sum(axis=2)], axis=1),
        "fourier": np.abs(np.fft.rfft2(images))[:, [0, 1, 2, -2, -1], :4],
        "gradients": votes.reshape(-1, 2, 4, 2, 4, ORIENTATIONS).sum(axis=(2, 4)),
    }
    # Rounded, so that every machine arrives at the same bytes and so at the same run identities.
    return {name: values.reshape(len(images), -1).round(3) for name, values in descriptors.items()}
