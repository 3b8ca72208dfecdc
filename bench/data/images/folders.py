"""Which files of a folder are its images, and what their subfolders say of classes and splits."""

import os
from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile
from pathlib import Path, PurePosixPath

from bench.data import limits
from bench.data.formats import IMAGES
from bench.data.names import natural_key
from bench.data.part import Notes
from bench.errors import InputError
from bench.outputs import LEDGER, is_output

Parts = tuple[str, ...]

SYSTEM_FOLDERS = ("__MACOSX", "__pycache__", "@eaDir")
DATA_SUFFIXES = (".h5ad", ".h5mu", ".npy", ".npz", ".mat", ".csv", ".tsv", ".parquet", ".xlsx")
NOTE_SUFFIXES = (".txt", ".md", ".json", ".xml", ".xmp", ".aae", ".toml", ".yaml", ".ini", ".db", ".py")
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx")
NOTE_STEMS = ("labels", "readme", "license", "licence")
HELD_OUT = ("test", "testing", "val", "valid", "validation")
# Fewer images than this beside data files are plots of the data.
PLOTS = 10
FILES_TO_JUDGE = 2000


def is_image_folder(path: Path) -> bool:
    """Whether this is an image, or a folder of images rather than of views with a picture among them."""
    if not path.is_dir():
        return _suffix(path.name) in IMAGES
    files = list(islice(_walk(path), FILES_TO_JUDGE))
    images = sum(_suffix(parts[-1]) in IMAGES for parts in files)
    data = [parts for parts in files if _suffix(parts[-1]) in DATA_SUFFIXES and not _is_note(parts[-1])]
    if not data:
        return images > 0
    # Tables beside the images themselves are about them; beside a folder of images they may be views.
    top_level = [parts for parts in files if len(parts) == 1]
    tables = sum(len(parts) == 1 for parts in data)
    beside = sum(_suffix(parts[0]) in IMAGES for parts in top_level) >= PLOTS
    return images >= max(PLOTS, len(data)) and (tables < 2 or beside)


def tables_in(path: Path) -> list[Path]:
    """The tables and the file of labels above the class folders."""
    files = list(_walk(path))
    depth = _depth([parts for parts in files if _suffix(parts[-1]) in IMAGES])
    found = [path.joinpath(*parts) for parts in files if len(parts) <= depth + 1]
    # Not labels.txt, which beside images is usually a list of the classes.
    return [
        file
        for file in found
        if file.suffix.lower() in (DATA_SUFFIXES if file.stem.lower() == "labels" else TABLE_SUFFIXES)
    ]


def scan(path: Path, notes: Notes) -> tuple[dict[str, list[Parts]], int]:
    """Each split's images in natural order, and how many parts of their paths come before a class's name."""
    files = list(_walk(path))
    images = [parts for parts in files if _suffix(parts[-1]) in IMAGES]
    if not images:
        raise InputError(f"{path} has no images")
    limits.check_shape((len(images),), path)
    images.sort(key=lambda parts: [natural_key(part) for part in parts])
    found = _split(images, _depth(images), notes)
    others = [parts for parts in files if _suffix(parts[-1]) not in (*IMAGES, *TABLE_SUFFIXES)]
    if strays := [parts for parts in others if not _is_note(parts[-1])]:
        kinds = Counter(_suffix(parts[-1]) or "no extension" for parts in strays).most_common(5)
        listed = ", ".join(f"{kind} ({count})" for kind, count in kinds)
        notes.warn("", f"left out files that are in no image format that is read: {listed}")
    if others := [parts for parts in others if PurePosixPath(parts[-1]).stem.lower() != "labels"]:
        notes.role("left out", path, list(map(name_of, others)), "no images")
    return found


def _depth(images: list[Parts]) -> int:
    """Unpacking an archive often puts everything in one more folder."""
    levels = zip(*{parts[:-1] for parts in images})
    return len(list(takewhile(lambda names: len(set(names)) == 1, levels)))


def _split(images: list[Parts], depth: int, notes: Notes) -> tuple[dict[str, list[Parts]], int]:
    groups: dict[str, list[Parts]] = {}
    for parts in images:
        groups.setdefault(parts[depth].lower() if len(parts) > depth + 1 else "", []).append(parts)
    train = next((name for name in ("train", "training") if name in groups), None)
    held_out = [name for name in HELD_OUT if name in groups]
    if train is None or not held_out:
        return {"train": images}, depth
    # A competition's test folder has no classes, and its validation folder has.
    test = next((name for name in held_out if len(groups[name][0]) > depth + 2), held_out[0])
    splits = {"train": groups.pop(train), "test": groups.pop(test)}
    notes.findings.append(f"splits: the folder {train} is fitted and {test} is scored")
    for name, rest in groups.items():
        where = f"in {name}" if name else "beside them"
        notes.warn("", f"using the folders {train} and {test}, and not the {len(rest)} images {where}")
    return splits, depth + 1


def classes(images: list[Parts], depth: int, where: Path) -> list[str] | None:
    """Each image's folder, or None if they all lie in one."""
    loose = [parts for parts in images if len(parts) == depth + 1]
    if loose and len(loose) < len(images):
        raise InputError(
            f"{where} has a folder a class, but {len(loose)} images are in none, such as "
            f"{name_of(loose[0])}; move them, or give --labels none to cluster all without labels"
        )
    names = [] if loose else [name_of(parts[depth : depth + 1]) for parts in images]
    return names if len(set(names)) > 1 else None


def look_like_views(images: list[Parts], depth: int) -> bool:
    """As `left/1.png` and `right/1.png` do."""
    counts = Counter(parts[depth + 1 :] for parts in images)
    return len(counts) > 1 and set(counts.values()) == {len({parts[depth] for parts in images})}


def name_of(parts: Parts) -> str:
    """As text that can be stored, even if the file system's bytes are not UTF-8."""
    return os.fsencode("/".join(parts)).decode(errors="backslashreplace")


def _walk(folder: Path, above: Parts = (), seen: tuple[Path, ...] = ()) -> Iterator[Parts]:
    """Files before subfolders. Links are followed, except back to a folder that is being read."""
    if (real := folder.resolve()) in seen:
        return
    below, has_outputs = [], (folder / LEDGER).exists()
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(".") or entry.name in SYSTEM_FOLDERS:
                continue
            if entry.is_dir():
                below.append(entry.name)
            elif (entry.is_file() or entry.is_symlink()) and not (has_outputs and is_output(Path(entry))):
                yield (*above, entry.name)
    for name in sorted(below):
        yield from _walk(folder / name, (*above, name), (*seen, real))


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def _is_note(name: str) -> bool:
    return _suffix(name) in NOTE_SUFFIXES or PurePosixPath(name).stem.lower() in NOTE_STEMS
