"""Assign new rows or images to the clusters of a saved model, or of stored runs."""

import argparse
from pathlib import Path

from bench.cli._assignment_options import add_assignment_options, add_confidence, add_device, check_csv, write
from bench.cli._data_options import add_file_options, data_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="PATH", help="the new rows, laid out as the fitted data was")
    parser.add_argument("--model", type=Path, metavar="FILE", help="from `cluster`, in place of --results")
    add_assignment_options(parser)
    add_confidence(parser)
    add_device(parser)
    add_file_options(parser)
    parser.epilog = (
        "A method of your own that is not installed runs only if --methods names its file.py:Class."
    )


def main(args: argparse.Namespace) -> int:
    from bench.heartbeat import working

    check_csv(args.output)
    with working("Predicting"):
        from bench.applied.prediction import predict

        runs = {
            "methods": args.methods,
            "dataset": args.datasets,
            "seed": args.seed,
            "clusters": args.clusters,
        }
        options = data_options(args)
        table = predict(
            args.source, args.results, model=args.model, confidence=args.confidence, **runs, **options
        )
        write([table], args.output)
    return 0
