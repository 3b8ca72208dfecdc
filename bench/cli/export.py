"""Write the cluster of every row, for each stored run, as CSV."""

import argparse

from bench.cli._assignment_options import add_assignment_options, add_confidence, add_stale, check_csv, write


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_assignment_options(parser)
    add_confidence(parser)
    add_stale(parser)


def main(args: argparse.Namespace) -> int:
    from bench.applied.stored import chosen_runs, export
    from bench.heartbeat import working
    from bench.store.folder import Store

    check_csv(args.output)
    with working("Exporting"):
        runs = chosen_runs(args.results, args.methods, args.datasets, args.seed, args.clusters, args.stale)
        store = Store(args.results)
        write((run.named(export(store, run.record, args.confidence)) for run in runs), args.output)
    return 0
