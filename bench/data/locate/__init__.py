"""Stage 1: from a name, a card, a path or arrays to the files that hold the data."""

import logging
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.data.card import Card, FeaturesReader
from bench.data.formats import stem_of
from bench.data.locate import downloads, features
from bench.data.locate.paths import add_path
from bench.data.locate.source import File, Place, Source
from bench.data.names import find_name
from bench.data.request import Request
from bench.errors import InputError, unknown
from bench.files import read_toml
from bench.locations import CARDS

log = logging.getLogger(__name__)


def locate(given: Any, request: Request) -> Source:
    if not isinstance(given, str | os.PathLike):
        place = Place("objects", "the data", request, _objects(given))
        return Source("data", "the data", request, places=[place], views=request.views)
    path, where = _find(given)
    source = Source(
        path.resolve().name if path.is_dir() else stem_of(path), where, request, views=request.views
    )
    if path.suffix.lower() != ".toml":
        add_path(source, path, request)
        return source
    source.card = card = read_toml(path, Card)
    # The command line's options go before the card's.
    stated = Request.of(card.model_dump(include=Card.OPTIONS, exclude_none=True))
    if stated.mask_file:
        stated = replace(stated, mask=path.parent / stated.mask_file)
    source.request = request = replace(
        request, **{key: getattr(request, key) or getattr(stated, key) for key in Card.OPTIONS}
    )
    if card.reader and request.label_name:
        raise InputError(f"--labels {request.label_name} is no file, and {path.stem} has no such column")
    if isinstance(card.reader, FeaturesReader):
        features.add_published(source, card.reader)
    else:
        source.fetched = [downloads.fetch(file, path.stem, request.data_dir) for file in card.files]
    if request.mask_file and request.mask == stated.mask:
        named = (file for file in source.fetched if file.name == card.mask)
        source.request = replace(request, mask=next(named, request.mask))
    if card.reader:
        source.places.append(Place("labels", where, request))
    else:
        _add_card_files(source, path)
    source.name = path.stem
    return source


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(CARDS.glob("*.toml"), key=lambda path: path.stem.lower())}


def _find(source: str | os.PathLike[str]) -> tuple[Path, str]:
    """A shipped card goes before a folder of its name, so that a suite means the same everywhere."""
    path, known = Path(os.path.expanduser(source)), shipped()  # noqa: PTH111
    if isinstance(source, str) and (name := find_name(source, known)):
        if path.exists():
            log.warning("Using the data set named %s; for the folder or file here, write ./%s", name, source)
        return known[name], name
    if source and path.exists():
        return path, str(path)
    if isinstance(source, str) and not path.suffix and os.sep not in source:
        raise unknown("data set or path", source, known)
    raise InputError(f"{path} does not exist")


def _objects(data: Any) -> list[File]:
    """From a mapping of views by name, a list of views, or one view."""
    if isinstance(data, list | tuple) and not all(hasattr(item, "shape") for item in data):
        raise InputError("a list must hold one array or data frame a view; for rows, use numpy.array(rows)")
    if not isinstance(data, Mapping):
        views = data if isinstance(data, list | tuple) else [data]
        data = {f"view{number}": view for number, view in enumerate(views, 1)}
    if not data:
        raise InputError("no views were given")
    return [File(str(name), view) for name, view in data.items()]


def _add_card_files(source: Source, path: Path) -> None:
    card, request = source.card, source.request

    def found(name: str) -> Path:
        beside = path.parent / Path(name).expanduser()
        return next((file for file in source.fetched if file.name == name), beside)

    def with_labels(name: str | None) -> Request:
        own = replace(request, labels=name)
        if request.labels is not None:
            return request
        return replace(own, labels=found(name)) if name and own.label_file else own

    train = with_labels(card.labels)
    requests: dict[str | None, Request] = {None: train}
    if card.test_path or any(view.test_file for view in card.views):
        requests = {"train": train, "test": with_labels(card.test_labels or train.label_name)}
        if request.gives_labels:
            source.places.append(Place("labels", path, request))
            requests = dict.fromkeys(requests, request.without_given_labels())
    elif card.test_labels:
        raise InputError(f"{path}: test_labels needs test_path, or a test_file for each view")

    for (split, own), whole, key in zip(requests.items(), (card.path, card.test_path), ("file", "test_file")):
        own = replace(own, split=None) if split else own
        names = [getattr(view, key) for view in card.views]
        if names and all(names) and not whole:
            files = [File(view.name, found(name), view.key) for view, name in zip(card.views, names)]
            source.places.append(Place("views", path, own, files, split))
        elif not any(names) and (whole or (len(source.fetched) == 1 and key == "file")):
            target = found(whole) if whole else source.fetched[0]
            add_path(source, target, replace(own, views=_keys(card, target)) if card.views else own, split)
        else:
            raise InputError(f"{path} needs either {key.replace('file', 'path')}, or a {key} for each view")


def _keys(card: Card, target: Path) -> list[str] | None:
    """What to ask of the reader. Views that are cut from the one view it finds need no asking."""
    if any(view.key is None and view.columns for view in card.views):
        return None
    if len(card.views) == 1 and card.views[0].key is None and not target.is_dir():
        return None
    return list(dict.fromkeys(view.key or view.name for view in card.views))
