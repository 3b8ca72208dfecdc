"""Bring MLflow up to date with the records: rebuild the folder's database, or catch a server up."""

import argparse
import sys

from bench.cli._options import add_results, add_tracking_uri


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_results(parser)
    add_tracking_uri(parser)
    parser.add_argument(
        "--assignments", action="store_true", help="send the server each run's clusters, with the rows' ids"
    )


def main(args: argparse.Namespace) -> int:
    from bench.store.folder import Store
    from bench.tracking.mirrors import Mirrors

    if not Mirrors(Store(args.results), args.tracking_uri, assignments=args.assignments).catch_up():
        return 1
    print("MLflow is up to date.", file=sys.stderr)
    return 0
