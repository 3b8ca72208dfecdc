"""The splits of MSRL's paper, through torchvision's loaders."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bench.data.formats import decoding
from bench.data.images.sources import ImageArray, ImageFiles
from bench.data.part import Labels, Media, Part
from methods.view import View


def published_parts(name: str, root: Path, splits: Sequence[str]) -> list[Part]:
    parts: list[Part] = []
    for split in splits:
        with decoding(root, f"the images of {name}"):
            loaders = _loaders(name, root, split == "train")
            images, labels, ids = _content(loaders)
        parts.append(Media(name, images, ids=ids, split=split))
        parts.append(Labels(name, np.array(labels), getattr(loaders[0], "classes", ()), ids=ids, split=split))
    return parts


def _loaders(name: str, root: Path, train: bool) -> list[Any]:
    from torchvision import datasets

    match name:
        case "pets" | "aircraft":
            loader = datasets.OxfordIIITPet if name == "pets" else datasets.FGVCAircraft
            return [loader(root, "trainval" if train else "test")]
        case "dtd" | "flowers":
            loader = datasets.DTD if name == "dtd" else datasets.Flowers102
            return [loader(root, part) for part in (("train", "val") if train else ("test",))]
        case "gtsrb":
            return [datasets.GTSRB(root, "train" if train else "test")]
        case "cifar10" | "cifar100":
            # These are pickles; torchvision opens them only if they have the publisher's checksums.
            return [(datasets.CIFAR10 if name == "cifar10" else datasets.CIFAR100)(root, train)]
    return [datasets.ImageFolder(root / "imagenet" / ("train" if train else "val"))]


def _content(loaders: list[Any]) -> tuple[Any, Any, list[str] | None]:
    """Images, labels and ids."""
    if hasattr(first := loaders[0], "data"):
        images = ImageArray(View.of(np.moveaxis(first.data, 3, 1)), first.root)
        return images, first.targets, None
    paths, labels = zip(*(sample for loader in loaders for sample in _samples(loader)))
    return ImageFiles(paths), labels, ["/".join(Path(path).parts[-2:]) for path in paths]


def _samples(loader: Any) -> Any:
    """Paths and labels. Only `ImageFolder` has a public name for them."""
    listed = getattr(loader, "samples", None) or getattr(loader, "_samples", None)
    return listed or zip(getattr(loader, "_images", None) or loader._image_files, loader._labels)
