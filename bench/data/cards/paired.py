"""Multiview image sets whose views are different images of one class."""

import gzip
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bench.data.cards.schema import PairedReader
from bench.data.formats import decoding
from bench.data.part import Features, Labels, Part
from methods.view import View

SIDE = 32


def read_paired(reader: PairedReader, files: Sequence[Path]) -> list[Part]:
    with decoding(files[0], "a pool of images"):
        images, labels = _read_coil(files[0]) if reader.pool == "coil" else _read_idx_pool(files)
    if reader.classes:
        kept = np.isin(labels, reader.classes)
        images, labels = images[kept], labels[kept]
    rows = pair_within_classes(labels, reader.n_views, reader.seed)
    views = [View.of(images, f"view{number}").take(order) for number, order in enumerate(rows, 1)]
    return [*(Features(str(files[0]), view) for view in views), Labels(str(files[0]), labels[rows[0]])]


def pair_within_classes(labels: np.ndarray, n_views: int, seed: int) -> np.ndarray:
    """For each view, the image of each sample. A view has every image once; a sample has none twice."""
    # NumPy guarantees the stream of RandomState, not of Generator, and the pairing must never change.
    random = np.random.RandomState(seed)
    rows = np.tile(np.arange(len(labels)), (n_views, 1))
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        for view in range(1, n_views):
            while len(members) >= n_views and np.any(rows[:view, members] == rows[view, members]):
                rows[view, members] = random.permutation(members)
    return rows[:, random.permutation(len(labels))]


def enlarge(images: np.ndarray) -> np.ndarray:
    """Square uint8 images to 32x32, bilinearly. From 28 the weights are sixteenths, so this is exact."""
    side = images.shape[-1]
    centres = np.clip((np.arange(SIDE) + 0.5) * side / SIDE - 0.5, 0, side - 1)
    weights = np.maximum(1 - np.abs(centres[:, None] - np.arange(side)), 0).astype(np.float32)
    enlarged = np.empty((len(images), SIDE, SIDE), np.uint8)
    for start in range(0, len(images), 1024):
        enlarged[start : start + 1024] = np.rint(weights @ images[start : start + 1024] @ weights.T)
    return enlarged


def _read_coil(path: Path) -> tuple[np.ndarray, np.ndarray]:
    from scipy.io import loadmat

    content = loadmat(path)
    # MATLAB flattens an image column by column.
    images = content["X"].reshape(-1, SIDE, SIDE).transpose(0, 2, 1)
    return np.ascontiguousarray(images, np.float32), content["Y"].ravel()


def _read_idx_pool(files: Sequence[Path]) -> tuple[np.ndarray, np.ndarray]:
    arrays = [_read_idx(path) for path in files]
    images = np.concatenate([array for array in arrays if array.ndim == 3])
    return enlarge(images), np.concatenate([array for array in arrays if array.ndim == 1])


def _read_idx(path: Path) -> np.ndarray:
    content = gzip.decompress(path.read_bytes())
    shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape)
