"""`load`: from a name, a path or objects in memory to a `Dataset`."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.data.cards.schema import FeaturesReader, FrozenReader, PairedReader, SklearnReader
from bench.data.checks.hazards import hazards
from bench.data.dataset import Dataset
from bench.data.interpret import interpret
from bench.data.join import join
from bench.data.locate import locate
from bench.data.locate.source import Source
from bench.data.names import some
from bench.data.part import Features, Media, Notes, Part
from bench.data.prepare import prepare
from bench.data.request import Request
from bench.errors import InputError
from bench.heartbeat import working
from bench.mapped_files import changed_file

CHANGE_THE_DATA = (
    *("views", "split", "labels", "scaling", "rows", "mask", "fold", "encode", "fill"),
    *("annotations", "batch", "drop", "layer", "id_pattern"),
)
log = logging.getLogger(__name__)


def load(
    source: Any,
    *,
    views: Sequence[str] | None = None,
    split: str | None = None,
    labels: Any = None,
    scaling: str | None = None,
    data_dir: Path | str | None = None,
    name: str | None = None,
    **layout: Any,
) -> Dataset:
    """Read a data set, match its rows, and scale its views.

    Args:
        source: A shipped data set's name, a path, an AnnData or a MuData; or an array, a sparse matrix or
            a data frame, or a list or dict of those, one for each view. Frames are joined by their `id`
            column or their index.
        views: The views to use, in this order.
        split: "train" or "test", to use that split alone.
        labels: The true classes: a file, a column, "none", or the values themselves.
        scaling: One rule for all views.
        data_dir: Where the files of shipped data sets are.
        name: What tables call the data set.
        **layout: The other data options of the command line, such as `encode="auto"` or `batch="donor"`.
            `annotations` may also be a data frame.

    Returns:
        The data set. Its `views` are the scaled views by name, and `summary()` describes them.

    Raises:
        InputError: If the input is faulty or ambiguous. The message names the option that settles it.

    Examples:
        >>> import numpy as np
        >>> load({"audio": np.eye(4), "video": np.ones((4, 2))})
        <Dataset 'data': 4 rows; views audio (4), video (2); no labels>
    """
    options = {"views": views, "split": split, "labels": labels, "scaling": scaling, "data_dir": data_dir}
    if isinstance(source, Dataset):
        if given := [key for key in CHANGE_THE_DATA if (options | layout).get(key) is not None]:
            raise InputError(f"{source.name} is loaded already; give {given[0]} to bench.load instead")
        return source
    with working(f"Reading {source if isinstance(source, str | Path) else 'the data'}"):
        located = locate(source, Request.of(options | layout))
        parts, notes = parts_of(located)
        changed_file(part.view for part in parts if isinstance(part, Features))
        data = prepare(join(parts, located, notes))
        if not (located.shipped or located.request.verbatim):
            data = data.with_warnings(hazards(data))
            _say_what_is_no_view(data)
        return with_prompts(replace(data, name=name or data.name), located)


def parts_of(source: Source) -> tuple[list[Part], Notes]:
    """What the files hold, and what is made: built-in sets, and the features of images and text."""
    request, reader = source.request, source.card.reader
    parts, notes = interpret(source)
    if isinstance(reader, PairedReader):
        from bench.data.cards.paired import read_paired

        parts += read_paired(reader, source.fetched)
        notes += Notes(findings=[f"views paired at random within each class, with data seed {reader.seed}"])
    elif isinstance(reader, SklearnReader):
        from bench.data.cards.bundled import read_bundled

        parts += read_bundled(reader.name)
    elif isinstance(reader, FrozenReader):
        from bench.data.cards.frozen import read_frozen

        parts += read_frozen(reader)
    elif isinstance(reader, FeaturesReader) and source.fetched:
        from bench.data.images.published_reading import published_parts

        parts += published_parts(
            reader.name, source.fetched[0], [request.split] if request.split else ["train", "test"]
        )
        notes += Notes(findings=[f"images in {source.fetched[0]}"])
    has_pixels = any(isinstance(part, Features) and part.view.image_shape for part in parts)
    if not request.verbatim and (has_pixels or any(isinstance(part, Media) for part in parts)):
        from bench.data.images.views import through_backbones

        parts, made = through_backbones(parts, source)
        notes += made
    return parts, source.notes + notes


def with_prompts(data: Dataset, source: Source) -> Dataset:
    if not (source.request.prompts or any(facts.backbone for facts in data.view_facts)):
        return data
    from bench.data.images.prompts import with_naming

    return with_naming(data, source)


def _say_what_is_no_view(data: Dataset) -> None:
    """Where no option asked for that."""
    for kind, title in (("annotation", "annotations, which no method sees"), ("left out", "left out")):
        roles = [role for role in data.roles if role.role == kind and "--" not in role.remark]
        if listed := [f"{some(role.names)} of {role.file}" if role.names else role.file for role in roles]:
            log.info(
                "%s: %s: %s", data.name, title, "; ".join([*listed[:8], "..."] if listed[8:] else listed)
            )
