"""Stage 1: from a name, a card, a path or objects to the files that hold the data."""

import logging
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.data import names
from bench.data.cards import shipped
from bench.data.formats import FORMATS, IMAGES, MATRIX, PACKERS, UNREADABLE, stem_of
from bench.data.images import folders as image_folders
from bench.data.locate import features
from bench.data.locate.downloads import subfolders, unpacked
from bench.data.locate.source import File, Place, Source
from bench.data.part import Notes
from bench.data.request import Request
from bench.errors import InputError, unknown
from bench.outputs import LEDGER, is_output

OTHER_DATA = ("", ".json", ".jsonl", ".mtx", ".arff", ".feather", ".rds", ".loom")
BESIDE_MATRIX = re.compile(r"(barcodes|features|genes|peaks)\.(tsv|bed)(\.gz)?$")
FILTERED = re.compile(r"filtered_.*_matri(x|ces)")
"""What Cell Ranger calls the cells, among its other output."""
log = logging.getLogger(__name__)


def locate(given: Any, request: Request) -> Source:
    if not isinstance(given, str | os.PathLike):
        return Source("data", "the data", request, [Place("objects", "the data", request, _objects(given))])
    path, card_name = _find(given)
    if path.suffix.lower() == ".toml":
        from bench.data.locate.from_card import source_of

        return source_of(path, card_name, request)
    name, notes = path.resolve().name if path.is_dir() else stem_of(path), Notes()
    home = _unpacked(path)
    request = request.within(home)
    places = places_at(home, request, notes)
    subsets = (place.request.subset for place in places if place.kind == "backbones")
    return Source(next(subsets, None) or name, str(path), request, places, notes)


def _find(source: str | os.PathLike[str]) -> tuple[Path, str | None]:
    """A shipped card, with its name, goes before a folder, so that a suite means the same everywhere."""
    path = Path(os.path.expanduser(source))  # noqa: PTH111
    known = shipped() if isinstance(source, str) and os.sep not in source else {}
    if name := names.find_name(str(source), known):
        if path.exists():
            log.warning("Using the data set named %s; for the folder or file here, write ./%s", name, source)
        return known[name], name
    if source and path.exists():
        return path, None
    if known and not path.suffix:
        raise unknown("data set or path", str(source), known)
    raise InputError(f"{path} does not exist")


def _objects(data: Any) -> list[File]:
    """From a mapping of views by name, a list of views, or one view."""
    if isinstance(data, list | tuple) and not all(hasattr(item, "shape") for item in data):
        raise InputError("a list must hold one array or data frame a view; for rows, use numpy.array(rows)")
    if not isinstance(data, Mapping) or hasattr(data, "shape"):
        views = data if isinstance(data, list | tuple) else [data]
        data = {f"view{number}": view for number, view in enumerate(views, 1)}
    if not data:
        raise InputError("no views were given")
    return [File(str(name), view) for name, view in data.items()]


def _unpacked(path: Path) -> Path:
    return unpacked(path) if path.suffix.lower() == ".zip" and path.is_file() else path


def places_at(path: Path, request: Request, notes: Notes, split: str | None = None) -> list[Place]:
    path = _unpacked(path)
    request = request.within(path)
    is_folder = path.is_dir() and path.suffix.lower() != ".zarr"
    inside = list(path.iterdir()) if is_folder else [path]
    nested = is_folder and any(each.is_dir() for each in inside)
    if nested and (saved := features.folder_places(path, request, split, notes)):
        return [*saved, Place("labels", path, request, split=split)]
    if request.subset:
        raise InputError(f"{path} is no folder of several data sets' features, so --subset does not apply")
    pictured = nested or any(each.suffix.lower() in IMAGES for each in inside)
    if pictured and path.exists() and image_folders.is_image_folder(path):
        return _image_places(path, request, split)
    if is_folder:
        return _folder_places(path, request, split, notes)
    return [Place("files", path, request, [File(stem_of(path), path)], split)]


def _image_places(path: Path, request: Request, split: str | None) -> list[Place]:
    """A table beside the images describes them. With `--encode` it is a catalogue, and a view too."""
    tables = image_folders.tables_in(path) if path.is_dir() else []
    files = [File(stem_of(table), table) for table in tables if not request.names_file(table)]
    labels = [file.origin for file in files if file.name.lower() == "labels"]
    files = [file for file in files if file.origin not in labels]
    if len(labels) > 1:
        raise InputError(f"{path} has both {labels[0].name} and {labels[1].name}; keep one")
    if request.labels is None and labels:
        request = replace(request, labels=labels[0])
    if request.encode and len(files) == 1 and not names.describes_rows(files[0].name):
        return [
            Place("files", files[0].origin, request, files, split),
            Place("photos", path, request, [File("photos", path)], split),
        ]
    if request.label_name and not (files or request.annotation_files):
        raise InputError(f"{path} holds images, so --labels needs a file; there is no {request.label_name}")
    return [
        Place("images", path, request, split=split),
        Place("labels", path, request, split=split),
        Place("annotations", path, request, files, split),
    ]


