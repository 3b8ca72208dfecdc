"""The options that say how to read a data set, shared by every command that reads one."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any

from bench.cli._options import names
from bench.data.request import CHOICES, Request


def add_data_options(parser: argparse.ArgumentParser) -> None:
    data = parser.add_argument_group("data")
    data.add_argument("--views", type=names, metavar="A,B", help="the views to use, or backbones for images")
    data.add_argument(
        "--labels", metavar="FILE|COLUMN", help="where the true classes are: a file, column or key, or 'none'"
    )
    _add_choice(data, "split", "use this split alone, transductively")
    _add_choice(data, "scaling", "one rule for all views; default: the card's, else auto")
    data.add_argument(
        "--encode", type=names, metavar="auto|COLUMN,...", help="make features of categories and free text"
    )
    data.add_argument(
        "--drop", type=names, metavar="PATTERN,...", help="columns to leave out, by name or with wildcards"
    )
    data.add_argument(
        "--prompts", type=Path, metavar="FILE", help="class names and prompts, for clip_zero_shot and lafter"
    )
    add_file_options(parser)


def add_file_options(parser: argparse.ArgumentParser) -> None:
    files = parser.add_argument_group("finding and reading files")
    files.add_argument("--data-dir", type=Path, metavar="DIR", help="where the files of named data sets are")
    files.add_argument("--subset", metavar="NAME", help="which data set of a feature folder to read")
    files.add_argument("--id-column", metavar="NAME", help="the column of row ids: name, number or 'none'")
    files.add_argument("--id-pattern", metavar="REGEX", help="the part of an id that counts")
    files.add_argument(
        "--annotations", type=names, metavar="FILE|COLUMN,...", help="what describes the rows and is no view"
    )
    files.add_argument(
        "--batch", metavar="COLUMN", help="an annotation whose effect is taken out of the views"
    )
    files.add_argument("--layer", metavar="NAME", help="the layer of an AnnData to read instead of X")
    files.add_argument(
        "--skip-unreadable",
        action="store_true",
        default=None,
        help="go on without damaged images, and list them",
    )
    _add_choice(files, "header", "whether tables start with a row of column names")
    _add_choice(files, "decimal", "the decimal mark of text tables")
    _add_choice(files, "samples_in", "whether a matrix holds one sample a row or a column")
    _add_choice(
        files, "rows", "where some rows lack views: all rows (the default), or those that have all views"
    )
    _add_choice(files, "fill", "fill scattered empty cells with the median of their column's fitted rows")
    files.add_argument(
        "--mask", metavar="FILE|NAME", help="which rows have which views: a file, an array or 'none'"
    )
    files.add_argument("--fold", type=int, metavar="N", help="which of several masks, from 1")


def data_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments for `bench.load` that the user gave."""
    given = {option.name: getattr(args, option.name, None) for option in fields(Request)}
    return {name: value for name, value in given.items() if value is not None}


def _add_choice(group: argparse._ArgumentGroup, name: str, meaning: str) -> None:
    group.add_argument(f"--{name.replace('_', '-')}", type=str.lower, choices=CHOICES[name], help=meaning)
