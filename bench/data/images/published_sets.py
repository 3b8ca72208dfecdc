"""Where the eight image sets of MSRL's paper are on this machine, and how to get them there."""

import logging
import os
import shutil
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bench.data.cards.schema import PublicFile
from bench.data.formats import decoding
from bench.data.locate import downloads
from bench.errors import MissingData

ARCHIVE_SUFFIXES = (".zip", ".gz", ".tgz")
log = logging.getLogger(__name__)


class Layout(NamedTuple):
    """As torchvision keeps a set below its `root`."""

    inner: str
    """Where the published files are unpacked."""
    parts: tuple[str, ...]
    """What is there once they are."""


LAYOUTS = {
    "pets": Layout("oxford-iiit-pet", ("images", "annotations")),
    "gtsrb": Layout("gtsrb", ("GTSRB/Training", "GTSRB/Final_Test", "GT-final_test.csv")),
    "dtd": Layout("dtd", ("dtd/images", "dtd/labels")),
    "aircraft": Layout("", ("fgvc-aircraft-2013b/data",)),
    "flowers": Layout("flowers-102", ("jpg", "imagelabels.mat", "setid.mat")),
    "cifar10": Layout("", ("cifar-10-batches-py",)),
    "cifar100": Layout("", ("cifar-100-python",)),
    "imagenet": Layout("imagenet", ("train", "val")),
}
# Its terms must be accepted on its own site.
NEVER_DOWNLOADED = ("imagenet",)


def unpacked(name: str, folders: list[Path]) -> Path | None:
    """torchvision's `root` for this set, if it is among the folders or just above the first."""
    inner, parts = LAYOUTS[name]
    roots = [*folders, *(folder.absolute().parent for folder in folders[:1])]
    return next(
        (root for root in roots if all(os.access(root / inner / part, os.R_OK) for part in parts)), None
    )


def is_here(name: str, files: Sequence[PublicFile], folders: list[Path]) -> bool:
    """By names alone, as some of the files take minutes to check."""
    if name not in LAYOUTS or not files:
        return False
    packed = all(any(os.access(folder / file.name, os.R_OK) for folder in folders) for file in files)
    return packed or unpacked(name, folders) is not None


def where_to_get(name: str, files: Sequence[PublicFile], data_dir: Path | None) -> str:
    addresses = " and ".join(file.url or file.name for file in files)
    return f"get {addresses}, and put {'it' if len(files) == 1 else 'them'} in {_home(name, data_dir)}"


def _home(name: str, data_dir: Path | None) -> Path:
    return (data_dir or downloads.download_dir()) / name


def obtain(name: str, files: Sequence[PublicFile], data_dir: Path | None) -> Path:
    """torchvision's `root`, after any download and unpacking. The user's folder is never written to."""
    folders = downloads.search_folders(data_dir)
    if root := unpacked(name, folders):
        return root
    if name in NEVER_DOWNLOADED:
        if not is_here(name, files, folders):
            raise MissingData(
                f"{name} is not downloaded for you, as it asks you to accept its terms: "
                f"{where_to_get(name, files, data_dir)}, "
                "or have train and val there, each with a folder a class."
            )
        files = [file.model_copy(update={"url": None}) for file in files]
    paths = [downloads.fetch(file, name, data_dir) for file in files]
    root = downloads.download_dir() / name / "unpacked"
    root.parent.mkdir(parents=True, exist_ok=True)
    log.info("Unpacking %s to %s", name, root)
    # Under a hidden name until it is whole, so that a stopped run leaves no half of a data set.
    with tempfile.TemporaryDirectory(prefix=".", dir=root.parent) as scratch:
        staged = Path(scratch) / root.name
        _unpack(name, paths, staged / LAYOUTS[name].inner)
        if unpacked(name, [root]) is None:
            shutil.rmtree(root, ignore_errors=True)
            staged.rename(root)
    return root


def _unpack(name: str, paths: list[Path], target: Path) -> None:
    target.mkdir(parents=True)
    if name == "imagenet":
        return _unpack_imagenet(paths, target)
    for path in paths:
        if path.suffix not in ARCHIVE_SUFFIXES:
            shutil.copyfile(path, target / path.name)
            continue
        # Python 3.11.0 to 3.11.3 have no filters. These files have passed their checksums.
        filtered = path.suffix != ".zip" and hasattr(tarfile, "data_filter")
        options: dict[str, Any] = {"filter": "data"} if filtered else {}
        with decoding(path, "an archive"):
            shutil.unpack_archive(path, target, **options)


def _unpack_imagenet(paths: list[Path], target: Path) -> None:
    """torchvision opens the archives within archives, and sorts the validation images into classes."""
    from torchvision.datasets import ImageNet

    for path in paths:
        try:
            (target / path.name).symlink_to(path.resolve())
        except OSError:  # On Windows a symbolic link needs a privilege.
            shutil.copyfile(path, target / path.name)
    with decoding(paths[0].parent, "ImageNet's archives"):
        for split in LAYOUTS["imagenet"].parts:
            ImageNet(target, split)
    for path in paths:
        (target / path.name).unlink()
