"""Run afresh and compare with a stored baseline; exit 1 on a regression."""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from bench.cli._grid_options import add_grid_options, add_resource_options, grid_of, resources_of
from bench.errors import InputError

if TYPE_CHECKING:
    from bench.runner.baseline import Finding
    from bench.runner.plan.grid import Run
    from bench.store.record import Record

UPDATE_SEEDS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--baseline", type=Path, required=True, metavar="FILE", help="a JSON file of scores")
    parser.add_argument(
        "--update",
        action="store_true",
        help=f"store these runs' scores in the baseline instead (default: {UPDATE_SEEDS} seeds)",
    )
    add_grid_options(parser)
    add_resource_options(parser)


def main(args: argparse.Namespace) -> int:
    return _update(args) if args.update else _check(args)


def _check(args: argparse.Namespace) -> int:
    from bench.runner.baseline import Cell, compare, read_baseline
    from bench.runner.plan.grid import plan

    baseline = read_baseline(args.baseline)
    planned = plan(grid_of(args))
    if planned.missing:
        raise InputError(f"cannot check without {', '.join(dict(planned.missing))}")
    for cell in (Cell.of(run.spec) for run in planned.runs):
        if cell.id not in baseline:
            raise InputError(
                f"{args.baseline} has no scores of {cell.label} on {cell.dataset} at {cell.effort} effort "
                "with these views and k; add them with --update"
            )
    findings = compare(_fresh_records(planned.runs, args), baseline)
    _print(findings)
    regressions = sum(finding.verdict == "regression" for finding in findings)
    print(f"Regressions: {regressions} of {len(findings)} comparisons.", file=sys.stderr)
    return 1 if regressions else 0


def _update(args: argparse.Namespace) -> int:
    from bench.runner.baseline import MIN_SEEDS, read_baseline, summarised, write_baseline
    from bench.runner.plan.grid import plan

    if (seeds := args.seeds or UPDATE_SEEDS) < MIN_SEEDS:
        raise InputError(f"a baseline needs at least {MIN_SEEDS} seeds to measure their spread, got {seeds}")
    earlier = read_baseline(args.baseline) if args.baseline.exists() else {}
    records = _fresh_records(plan(grid_of(args, seeds=seeds)).runs, args)
    if any(record.status not in ("ok", "skipped") for record in records):
        print(f"Some runs did not finish, so {args.baseline} is unchanged.", file=sys.stderr)
        return 1
    cells = summarised(records)
    write_baseline(args.baseline, (earlier | cells).values())
    print(f"Stored {len(cells)} cells of {seeds} seeds in {args.baseline}.", file=sys.stderr)
    return 0


def _fresh_records(runs: "list[Run]", args: argparse.Namespace) -> "list[Record]":
    from bench.runner.coordinator import execute

    with tempfile.TemporaryDirectory() as scratch:
        results = execute(runs, resources_of(args, results=scratch, mirrored=False))
    return [result.as_requested for result in results]


def _print(findings: "list[Finding]") -> None:
    from tabulate import tabulate

    rows = [
        (cell.label, cell.dataset, metric, stored, fresh, tolerance, verdict, reason)
        for cell, verdict, metric, stored, fresh, tolerance, reason in findings
    ]
    headers = ("method", "dataset", "metric", "stored", "fresh", "tolerance", "verdict", "reason")
    print(tabulate(rows, headers, floatfmt=".3f", disable_numparse=[0, 1] if rows else True))
