"""What `export`, `predict` and `explain` share: the choice of runs, and the CSV file."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from bench.cli._options import add_results, names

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


def write(frames: Iterable["pd.DataFrame"], output: Path | None, lines: str = "assignments") -> None:
    from bench.applied.assignments import write_csv
    from bench.errors import InputError
    from bench.files import atomic

    if output is None:
        write_csv(frames, sys.stdout.buffer)
        return
    if output.suffix.lower() != ".csv":
        raise InputError(f"--output writes CSV, so its name must end in .csv; got {output}")
    with atomic(output.expanduser()) as stream:
        count = write_csv(frames, stream)
    print(f"Wrote {count:,} {lines} to {output}.", file=sys.stderr)
