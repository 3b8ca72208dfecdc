"""The features of the `foundation` suite, which ship as 8-bit numbers with a range for each column.

To make a card's file again, from a folder that has all of the split's images in a subfolder for each class:

    python -m bench.data.cards.frozen CARD IMAGES OUTPUT.npz
"""

import logging
import sys
from pathlib import Path

import numpy as np

from bench.data.cards import shipped
from bench.data.cards.schema import Card, FrozenReader
from bench.data.part import Features, Labels, Part
from bench.errors import InputError
from bench.files import read_toml
from bench.locations import CARDS
from bench.outputs import check_outputs, output
from methods.view import View, nonzero


def read_frozen(reader: FrozenReader) -> list[Part]:
    with np.load(CARDS / "frozen" / f"{reader.name}.npz") as arrays:
        ids = arrays["ids"].tolist()
        views = [View.of(expanded(arrays[name], arrays[f"{name}.range"]), name) for name in reader.backbones]
    classes, labels = np.unique([name.partition("/")[0] for name in ids], return_inverse=True)
    parts = [Features(reader.name, view, backbone=view.name, scaling="none", ids=ids) for view in views]
    return [*parts, Labels(reader.name, labels, classes.tolist(), ids=ids)]


def quantised(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bytes, and each column's least value and step. In float16 the two expand alike on every machine."""
    low = features.min(axis=0).astype(np.float16)
    step = nonzero((features.max(axis=0) - low) / 255).astype(np.float16)
    return np.rint((features - low) / step).clip(0, 255).astype(np.uint8), np.stack([low, step])


def expanded(values: np.ndarray, column_range: np.ndarray) -> np.ndarray:
    low, step = column_range.astype(np.float32)
    return values * step + low


def sample(folder: Path, reader: FrozenReader) -> list[Path]:
    """Each class has its share of the rows, rounded."""
    classes = [sorted(each.glob("[!.]*")) for each in sorted(folder.glob("[!.]*/"))]
    total, random, chosen = sum(map(len, classes)), np.random.RandomState(reader.seed), []
    if total < reader.size:
        raise InputError(f"{folder} has {total} files in class folders, but {reader.size} are needed")
    for files in classes:
        order = np.arange(len(files)) if reader.first else random.permutation(len(files))
        chosen += [files[at] for at in order[: round(len(files) * reader.size / total)]]
    return sorted(chosen)


def freeze(card: Card, images: Path, target: Path) -> None:
    from bench.data.backbones import BFLOAT16, resolve
    from bench.data.images.extraction import extract
    from bench.data.images.sources import ImageFiles

    assert isinstance(card.reader, FrozenReader)
    check_outputs([target])
    files = sample(images, card.reader)
    backbones = {name: resolve(name + BFLOAT16) for name in card.reader.backbones}
    arrays = {"ids": np.array([f"{path.parent.name}/{path.stem}" for path in files])}
    for name, features in extract([ImageFiles(files)], backbones, None)[0].items():
        arrays[name], arrays[f"{name}.range"] = quantised(features)
    with output(target) as stream:
        np.savez_compressed(stream, allow_pickle=False, **arrays)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    freeze(read_toml(shipped()[sys.argv[1]], Card), Path(sys.argv[2]), Path(sys.argv[3]))
