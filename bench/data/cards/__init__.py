"""The cards that ship with the package, and whether their data is on this machine."""

from pathlib import Path
from typing import Any

from bench.data.cards.schema import Card, FeaturesReader, FrozenReader
from bench.data.request import Request
from bench.files import read_toml
from bench.locations import CARDS


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(CARDS.glob("*.toml"), key=lambda path: path.stem.lower())}


def listing(data_dir: Path | str | None = None) -> list[dict[str, Any]]:
    """One entry a card. `ready` means that it loads with no option and no download."""
    from bench.data.locate import downloads

    request = Request(data_dir=Path(data_dir).expanduser() if data_dir else None)
    folders = downloads.search_folders(request.data_dir)
    return [_entry(name, read_toml(path, Card), folders) for name, path in shipped().items()]


def _entry(name: str, card: Card, folders: list[Path]) -> dict[str, Any]:
    from bench.data.locate import downloads, features

    frozen = card.reader.backbones if isinstance(card.reader, FrozenReader) else []
    views = frozen or [view.name for view in card.views]
    if isinstance(card.reader, FeaturesReader):
        ready, status, views = features.readiness(card.reader, folders)
        if not ready:
            status = _status_of_images(card.reader.name, card, folders, status)
    else:
        absent = [file for file in card.files if downloads.find(file, folders) is None]
        ready = not absent
        status = "ready" if ready else "downloads" if all(file.url for file in absent) else "missing"
    return {
        "name": name,
        "title": card.title,
        "rows": card.n_samples,
        "test_rows": card.n_test,
        "classes": card.n_classes,
        "views": views,
        "ready": ready,
        "status": status,
        "source": card.source,
        "license": card.license,
    }


def _status_of_images(name: str, card: Card, folders: list[Path], of_features: str) -> str:
    from bench.data.images import published_sets

    if published_sets.is_here(name, card.files, folders):
        return "images here; extracts features"
    if of_features != "missing" or name in published_sets.NEVER_DOWNLOADED:
        return of_features
    return "downloads images; extracts features"
