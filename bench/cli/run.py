"""Run methods on data sets with several seeds, and print the table."""

import argparse
import json
import sys
from collections import Counter
from contextlib import closing, redirect_stdout
from typing import TYPE_CHECKING, Any, TextIO

from bench.cli._grid_options import add_grid_options, add_resource_options, grid_of, resources_of
from bench.cli._options import add_results, add_tracking_uri
from bench.runner.process.resources import Resources

if TYPE_CHECKING:
    from bench.runner.plan.grid import Plan
    from bench.runner.process.launcher import Launcher
    from bench.runner.results import Result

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
    from bench.runner.process.launcher import Launcher

    resources = resources_of(args)
    with closing(Launcher()) as launcher:
        if not (args.dry_run or args.debug or args.scheduler or args.results.expanduser().exists()):
            _start_early(launcher, args.methods)
        from bench.runner.plan.grid import plan
        from bench.store.folder import Store

        Store(args.results, must_exist=False)  # A newer format is refused before any slow work.
        planned = plan(grid_of(args, audit_order=args.audit_order), args.results)
        return _dry_run(planned, args) if args.dry_run else _run(planned, args, resources, launcher)


def _start_early(launcher: "Launcher", methods: list[str]) -> None:
    """A new folder has nothing to reuse, so the runs' libraries may as well load while ours do."""
    from bench.runner.plan.libraries import built_in_uses_torch
    from bench.suites import expand
    from methods.catalogue import catalogue

    for with_torch in {built_in_uses_torch(name) for name in expand(methods) if name in catalogue()}:
        launcher.ready(("torch",) if with_torch else ())


def _run(planned: "Plan", args: argparse.Namespace, resources: Resources, launcher: "Launcher") -> int:
    from bench.report.api import render
    from bench.report.metrics import metrics_named
    from bench.runner.coordinator import executed
    from bench.suites import load_suite

    metrics = (load_suite(args.suite).metrics or None) if args.suite else None
    if metrics:
        metrics_named(metrics)  # A misspelt one is refused before the runs, not after them.
    output = sys.stdout

    def on_result(result: "Result") -> None:
        if args.json:
            _print_json(result.flat(), output)

    # With --json, neither the table nor what a method prints under --debug may reach standard output.
    with (
        redirect_stdout(sys.stderr if args.json else output),
        executed(planned.runs, resources, on_result, launcher) as results,
    ):
        print(render([result.as_requested for result in results], metrics, suite=args.suite), flush=True)
    return summarise(results, planned, "Nothing was stored" if args.debug else f"Stored in {args.results}")


def summarise(results: "list[Result]", planned: "Plan", kept: str) -> int:
    """Print the last lines, and give the exit status."""
    counts = Counter(result.record.status for result in results)
    summary = ", ".join(f"{count} {status}" for status, count in counts.items())
    print(f"Runs: {summary} ({sum(result.reused for result in results)} reused). {kept}.", file=sys.stderr)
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
