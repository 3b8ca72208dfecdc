"""Say what sets each cluster of stored runs apart."""

import argparse
import sys

from bench.cli._assignment_options import add_assignment_options, add_stale, check_csv, write
from bench.cli._terminal import show

KEY = [
    "Effect: Cohen's d against all other rows, in the scaled values; + is higher in the cluster.",
    "Views: the share of its rows that this view alone puts nearest to its centre.",
    "Stability: its overlap with the nearest cluster of each other seed; 1 is the same rows.",
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_assignment_options(parser)
    add_stale(parser)


def main(args: argparse.Namespace) -> int:
    from bench.applied.stored import chosen_runs, explain, stored_run
    from bench.heartbeat import working
    from bench.store.folder import Store

    check_csv(args.output)
    with working("Explaining"):
        runs = chosen_runs(args.results, args.methods, args.datasets, args.seed, args.clusters, args.stale)
        store = Store(args.results)
        finished = [record for record in store.records() if record.status == "ok"]
        explained = [(run, explain(store, run.record, finished)) for run in runs]
    piped = args.output is None and not sys.stdout.isatty()
    if args.output or piped:
        write((run.named(found.findings()) for run, found in explained), args.output, "findings")
    # One seed of each is enough to read; the stability speaks for the others.
    lines, shown = [], set()
    for run, found in explained:
        if (title := f"{run.method} on {run.dataset}") not in shown:
            shown.add(title)
            lines += [
                f"{title}, seed {run.record.seed}",
                *found.account(stored_run(store, run.record)[0]),
                "",
            ]
    show([*lines, *KEY], sys.stderr if piped else sys.stdout)
    return 0
