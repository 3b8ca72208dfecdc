"""Run one method on a suite, and print its place among the shipped reference results."""

import argparse
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from bench.cli._grid_options import add_resource_options, resources_of
from bench.cli._options import add_results, add_tracking_uri, names, positive
from bench.errors import InputError
from bench.locations import REFERENCE

if TYPE_CHECKING:
    from bench.runner.plan.grid import Grid
    from bench.suites import Suite

DEFAULT_SUITE = "customary"
REFERENCE_TIMEOUT = 3600.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "method",
        metavar="METHOD",
        help="file.py:Class, file.py:function, program.toml, module:Class or a name",
    )
    add("--suite", metavar="NAME|FILE", help=f"default: {DEFAULT_SUITE}")
    add("--datasets", type=names, action="extend", default=[], metavar="NAME,...", help="only these")
    add("--methods", type=names, action="extend", default=[], metavar="NAME,...", help="only these rivals")
    add("--seeds", type=positive, metavar="N", help="seeds 0 to N-1 (default: the suite's)")
    add("--data-dir", type=Path, metavar="DIR", help="where the files of named data sets are")
    add("--metric", type=names, metavar="NAME,...", help="the paper's; the first ranks. Default: acc,nmi")
    add_results(parser)
    add_tracking_uri(parser)
    add_resource_options(parser)
    parser.set_defaults(timeout=REFERENCE_TIMEOUT)


def main(args: argparse.Namespace) -> int:
    from bench.outputs import check_outputs, write_output
    from bench.report.api import render
    from bench.report.bibtex import bibtex
    from bench.report.metrics import metrics_named
    from bench.report.rivals import among_rivals, outcome
    from bench.report.tables.latex import latex
    from bench.report.tables.paper import paper_tables
    from bench.runner.coordinator import execute
    from bench.runner.plan.grid import plan
    from bench.store.selection import Results, matching_names
    from bench.suites import expand, load_suite

    if len(expand([args.method])) > 1:
        raise InputError(f"compare takes one method, but {args.method} names several; `run` takes many")
    suite = load_suite(args.suite or DEFAULT_SUITE)
    metrics = metrics_named(asked) if (asked := args.metric or suite.metrics) else None
    reference = Results(REFERENCE)
    matching_names({run.method for run in reference.records}, "method", args.methods)
    plans = [plan(grid, args.results) for grid in _grids(args, suite)]
    runs = [run for own in plans for run in own.runs]
    method = runs[0].spec.method
    parts = [re.sub(r"\W", "_", name) for name in (method, Path(args.suite or "").stem)]
    folder = args.results.expanduser().joinpath("compare", *parts)
    check_outputs([folder / "table.tex", folder / "references.bib"])

    ours = [result.as_requested for result in execute(runs, resources_of(args))]
    selection = among_rivals(ours, reference, suite, args.methods)
    print(render(ours, asked), outcome(selection, method, metrics[0] if metrics else None), sep="\n")
    if absent := [name for own in plans for name, _ in own.missing]:
        print(f"Missing on this machine, so not compared: {', '.join(absent)}; see --data-dir.")
    for_paper = replace(selection, audience="readers")
    write_output(folder / "table.tex", latex(paper_tables(for_paper, metrics, method)))
    write_output(folder / "references.bib", bibtex([for_paper.runs]))
    print(f"The paper's table is {folder / 'table.tex'}, with references.bib beside it.")
    return 0 if all(run.status in ("ok", "skipped") for run in ours) else 1


def _grids(args: argparse.Namespace, suite: "Suite") -> list["Grid"]:
    """Unless a suite was named, `--datasets` may name any data, and takes the views that its track has."""
    from bench.grouping import grouped
    from bench.runner.plan.grid import Grid
    from bench.suites import load_suite

    def suite_of(name: str) -> str | None:
        tracks = (
            track
            for track in (DEFAULT_SUITE, "core")
            for entry in load_suite(track).datasets
            if entry.name == name.lower()
        )
        return args.suite or next(tracks, None)

    parts = [(own, suite_of(own[0])) for own in grouped(args.datasets, suite_of)] or [
        ([], args.suite or DEFAULT_SUITE)
    ]
    options, seeds = {"data_dir": args.data_dir, "device": args.device}, args.seeds or suite.seeds
    return [Grid([args.method], datasets, name, options, seeds=seeds) for datasets, name in parts]
