"""Browse a results folder in the MLflow UI, on this machine only."""

import argparse
import sys

from bench.cli._options import add_results, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_results(parser)
    parser.add_argument("--port", type=positive, default=5000, help="default: %(default)s")


def main(args: argparse.Namespace) -> int:
    from bench.store.folder import Store
    from bench.tracking.mirrors import DATABASE, Mirrors

    store = Store(args.results)
    from bench.tracking.server import HOST, require_free, serve

    require_free(args.port)
    if not Mirrors(store).catch_up():
        return 2
    print(
        f"Starting the MLflow UI at http://{HOST}:{args.port} (Ctrl-C stops it).\n"
        'To see the runs, open an experiment and switch to "Model training", at the top left.',
        file=sys.stderr,
        flush=True,
    )
    serve(store.folder / DATABASE, args.port)
