"""Which files a path stands for."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bench.data.formats import FORMATS, UNREADABLE, stem_of
from bench.data.images import folders as image_folders
from bench.data.locate import features
from bench.data.locate.downloads import subfolders, unpacked
from bench.data.locate.source import File, Place, Source
from bench.data.names import CLASS_LIST_NAME, find_name, is_called, natural_key
from bench.data.request import Request
from bench.errors import InputError

NOTES = re.compile(
    r"readme.*|licen[cs]e.*|copying|notes?|changelog|citation|description|info|requirements"
    r"|(sha|md)sums|makefile"
)
EXPORT_HEADER = b"method,dataset,seed,id,cluster"
OTHER_DATA = ("", ".json", ".jsonl", ".mtx", ".arff", ".feather", ".rds")


def add_path(source: Source, path: Path, request: Request, split: str | None = None) -> None:
    if path.suffix.lower() == ".zip" and path.is_file():
        path = unpacked(path)
    if request.label_file and not request.label_file.exists() and (path / request.label_file).exists():
        request = replace(request, labels=path / request.label_file)
    if request.mask_file and not request.mask_file.exists() and (path / request.mask_file).exists():
        request = replace(request, mask=path / request.mask_file)
        source.request = replace(source.request, mask=request.mask)
    if path.is_dir() and features.add_folder(source, path, request, split):
        source.places.append(Place("labels", path, request, split=split))
    elif request.subset:
        raise InputError(f"{path} is no folder of several data sets' features, so --subset does not apply")
    elif path.exists() and image_folders.is_image_folder(path):
        _add_images(source, path, request, split)
    elif path.is_dir():
        _add_folder(source, path, request, split)
    else:
        source.places.append(Place("file", path, request, [File(stem_of(path), path)], split))


def _add_images(source: Source, path: Path, request: Request, split: str | None) -> None:
    if request.label_name:
        raise InputError(f"{path} holds images, so --labels needs a file; there is no {request.label_name}")
    found = image_folders.scan(path) if path.is_dir() else image_folders.Folder({"train": [(path.name,)]}, 0)
    if request.labels is None:
        request = replace(request, labels=found.label_file)
    found.by_folder = request.labels is None
    source.images[split] = path if path.is_dir() else path.parent, found
    source.places.append(Place("labels", path, request, split=split))


def _add_folder(source: Source, folder: Path, request: Request, split: str | None) -> None:
    paths = data_files(folder, request.views or ())
    below = {child.name.lower(): child for child in subfolders(folder)}
    if "train" in below and "test" in below:
        if split:
            raise InputError(f"{folder}: each split must be one set of rows, with no splits of its own")
        for name in ("train", "test"):
            _add_folder(source, below[name], request.without_given_labels(), name)
        source.places.append(Place("labels", folder, request))
    elif len(paths) == 1:
        source.places.append(Place("file", paths[0], request, [File(stem_of(paths[0]), paths[0])], split))
    elif not paths and len(below) == 1:
        # Unpacking an archive often puts everything in one more folder.
        _add_folder(source, below.popitem()[1], request, split)
    else:
        others = [path for path in sorted(folder.iterdir()) if path not in paths and path.name[0] != "."]
        if others:
            source.findings.append(f"left out: {', '.join(path.name for path in others[:12])}")
        if strange := [path.name for path in others if _is_data(path, OTHER_DATA)]:
            source.warnings.append(f"not read as views: {', '.join(strange[:12])}")
        given = [file.resolve() for file in (request.label_file, request.mask_file) if file]
        files = [File(stem_of(path), path) for path in paths if path.resolve() not in given]
        source.places.append(Place("folder", folder, request, files, split))


def data_files(folder: Path, views: Sequence[str] = ()) -> list[Path]:
    """Files without an extension count if they are asked for, or if there is nothing else but labels."""
    paths = sorted(folder.iterdir(), key=lambda path: natural_key(path.name))
    usual = {path for path in paths if _is_data(path, (*FORMATS, *UNREADABLE))}
    alone = all("label" in path.name.casefold() for path in usual) and not subfolders(folder)
    return [
        path
        for path in paths
        if path in usual or (_is_data(path, ("",)) and (alone or find_name(path.name, views)))
    ]


def _is_data(path: Path, suffixes: tuple[str, ...]) -> bool:
    """Hidden files, Excel's lock files, notes, lists of class names and our own exports are none."""
    if path.suffix.lower() not in suffixes or path.is_dir() or path.name.startswith((".", "~$")):
        return False
    return not (
        is_called(stem_of(path), NOTES) or is_called(stem_of(path), CLASS_LIST_NAME) or _is_export(path)
    )


def _is_export(path: Path) -> bool:
    if path.suffix.lower() != ".csv" or not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(len(EXPORT_HEADER)) == EXPORT_HEADER
