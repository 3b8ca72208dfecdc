"""Run one method on a suite, and print its place among the shipped reference results."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from bench.cli._grid_options import add_resource_options, resources_of
from bench.cli._options import add_results, add_tracking_uri, names, positive
from bench.errors import InputError

if TYPE_CHECKING:
    from bench.runner.plan.grid import Grid
    from bench.suites import Suite

DEFAULT_SUITE = "core"
REFERENCE_TIMEOUT = 3600.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("method", metavar="METHOD", help="file.py:Class, module:Class or a name")
    add("--suite", metavar="NAME|FILE", help=f"default: {DEFAULT_SUITE}")
    add("--datasets", type=names, action="extend", default=[], metavar="NAME,...", help="only these")
    add("--seeds", type=positive, metavar="N", help="seeds 0 to N-1 (default: the suite's)")
    add("--data-dir", type=Path, metavar="DIR", help="where the files of named data sets are")
    add("--metric", type=names, metavar="NAME,...", help="the paper's; the first ranks. Default: acc,nmi")
    add_results(parser)
    add_tracking_uri(parser)
    add_resource_options(parser)
    parser.set_defaults(timeout=REFERENCE_TIMEOUT)


def main(args: argparse.Namespace) -> int:
    from bench.files import atomic
    from bench.locations import REFERENCE
    from bench.report.api import render
    from bench.report.bibtex import bibtex
    from bench.report.metrics import metrics_named
    from bench.report.paper import PaperTable, paper_boards
    from bench.report.paper_latex import paper_latex
    from bench.report.plain import terminal
    from bench.report.rivals import Comparison, among_rivals
    from bench.runner.coordinator import execute
    from bench.runner.plan.grid import plan
    from bench.store.folder import Store
    from bench.suites import expand, load_suite

    if len(expand([args.method])) > 1:
        raise InputError(f"compare takes one method, but {args.method} names several; `run` takes many")
    suite = load_suite(args.suite or DEFAULT_SUITE)
    metrics = metrics_named(asked) if (asked := args.metric or suite.metrics) else None
    resources, store = resources_of(args), Store(args.results, must_exist=False)
    plans = [plan(grid, args.results) for grid in _grids(args, suite)]
    ours = [result.as_requested for result in execute([run for own in plans for run in own.runs], resources)]

    selection = among_rivals(ours, Store(REFERENCE).records(), suite)
    comparison = Comparison(selection, ours[0].method, metrics[0] if metrics else None)
    print(render(ours, asked))
    if comparison.has_rivals:
        print(terminal([comparison.sheet()]))
        print(comparison.summary())
    else:
        print(
            *selection.notes,
            f"{comparison.method} has no result that a rival's can be compared with.",
            sep="\n",
        )
    if absent := [name for own in plans for name, _ in own.missing]:
        print(f"Missing on this machine, so not compared: {', '.join(absent)}; see --data-dir.")

    files = {
        "table.tex": paper_latex(PaperTable.of(paper_boards(selection.grid, metrics), comparison.method)),
        "references.bib": bibtex(selection.records, lambda run: store.data_facts(run.data_key)),
    }
    folder = (
        args.results.expanduser() / "compare" / "".join(c if c.isalnum() else "_" for c in comparison.method)
    )
    for name, text in files.items():
        with atomic(folder / name) as stream:
            stream.write(text.encode())
    print(f"The paper's table is {folder / 'table.tex'}, with references.bib beside it.")
    return 0 if all(run.status in ("ok", "skipped") for run in ours) else 1


def _grids(args: argparse.Namespace, suite: "Suite") -> list["Grid"]:
    """Unless a suite was named, `--datasets` may go beyond the default one."""
    from bench.runner.plan.grid import Grid

    listed = {entry.name.lower() for entry in suite.datasets}
    beyond = [name for name in args.datasets if not args.suite and name.lower() not in listed]
    within = [name for name in args.datasets if name not in beyond]
    options, seeds = {"data_dir": args.data_dir, "device": args.device}, args.seeds or suite.seeds
    parts = [(within, args.suite or DEFAULT_SUITE)] * bool(within or not beyond) + [(beyond, None)] * bool(
        beyond
    )
    return [Grid([args.method], datasets, name, options, seeds=seeds) for datasets, name in parts]
