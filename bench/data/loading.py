"""`load`: from a name, a path or arrays to a `Dataset`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.data.card import PairedReader, SklearnReader
from bench.data.dataset import Dataset
from bench.data.images.reading import image_parts, through_backbones
from bench.data.interpret import interpret
from bench.data.join import join
from bench.data.locate import locate, shipped
from bench.data.locate.source import Source
from bench.data.part import Part
from bench.data.prepare import prepare
from bench.data.prompts import with_naming
from bench.data.read import read
from bench.data.request import Request
from bench.data.suspicions import leaks
from bench.errors import InputError

CHANGE_THE_DATA = ("views", "split", "labels", "scaling", "rows", "mask", "fold", "encode", "fill")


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
    """Read, check and scale a data set.

    `source` is a card's name, a path, an array or data frame, or a list or dict of them, one a view.
    The options are those of the command line; `labels` may also be the values, and `name` is for tables.
    """
    options = {"views": views, "split": split, "labels": labels, "scaling": scaling, "data_dir": data_dir}
    if isinstance(source, Dataset):
        if given := [key for key in CHANGE_THE_DATA if (options | layout).get(key) is not None]:
            raise InputError(f"{source.name} is loaded already; give {given[0]} to bench.load instead")
        return source
    located = locate(source, Request.of(options | layout))
    parts = parts_of(located)
    data = prepare(join(parts, located))
    suspect = [] if located.where in shipped() else leaks(data)
    return with_naming(replace(data, name=name or data.name, warnings=[*data.warnings, *suspect]), located)


def parts_of(source: Source) -> list[Part]:
    """What the files hold, and what is made: built-in sets, and the features of images."""
    parts = interpret(source, read(source))
    if isinstance(reader := source.card.reader, PairedReader):
        from bench.data.paired import read_paired

        parts += read_paired(reader, source.fetched)
        source.findings.append(f"views paired at random within each class, with data seed {reader.seed}")
    elif isinstance(reader, SklearnReader):
        from bench.data.bundled import read_bundled

        parts += read_bundled(reader.name)
    return through_backbones(image_parts(source) + parts, source)
