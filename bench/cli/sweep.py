"""Tune each method, or find the number of clusters, by a score that uses no labels."""

import argparse
import json
import re
import sys

from bench.cli._grid_options import add_grid_options, add_resource_options, grid_of, resources_of
from bench.cli._options import add_results, add_tracking_uri, names, positive

DEFAULT_TRIALS = 6
MOST_VALUES_OF_K = 200


def cluster_counts(text: str) -> list[int]:
    """Numbers and inclusive ranges, as in `2-6,8,10`."""
    found = [re.fullmatch(r"(\d+)(?:\s*(?:-|–|\.\.|:)\s*(\d+))?", part) for part in names(text)]
    ranges = [range(int(match[1]), int(match[2] or match[1]) + 1) for match in found if match]
    if not found or len(ranges) < len(found) or not all(ranges):
        raise argparse.ArgumentTypeError(
            f"expected numbers or rising ranges, such as 2-10,15,20, got {text!r}"
        )
    if sum(span.stop - span.start for span in ranges) > MOST_VALUES_OF_K:
        raise argparse.ArgumentTypeError(f"at most {MOST_VALUES_OF_K} values; list some, as in 10,20,40,80")
    return sorted({k for span in ranges for k in span})


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to vary").add_argument
    add("--trials", type=positive, metavar="N", help="settings a method (default: 6, or 1 where k varies)")
    add("--clusters", type=cluster_counts, default=[], metavar="K,K-K,...", help="such as 2-10 or 10,20,40")
    add_grid_options(parser, sweeping=True)
    add_resource_options(parser)
    add_results(parser)
    add_tracking_uri(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object a run, with `chosen`")
    parser.add_argument("--save-models", action="store_true", help="keep models of over 20 MB too")


def main(args: argparse.Namespace) -> int:
    from bench.cli.run import summarise
    from bench.runner.coordinator import execute
    from bench.runner.plan.grid import plan
    from bench.runner.trials import trial_table, trials_text

    trials = args.trials or (1 if len(args.clusters) > 1 else DEFAULT_TRIALS)
    planned = plan(grid_of(args, clusters=args.clusters or None, trials=trials), args.results)
    results = execute(planned.runs, resources_of(args))
    table = trial_table([result.as_requested for result in results])
    if args.json:
        chosen = set(table.runs[table.chosen].explode())
        for result in results:
            print(json.dumps({**result.flat(), "chosen": result.record.id in chosen}))
    print(trials_text(table), file=sys.stderr if args.json else sys.stdout, flush=True)
    return summarise(results, planned, f"Stored in {args.results}")
