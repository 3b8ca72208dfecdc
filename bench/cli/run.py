"""Run methods on data sets with several seeds, and print the table."""

import argparse
import json
import sys
from collections import Counter
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any, TextIO

from bench.cli._grid_options import add_grid_options, add_resource_options, grid_of, resources_of
from bench.cli._options import add_results, add_tracking_uri

if TYPE_CHECKING:
    from bench.runner.plan.grid import Plan

_TELLING = ("overrides", "views", "corruption", "row_order")
"""A dry run shows these only where they tell runs apart."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_grid_options(parser)
    add_resource_options(parser)
    add_results(parser)
    add_tracking_uri(parser)
    add = parser.add_argument
    add("--json", action="store_true", help="print one JSON object a run; the table goes to standard error")
    add("--dry-run", action="store_true", help="list what would run, be reused or be skipped, and why")
    add("--audit-order", action="store_true", help="also run in file order, and report the difference")
    add("--force", action="store_true", help="run again what is stored")
    add(
        "--debug",
        action="store_true",
        help="run in this process, with printing and breakpoints; store nothing",
    )
    add("--save-models", action="store_true", help="keep models of over 20 MB too, for `predict`")


def _print_json(row: dict[str, Any], stream: TextIO) -> None:
    print(json.dumps(row), file=stream, flush=True)


def main(args: argparse.Namespace) -> int:
    from bench.runner.plan.grid import plan
    from bench.store.folder import Store

    resources = resources_of(args)
    Store(args.results, must_exist=False)  # A newer format is refused before any slow work.
    planned = plan(grid_of(args, audit_order=args.audit_order), args.results)
    if args.dry_run:
        return _dry_run(planned, args)

    from bench.report.api import render
    from bench.report.metrics import metrics_named
    from bench.runner.coordinator import execute
    from bench.suites import load_suite

    metrics = (load_suite(args.suite).metrics or None) if args.suite else None
    if metrics:
        metrics_named(metrics)  # A misspelt one is refused before the runs, not after them.
    output = sys.stdout
    # Under --debug a method prints in this process, which must not spoil --json.
    with redirect_stdout(sys.stderr if args.json else output):
        results = execute(
            planned.runs, resources, lambda result: _print_json(result.flat(), output) if args.json else None
        )
    records = [result.as_requested for result in results]
    print(
        render(records, metrics, suite=args.suite), file=sys.stderr if args.json else sys.stdout, flush=True
    )
    counts = Counter(record.status for record in records)
    summary = ", ".join(f"{count} {status}" for status, count in counts.items())
    reused = sum(result.reused for result in results)
    kept = "Nothing was stored" if args.debug else f"Stored in {args.results}"
    print(f"Runs: {summary} ({reused} reused). {kept}.", file=sys.stderr)
    if planned.missing:
        print(f"Not on this machine: {', '.join(dict(planned.missing))}.", file=sys.stderr)
    return 0 if counts.keys() <= {"ok", "skipped"} else 1


def _dry_run(planned: "Plan", args: argparse.Namespace) -> int:
    from tabulate import tabulate

    from bench.runner.results import decide
    from bench.store.folder import Store

    store, resources = Store(args.results, must_exist=False), resources_of(args)
    rows: list[dict[str, Any]] = []
    for run in planned.runs:
        action, reason, _ = decide(run, store, resources)
        about = run.spec.model_dump(include={"method", "dataset", "seed", *_TELLING})
        rows.append({**about, "action": action, "reason": reason})
    rows += [{"dataset": name, "action": "skip", "reason": lack} for name, lack in planned.missing]
    if args.json:
        for row in rows:
            _print_json(row, sys.stdout)
    else:
        print(tabulate(_dry_run_cells(rows), "keys", disable_numparse=True))
    counts = Counter(row["action"] for row in rows)
    print(f"{counts['run']} to run, {counts['reuse']} to reuse, {counts['skip']} to skip.", file=sys.stderr)
    return 0


def _dry_run_cells(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    varying = [name for name in _TELLING if len({str(row[name]) for row in rows if name in row}) > 1]
    columns = ["method", "dataset", *varying, "seed", "action", "reason"]
    return [{name: row.get(name) for name in columns} for row in rows]
