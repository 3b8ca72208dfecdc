"""Copy the runs of other results folders into one, each run once."""

import argparse
import sys
from pathlib import Path

from bench.cli._options import add_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", type=Path, metavar="SOURCE", help="a results folder to read")
    add_results(parser)
    parser.add_argument(
        "--records-only",
        action="store_true",
        help="only the records, cleaned of paths and prints: small text to share, enough for `table`",
    )


def main(args: argparse.Namespace) -> int:
    from bench.heartbeat import working
    from bench.store.folder import Store
    from bench.store.merging import merge
    from bench.tracking.mirrors import Mirrors

    with working("Merging"):
        counts = merge(args.sources, args.results, records_only=args.records_only)
    Mirrors(Store(args.results), local=not args.records_only).catch_up()
    summary = ", ".join(f"{counts[fate]} {fate}" for fate in ("added", "replaced", "already there"))
    print(f"Runs: {summary}. Stored in {args.results}.", file=sys.stderr)
    return 0
