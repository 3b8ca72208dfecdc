"""Images in a folder, or named by a table's column, as parts of a data set."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bench.data.images import folders
from bench.data.images.sources import ImageFiles
from bench.data.interpret.table import NO_TEXT, Table
from bench.data.locate.downloads import subfolders
from bench.data.locate.source import Place
from bench.data.part import Labels, Media, Notes, Part
from bench.data.request import Request
from bench.errors import InputError

PATHS_TO_TRY = 20
log = logging.getLogger(__name__)


def folder_parts(place: Place, notes: Notes) -> list[Part]:
    """The images of each split, with their folders for labels unless they are one view of a card."""
    path, request = place.where, place.request
    root, view = path if path.is_dir() else path.parent, place.files[0].name if place.files else None
    splits, depth = folders.scan(path, notes) if path.is_dir() else ({"train": [(path.name,)]}, 0)
    parts: list[Part] = []
    for split, listed in splits.items():
        paths = [root.joinpath(*each) for each in listed]
        kept = _readable(paths, list(map(folders.name_of, listed)), root, request, notes)
        files = [listed[row] for row in kept]
        ids = list(map(folders.name_of, files))
        parts.append(Media(str(root), ImageFiles(paths[row] for row in kept), view, ids=ids, split=split))
        notes.role("ids", root, remark="the images' paths")
        notes.find(root, f"{len(files)} images" + (f" ({split})" if len(splits) > 1 else ""))
        if request.labels is None and not view and (labels := folders.classes(files, depth, root)):
            parts.append(Labels(str(root), np.array(labels), ids=ids, split=split))
            notes.role("labels", root, remark=f"{len(set(labels))} class folders")
            if folders.look_like_views(files, depth):
                notes.warn(
                    "", "all class folders hold the same file names; they are read as classes, not views"
                )
    return parts


def photo_column(table: Table, position: int, rows: Part, request: Request, notes: Notes) -> Media | None:
    """A row whose cell is empty has no photo. Nothing is fetched from an address."""
    texts, name = table.text(position), table.name(position)
    filled = np.flatnonzero([text.lower() not in NO_TEXT for text in texts])
    listed = [Path(text.removeprefix("file://").replace("\\", "/")).expanduser() for text in texts[filled]]
    tried = listed[:: max(1, len(listed) // PATHS_TO_TRY)]
    # Bare file names are often those of a folder beside the table.
    homes = {
        home: sum((home / path).is_file() for path in tried)
        for home in (table.folder, Path(), *subfolders(table.folder))
    }
    if not any(homes.values()):
        if rows.ids != table.keys(position):
            notes.role("left out", table.where, [name], "its photos are not on this machine")
            notes.warn(
                table.where,
                f"left out column {name!r}, as its photos are no files beside the table",
                texts[filled[0]],
            )
        return None
    home = max(homes, key=lambda home: homes[home])
    paths = [home / path for path in listed]
    kept = _readable(paths, texts[filled], table.where, request, notes)
    order = np.full(len(table), -1)
    order[filled[kept]] = np.arange(len(kept))
    images = ImageFiles(paths[at] for at in kept)
    return Media(table.where, images, name, order=order if len(kept) < len(table) else None, **rows.keys)


def _readable(
    paths: list[Path], names: Sequence[str] | np.ndarray, where: object, request: Request, notes: Notes
) -> list[int]:
    """Without `--skip-unreadable` all count, and a damaged one is refused when it is needed."""
    faults = ImageFiles(paths).faults() if request.skip_unreadable else {}
    if len(faults) == len(paths):
        raise InputError(f"{where} has no image that can be read: {faults[0]}")
    for fault in faults.values():
        log.warning("Skipped: %s", fault)
    if skipped := [names[row] for row in faults]:
        notes.role("left out", where, skipped, "unreadable")
        notes.warn(
            "",
            f"left out {len(skipped):,} of {len(paths):,} images, which cannot be read",
            ", ".join(skipped),
        )
    return [row for row in range(len(paths)) if row not in faults]
