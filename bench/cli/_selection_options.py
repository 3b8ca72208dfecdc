"""The options that choose among stored runs, shared by `table` and `report`."""

import argparse
from typing import TYPE_CHECKING

from bench.cli._options import names
from bench.locations import DEFAULT_RESULTS

if TYPE_CHECKING:
    from bench.report.selection import Selection


def add_selection_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--results",
        action="append",
        metavar="DIR",
        help=f"several are read as one; `reference` is the shipped results; default: {DEFAULT_RESULTS}",
    )
    parser.add_argument("--methods", type=names, metavar="NAME,...", help="only these; globs work")
    parser.add_argument("--datasets", type=names, metavar="NAME,...", help="only these; globs work")
    parser.add_argument("--suite", metavar="NAME|FILE", help="only the runs that this suite asks for")
    parser.add_argument(
        "--corrupt", action="append", metavar="KIND=RATE,...", help="only these; rate 0 is clean"
    )
    parser.add_argument(
        "--stale", action="store_true", help="also earlier revisions of methods and contents of data"
    )


def selection(args: argparse.Namespace) -> "Selection":
    from bench.report.selection import Selection

    folders = args.results or DEFAULT_RESULTS
    return Selection.read(
        folders, args.methods, args.datasets, args.suite, args.stale, corrupt=args.corrupt or ()
    )
