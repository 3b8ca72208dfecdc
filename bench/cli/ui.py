"""Browse a results folder in the MLflow UI, on this machine only."""

import argparse

from bench.cli._options import add_results, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_results(parser)
    parser.add_argument("--port", type=positive, default=5000, help="default: %(default)s")


def main(args: argparse.Namespace) -> int:
    from bench.store.folder import Store
    from bench.tracking.mirrors import Mirrors
    from bench.tracking.server import require_free, serve

    store = Store(args.results)
    require_free(args.port)
    if not Mirrors(store).catch_up():
        return 2
    serve(store.folder, args.port)
    return 0