def _folder_places(folder: Path, request: Request, split: str | None, notes: Notes) -> list[Place]:
    paths = sorted(folder.iterdir(), key=lambda path: names.natural_key(path.name))
    below = {path.name.lower(): path for path in paths if path.is_dir()}
    below = {name: path for name, path in below.items() if path in subfolders(folder)}
    if "train" in below and "test" in below:
        own = _for_one_split(request, folder, split)
        places = [_folder_places(below[name], own, name, notes) for name in ("train", "test")]
        return [*places[0], *places[1], Place("labels", folder, request)]
    paths = [path for path in paths if not (path.name.startswith((".", "~$")) or request.names_file(path))]
    files, reasons = _data_files(folder, paths, request)
    if all(names.describes_rows(file.name) for file in files) and below:
        files += [File(path.name, matrix) for path in below.values() if (matrix := _matrix_in(path))]
    if not files and len(below) == 1:
        # Unpacking an archive often puts everything in one more folder.
        return _folder_places(below.popitem()[1], request, split, notes)
    if not files:
        raise InputError(f"{folder} holds no images, and no file of features ({', '.join(FORMATS)})")
    for path, reason in reasons.items():
        if not any(path in file.origin.parents for file in files):
            notes.role("left out", path, remark=reason)
    if strange := [path.name for path, reason in reasons.items() if reason == "its format is not read"]:
        notes.warn("", f"not read as views: {', '.join(strange[:12])}")
    if names.has_two_splits(file.name for file in files):
        own = _for_one_split(request, folder, split)
        return [*_marked_places(folder, files, own, notes), Place("labels", folder, request)]
    return [Place("files", folder if len(files) > 1 else files[0].origin, request, files, split)]


def _for_one_split(request: Request, folder: Path, within: str | None) -> Request:
    if within:
        raise InputError(f"{folder}: each split must be one set of rows, with no splits of its own")
    return request.without_given_labels()


def _marked_places(folder: Path, files: list[File], request: Request, notes: Notes) -> Iterator[Place]:
    """Of files such as a_train.csv and a_test.csv."""
    marks = [(file, *names.split_of(file.name)) for file in files]
    if others := [file.origin.name for file, split, _ in marks if split not in ("train", "test")]:
        notes.role("left out", folder, others, "of neither split; --annotations can name one")
        notes.warn("", f"of neither split, and not read: {', '.join(others[:12])}")
    for split in ("train", "test"):
        own = [file._replace(name=name) for file, mark, name in marks if mark == split]
        yield Place("files", folder, request, own, split)


def _data_files(folder: Path, paths: list[Path], request: Request) -> tuple[list[File], dict[Path, str]]:
    """The files to read, and why not the others."""
    texts = [path for path in paths if path.suffix.lower() in ("", ".txt")]
    notes = [path for path in texts if names.is_called(path.stem, names.NO_DATA)]
    usual = {path for path in paths if path.suffix.lower() in (*FORMATS, *UNREADABLE) and path not in notes}
    # Files without an extension count if there is nothing else but labels.
    bare = all("label" in path.name.casefold() for path in usual) and not any(map(Path.is_dir, paths))
    matrices = [path for path in paths if MATRIX.search(path.name)]
    cells = max((path for path in paths if FILTERED.fullmatch(path.stem)), default=None)
    has_outputs, has_results = (folder / LEDGER).exists(), (folder / "mlflow.db").exists()
    files, reasons = [], {}
    for path in paths:
        name, suffix = (
            MATRIX.sub("", path.name).rstrip("._-") if path in matrices else stem_of(path),
            path.suffix.lower(),
        )
        if matrices and BESIDE_MATRIX.search(path.name):
            continue
        if path == cells and (matrix := path if path.is_file() else _matrix_in(path)):
            files.append(File("", matrix))
        elif path.is_dir() and suffix != ".zarr":
            reasons[path] = "a folder"
        elif names.find_name(name, request.views or ()) and (path in usual or path in texts):
            files.append(File(name, path))
        elif (has_outputs and is_output(path)) or (has_results and path.name == "format.json"):
            reasons[path] = "an output of multiview-bench"
        elif cells and not names.describes_rows(name):
            reasons[path] = f"{cells.name} holds the cells"
        elif path in notes:
            reasons[path] = "a note"
        elif path in usual or path in matrices or (bare and not suffix):
            files.append(File(name, path))
        else:
            reasons[path] = "its format is not read" if suffix in (*OTHER_DATA, *PACKERS) else "no data"
    return files, reasons


def _matrix_in(folder: Path) -> Path | None:
    """The counts of the one sample that a folder holds."""
    patterns = ("filtered_*_matrix.h5", "filtered_*/matrix.mtx*", "filtered_*/*/matrix.mtx*", "*matrix.mtx*")
    found = (sorted(home.glob(pattern)) for home in (folder, folder / "outs") for pattern in patterns)
    return next((paths[0] for paths in found if len(paths) == 1), None)
