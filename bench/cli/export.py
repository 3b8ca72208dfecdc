"""Write the cluster of every row, for each stored run, as CSV."""

import argparse

from bench.cli._assignment_options import add_assignment_options, add_confidence, add_stale, write


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_assignment_options(parser)
    add_confidence(parser)
    add_stale(parser)


def main(args: argparse.Namespace) -> int:
    from bench.applied.assignments import chosen_runs, stored_assignments
    from bench.store.folder import Store

    runs = chosen_runs(args.results, args.methods, args.datasets, args.seed, args.clusters, args.stale)
    write(stored_assignments(Store(args.results), runs, args.confidence), args.output)
    return 0
