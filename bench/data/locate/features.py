"""Saved backbone features, in MSRL's or TURTLE's layout.

MSRL:    BACKBONE/SET_{train,test}_feats.npy            SET_{train,test}_labels.npy
TURTLE:  representations/BACKBONE/SET_{train,val}.npy   labels/SET_{train,val}.npy
"""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bench.data.cards.schema import FeaturesReader, PublicFile
from bench.data.locate import downloads
from bench.data.locate.source import File, Place
from bench.data.names import find_name, match_name
from bench.data.part import Notes
from bench.data.request import Request
from bench.errors import InputError, MissingData, unknown

FEATURE_FILE = re.compile(r"(?P<set>[^.].*)_(?P<split>train|test|val)(?P<msrl>_feats)?\.npy")
# Where the backbones' folders are, seen from a data folder or a checkout of MSRL or TURTLE.
HOMES = (".", "representations", "feats", "data/representations", "data/feats")
PAPER_PAIR = FeaturesReader.model_fields["pair"].default
log = logging.getLogger(__name__)


@dataclass
class FeatureSet:
    """One data set's files in one folder."""

    folder: Path
    features: dict[str, dict[str, Path]] = field(default_factory=lambda: defaultdict(dict))
    """By backbone, then split."""
    labels: dict[str, Path] = field(default_factory=dict)

    def backbones(self, splits: Sequence[str]) -> list[str]:
        return [name for name, files in self.features.items() if all(split in files for split in splits)]

    def default_views(self, splits: Sequence[str], pair: Sequence[str]) -> list[str]:
        present = self.backbones(splits)
        return list(pair) if set(pair) <= set(present) else present

    def describe(self) -> str:
        return ", ".join(
            f"{name} ({', '.join(sorted(files)[::-1])})" for name, files in self.features.items()
        )


def feature_sets(folder: Path, only: str = "*") -> dict[str, FeatureSet]:
    """The data sets of a folder whose subfolders are backbones."""
    sets: dict[str, FeatureSet] = defaultdict(lambda: FeatureSet(folder))
    for backbone in downloads.subfolders(folder):
        for path in _candidates(backbone, only) if backbone.name != "labels" else ():
            if not (parts := FEATURE_FILE.fullmatch(path.name)):
                continue
            found, split = sets[parts["set"]], "train" if parts["split"] == "train" else "test"
            found.features[backbone.name].setdefault(split, path)
            stem = f"{parts['set']}_{parts['split']}"
            places = [
                folder / f"{stem}_labels.npy",
                *(up / "labels" / path.name for up in (folder, folder.parent)),
            ]
            if labels := next((place for place in places if place.is_file()), None):
                found.labels.setdefault(split, labels)
    return dict(sets)


def _candidates(backbone: Path, only: str) -> list[Path]:
    if only == "*":
        return sorted(backbone.glob("*.npy"))
    # Asking for each name spares listing a folder of a million images.
    endings = ("train_feats", "test_feats", "train", "test", "val")
    return [path for ending in endings if os.access(path := backbone / f"{only}_{ending}.npy", os.R_OK)]


def find_set(name: str, folders: list[Path]) -> FeatureSet | None:
    """The first of the searched folders that has features of this data set."""
    parents = dict.fromkeys(folder.parent for folder in folders if _candidates(folder, name))
    sets = (feature_sets(parent, name).get(name) for parent in parents)
    return next((found for found in sets if found), None)


def readiness(reader: FeaturesReader, folders: list[Path]) -> tuple[bool, str, list[str]]:
    """Whether the card loads as it is, a word on why, and the views that it would have."""
    found = find_set(reader.name, folders)
    if found:
        if views := found.default_views(("train", "test"), reader.pair):
            return True, "ready", views
        for split in ("train", "test"):
            if views := found.default_views((split,), reader.pair):
                return False, f"only with --split {split}", views
    return False, "missing", reader.pair


