"""What `locate` finds: the files of a data set, with nothing in them read yet."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from bench.data.cards.schema import Card
from bench.data.part import Notes
from bench.data.request import Request


class File(NamedTuple):
    name: str
    origin: Any
    """A path, or an array, data frame, AnnData or MuData in memory."""
    sheet: str | None = None


@dataclass(frozen=True, eq=False)
class Place:
    """Files that are understood together."""

    kind: Literal["files", "objects", "views", "backbones", "images", "photos", "annotations", "labels"]
    """The roles of "files" and "objects" are yet to be found. "labels" has only the request's labels.
    "photos" are a catalogue's images, to be read only if none of its columns names them."""
    where: Any
    request: Request
    files: Sequence[File] = ()
    split: str | None = None
    """The one split that is here; None if all are."""


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    where: str
    """How messages speak of it."""
    request: Request
    places: Sequence[Place]
    notes: Notes = field(default_factory=Notes)
    card: Card = field(default_factory=Card)
    fetched: Sequence[Path] = ()
    """The card's published files."""
    shipped: bool = False
