"""Tune each method, or find the number of clusters, by a score that uses no labels."""

import argparse
import json
import re
import sys
from pathlib import Path

from bench.cli._grid_options import add_grid_options, add_resource_options, grid_of, resources_of
from bench.cli._options import add_results, add_tracking_uri, names, positive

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
    from bench.report.sweeps import SCORE, Sweep, searches, trials_folder
    from bench.runner.plan.sweep import plan_sweep
    from bench.store.folder import Store

    resources = resources_of(args, results=trials_folder(args.results))
    Store(args.results, must_exist=False)  # A newer format is refused before any slow work.
    planned = plan_sweep(grid_of(args, clusters=None), args.trials, args.clusters, Path(resources.results))

    from bench.report.sweep_tables import sweep_text
    from bench.runner.coordinator import execute

    Store.create(args.results)
    results = execute(planned.runs, resources)
    Sweep(score=SCORE, runs=[result.record.id for result in results]).save(args.results)
    records = [result.as_requested for result in results]
    found = searches(records, SCORE)
    if args.json:
        chosen = {run.id for search in found if search.chosen for run in search.chosen.score.runs}
        for result in results:
            print(json.dumps({**result.flat(), "chosen": result.record.id in chosen}))
    print(sweep_text(found), file=sys.stderr if args.json else sys.stdout, flush=True)
    print(f"The trials are stored in {resources.results}; `report` shows them all.", file=sys.stderr)
    if planned.missing:
        print(f"Not on this machine: {', '.join(dict(planned.missing))}.", file=sys.stderr)
    return 0 if {record.status for record in records} <= {"ok", "skipped"} else 1
