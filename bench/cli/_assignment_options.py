"""What `cluster`, `export`, `predict` and `explain` share: the choice of runs, and their output."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from bench.cli._options import add_results, names
from bench.cli._terminal import show
from bench.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def add_assignment_options(parser: argparse.ArgumentParser) -> None:
    add_results(parser)
    add = parser.add_argument
    add("--output", type=Path, metavar="FILE.csv", help="default: standard output")
    add("--methods", type=names, metavar="NAME,...", help="only these; globs work")
    add("--datasets", type=names, metavar="NAME,...", help="only runs on these; globs work")
    add("--seed", type=int, help="only this seed")
    add("--clusters", type=int, metavar="K", help="only runs with this number of clusters")


def add_confidence(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--confidence", action="store_true", help="add each row's confidence, from 0 to 1")


def add_stale(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stale", action="store_true", help="also runs of other revisions and contents")


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], help="default: auto")


def check_csv(path: Path | None) -> None:
    """Call it before the work."""
    from bench.outputs import check_outputs

    if path and path.suffix.lower() != ".csv":
        raise InputError(f"--output writes CSV, so its name must end in .csv; got {path}")
    check_outputs([path.expanduser()] if path else [])


def write(frames: Iterable["pd.DataFrame"], path: Path | None, lines: str = "assignments") -> None:
    from bench.applied.csv_files import csv_text, write_csv
    from bench.outputs import output

    if path is not None:
        with output(path.expanduser()) as stream:
            count = write_csv(frames, stream)
        print(f"Wrote {count:,} {lines} to {path}.", file=sys.stderr)
    elif sys.stdout.isatty():
        for number, frame in enumerate(frames):
            show(csv_text(frame, header=not number).split("\n")[:-1])
    else:
        write_csv(frames, sys.stdout.buffer)
