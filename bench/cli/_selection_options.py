"""The options that choose among stored runs, shared by `table`, `figure` and `report`."""

import argparse
from typing import TYPE_CHECKING, Any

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


def add_select(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--select",
        type=lambda text: text.lower().replace("-", "_"),
        choices=["final", "label_free", "oracle"],
        default="final",
        help="which snapshot of a run counts: the last (default), the best without labels, or by ACC",
    )


def selection(args: argparse.Namespace) -> "Selection":
    from bench.report.selection import Query, Selection
    from bench.store.selection import Results

    select: Any = getattr(args, "select", "final")
    query = Query(args.methods, args.datasets, args.suite, args.stale, args.corrupt or (), select)
    return Selection.of(Results(args.results or DEFAULT_RESULTS), query)
