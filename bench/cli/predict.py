"""Assign new rows or images to the clusters of stored runs."""

import argparse
from pathlib import Path

from bench.cli._assignment_options import add_assignment_options, add_confidence, write
from bench.cli._data_options import add_file_options, data_options
from bench.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="PATH", help="the new rows, laid out as the fitted data was")
    add_assignment_options(parser)
    add_confidence(parser)
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    add_file_options(parser)


def main(args: argparse.Namespace) -> int:
    from bench.applied.assignments import chosen_runs
    from bench.applied.prediction import predictions
    from bench.data.locate.paths import data_files
    from bench.store.folder import Store

    source = Path(args.source).resolve()
    if args.output and args.output.resolve() in (data_files(source) if source.is_dir() else [source]):
        raise InputError(f"--output {args.output} would overwrite the input")
    runs = chosen_runs(args.results, args.methods, args.datasets, args.seed, args.clusters)
    write(
        predictions(args.source, Store(args.results), runs, data_options(args), args.confidence), args.output
    )
    return 0
