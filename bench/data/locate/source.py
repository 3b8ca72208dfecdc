"""What `locate` finds: the files of a data set, with nothing in them read yet."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from bench.data.card import Card
from bench.data.images.folders import Folder
from bench.data.request import Request


class File(NamedTuple):
    name: str
    origin: Any
    """A path, or an array or data frame in memory."""
    sheet: str | None = None


@dataclass(frozen=True, eq=False)
class Place:
    """Files that are understood together."""

    kind: Literal["file", "folder", "objects", "views", "backbones", "labels"]
    """Of "views" and "backbones" each file is known to be a view. "labels" has only the request's labels."""
    where: Any
    request: Request
    files: Sequence[File] = ()
    split: str | None = None
    """The one split that is here; None if all are."""


@dataclass(eq=False)
class Source:
    name: str
    where: str
    """How messages speak of it."""
    request: Request
    card: Card = field(default_factory=Card)
    places: list[Place] = field(default_factory=list)
    images: dict[str | None, tuple[Path, Folder]] = field(default_factory=dict)
    """Folders of images, by the split that each holds."""
    fetched: list[Path] = field(default_factory=list)
    """The card's published files."""
    views: Sequence[str] | None = None
    """The views to keep. A stage that finds what a name stands for, such as a whole cell, spells it out."""
    masked: bool = False
    """Whether a mask was found."""
    new_rows: bool = False
    """Whether these rows are to be assigned by a stored model, so that any few of the views will do."""
    findings: list[str] = field(default_factory=list)
    """How the files were understood, for `inspect`. Each stage adds to these and to the warnings."""
    warnings: list[str] = field(default_factory=list)

    def keep(self, views: Sequence[str]) -> None:
        """A card's views have their own names, which the user's choice refers to."""
        self.views = self.views if self.card.views else views
