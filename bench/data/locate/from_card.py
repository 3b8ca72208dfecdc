"""The files that a card names."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bench.data.cards.schema import Card, FeaturesReader, Options
from bench.data.images.folders import is_image_folder
from bench.data.locate import downloads, features, places_at
from bench.data.locate.source import File, Place, Source
from bench.data.part import Notes
from bench.data.request import Request
from bench.errors import InputError
from bench.files import read_toml


def source_of(path: Path, shipped_name: str | None, request: Request) -> Source:
    card, notes = read_toml(path, Card), Notes()
    if card.reader and request.label_name:
        raise InputError(f"--labels {request.label_name} is no file, and {path.stem} has no such column")
    places: list[Place] = []
    if isinstance(card.reader, FeaturesReader):
        places, fetched = features.published_places(card.reader, card.files, request, notes)
    else:
        fetched = [downloads.fetch(file, path.stem, request.data_dir) for file in card.files]
    stated = Request.of(card.model_dump(include=set(Options.model_fields), exclude_none=True))
    stated = stated.with_files(lambda name: _found(name, path, fetched))
    # The command line's options go before the card's.
    options = {key: getattr(request, key) or getattr(stated, key) for key in Options.model_fields}
    request = replace(request, cut_by_card=any(view.columns for view in card.views), **options)
    if card.path:
        request = request.within(_found(Path(card.path), path, fetched))
    if card.reader:
        places.append(Place("labels", path, request))
    else:
        places = _places(card, path, fetched, request, notes)
    where = shipped_name or str(path)
    return Source(path.stem, where, request, places, notes, card, fetched, bool(shipped_name))


def _found(name: Path, card: Path, fetched: Sequence[Path]) -> Path:
    return next((file for file in fetched if file.name == str(name)), card.parent / name.expanduser())


def _places(card: Card, path: Path, fetched: Sequence[Path], request: Request, notes: Notes) -> list[Place]:
    def with_labels(name: str | None) -> Request:
        file = Request(labels=name).label_file
        labels = _found(file, path, fetched) if file else name
        return replace(request, labels=labels) if request.labels is None else request

    train, places = with_labels(card.labels), []
    requests: dict[str | None, Request] = {None: train}
    if card.test_path or any(view.test_file for view in card.views):
        requests = {"train": train, "test": with_labels(card.test_labels or train.label_name)}
        if request.gives_labels:
            places.append(Place("labels", path, request))
            requests = dict.fromkeys(requests, request.without_given_labels())
    elif card.test_labels:
        raise InputError(f"{path}: test_labels needs test_path, or a test_file for each view")

    for (split, own), whole, key in zip(requests.items(), (card.path, card.test_path), ("file", "test_file")):
        own = replace(own, split=None) if split else own
        files = [
            File(view.name, _found(Path(name), path, fetched), view.key)
            for view in card.views
            if (name := getattr(view, key))
        ]
        if len(files) < max(len(card.views), 1):
            if not (whole or (len(fetched) == 1 and key == "file")):
                raise InputError(
                    f"{path} needs either {key.replace('file', 'path')}, or a {key} for each view"
                )
            target = _found(Path(whole), path, fetched) if whole else fetched[0]
            asked = replace(own, views=_keys(card, target)) if card.views else own
            places += places_at(target, asked, notes, split)
            own = own.without_given_labels()
        images = [file for file in files if file.origin.is_dir() and is_image_folder(file.origin)]
        if files:
            places.append(Place("views", path, own, [file for file in files if file not in images], split))
        places += [Place("images", file.origin, own, [file], split) for file in images]
    return places


def _keys(card: Card, target: Path) -> list[str] | None:
    """What to ask of the reader. Views that are cut from the one view it finds need no asking."""
    views = [view for view in card.views if not (view.file or view.backbone)]
    if not views or any(view.key is None and view.columns for view in views):
        return None
    if len(views) == 1 and views[0].key is None and not target.is_dir():
        return None
    return list(dict.fromkeys(view.key or view.name for view in views))