def folder_places(folder: Path, request: Request, only: str | None, notes: Notes) -> list[Place]:
    """None if this is no folder of features."""
    homes = (feature_sets(folder / home) for home in HOMES if (folder / home).is_dir())
    if (sets := next(filter(None, homes), None)) is None:
        return []
    if request.subset is None and len(sets) > 1:
        raise InputError(f"{folder} holds features of {', '.join(sorted(sets))}; choose one with --subset")
    name = match_name("subset", request.subset or next(iter(sets)), sets)
    choices = [[request.split]] if request.split else [["train", "test"], ["train"], ["test"]]
    splits = next((splits for splits in choices if sets[name].backbones(splits)), choices[0])
    if only and len(splits) > 1:
        raise InputError(f"{folder}: each split must be one set of rows, with no splits of its own")
    roles = [only] if only else [request.split] if request.split else ["train", "test"]
    return _places(name, sets[name], dict(zip(splits, roles)), request, PAPER_PAIR, notes)


def published_places(
    reader: FeaturesReader, files: list[PublicFile], request: Request, notes: Notes
) -> tuple[list[Place], list[Path]]:
    """Saved features if they will do, and else the folder of the images, which are fetched."""
    from bench.data.images import published_sets

    name = reader.name
    folders = downloads.search_folders(request.data_dir)
    has_images = bool(files) and name in published_sets.LAYOUTS
    advice = (
        f"give --data-dir a folder that has BACKBONE/{name}_train_feats.npy, as in data/feats of "
        "https://github.com/chenjie20/MSRL, or TURTLE's representations folder."
    )
    if found := find_set(name, folders):
        splits = [request.split] if request.split else ["train", "test"]
        try:
            return _places(name, found, dict(zip(splits, splits)), request, reader.pair, notes), []
        except MissingData as lack:
            if not has_images:
                raise
            # Someone who has features does not expect a misspelt view to download gigabytes.
            if not published_sets.is_here(name, files, folders):
                advice = published_sets.where_to_get(name, files, request.data_dir)
                raise MissingData(f"{lack}. To extract features from the images, {advice}.") from None
    if not has_images:
        raise MissingData(
            f"no features of {name} in {request.data_dir or downloads.download_dir()}: {advice}"
        )
    try:
        return [], [published_sets.obtain(name, files, request.data_dir)]
    except MissingData as lack:
        raise MissingData(f"{str(lack).rstrip('.')}. Saved features will do instead: {advice}") from None


def _places(
    name: str, found: FeatureSet, roles: dict[str, str], request: Request, pair: Sequence[str], notes: Notes
) -> list[Place]:
    """`roles` says which split of the data set each split of the files becomes."""
    request = replace(request, views=request.views_among(found.backbones(list(roles))))
    views, places = _choose_views(name, found, list(roles), request, pair), []
    for split, role in roles.items():
        files = [File(view, found.features[view][split]) for view in views]
        own = Request(labels=found.labels.get(split), subset=name)
        places.append(Place("backbones", found.folder, own, files, role))
    notes.findings.append(f"features in {found.folder}: {found.describe()}")
    return places


def _choose_views(
    name: str, found: FeatureSet, splits: Sequence[str], request: Request, pair: Sequence[str]
) -> list[str]:
    present = found.backbones(splits)
    holdings = f"{found.folder} has {found.describe()}"
    advice = "; --split uses one split alone" if len(splits) > 1 else ""
    if not request.views:
        views = found.default_views(splits, pair)
        if not views:
            raise MissingData(f"{name} needs features of {' and '.join(splits)}, but {holdings}{advice}")
        if views != list(pair):
            log.info(
                "%s: using the backbones that are here, %s, not %s", name, ", ".join(views), " + ".join(pair)
            )
        return views
    for view in request.views:
        if find_name(view, present):
            continue
        if find_name(view, found.features):
            raise MissingData(
                f"{name} needs {view} features of {' and '.join(splits)}, but {holdings}{advice}"
            )
        hint = unknown("view", view, found.features)
        raise MissingData(f"{name} has no {view} features: {holdings}" if view in pair else f"{name}: {hint}")
    return [find_name(view, present) or view for view in request.views]
