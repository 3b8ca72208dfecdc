"""The schema of a data set's TOML card."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from bench.data.request import Rule


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class PublicFile(Strict):
    """A published file. A copy is known by either checksum; a download must have the MD5 if one is given."""

    name: str = Field(pattern=r"^[^/\\]+$")
    url: str | None = None
    sha256: str | None = None
    md5: str | None = None


class ViewCard(Strict):
    name: str
    description: str = ""
    file: str | None = None
    test_file: str | None = None
    key: str | None = None
    """The name under which the reader finds this view, if that is not `name`."""
    columns: tuple[int, int] | list[str] | None = None
    """A range from 0 that leaves out its end, or names with wildcards."""
    image_shape: tuple[PositiveInt, PositiveInt, PositiveInt] | None = None
    scaling: Rule | None = None
    backbone: str | None = None
    """What makes the view of a folder of images, or of a column of photos or text."""


class FeaturesReader(Strict):
    """Backbone features in MSRL's or TURTLE's folder layout, or else made from the card's files of images."""

    kind: Literal["features"]
    name: str
    pair: list[str] = ["dinov2", "clipvitL14"]
    """The paper's backbones."""


class PairedReader(Strict):
    """Image views drawn at random from one class of a pool."""

    kind: Literal["paired"]
    pool: Literal["idx", "coil"]
    n_views: int = Field(ge=2, le=4)
    classes: list[int] | None = None
    seed: int = 0


class SklearnReader(Strict):
    kind: Literal["sklearn"]
    name: Literal["breast_cancer", "digits", "digits_pairs", "digits_descriptors"]


class FrozenReader(Strict):
    """Features of a sample of images, which ship with the package."""

    kind: Literal["frozen"]
    name: str
    backbones: list[str] = ["dinov2_large", "clipvitL14"]
    size: PositiveInt
    seed: int = 0
    """Of the stratified sample."""
    first: bool = False
    """Whether to take each class's first images by file name instead."""


class Options(Strict):
    """The keys of a card that stand for options of the same name."""

    subset: str | None = None
    id_column: str | None = None
    header: bool | None = None
    decimal: Literal["point", "comma"] | None = None
    samples_in: Literal["rows", "columns"] | None = None
    rows: Literal["all", "shared"] | None = None
    fill: Literal["median"] | None = None
    encode: str | list[str] | None = None
    mask: str | None = None
    fold: PositiveInt | None = None
    annotations: str | list[str] | None = None
    batch: str | None = None
    drop: str | list[str] | None = None
    layer: str | None = None
    id_pattern: str | None = None
    skip_unreadable: bool | None = None


class Card(Options):
    title: str = ""
    source: str = ""
    homepage: str = ""
    license: str = ""
    note: str = ""
    """What must be said beside any result."""

    n_samples: PositiveInt | None = None
    """Rows; of the training split where there are two."""
    n_test: PositiveInt | None = None
    n_classes: PositiveInt | None = None
    n_clusters: int | None = Field(default=None, ge=2)

    reader: FeaturesReader | FrozenReader | PairedReader | SklearnReader | None = Field(
        default=None, discriminator="kind"
    )
    files: list[PublicFile] = []
    path: str | None = None
    """A file or folder, relative to the card."""
    test_path: str | None = None
    labels: str | None = None
    test_labels: str | None = None
    views: list[ViewCard] = []
    scaling: Rule | None = None
