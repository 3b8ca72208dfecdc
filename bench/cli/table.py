"""Print the table of a results folder."""

import argparse

from bench.cli._options import names
from bench.cli._selection_options import add_select, add_selection_options, selection


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection_options(parser)
    add_select(parser)
    parser.add_argument(
        "--metric",
        type=names,
        metavar="NAME,...",
        help="acc, nmi, ari, fscore, fit_seconds, ...; default: acc, else the label-free scores",
    )
    parser.add_argument(
        "--format",
        type=str.lower,
        choices=["terminal", "markdown", "latex", "csv"],
        help="default: terminal, but latex for the paper's layout",
    )
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument(
        "--layout",
        type=str.lower,
        choices=["grid", "paper", "leaderboard"],
        dest="kind",
        help="a table a metric (the default), one table for a paper, or a rating for each method",
    )
    for flag, kind, meaning in (
        ("--published", "published", "put the papers' figures beside ours"),
        ("--audit-order", "audit", "compare file order with shuffled rows"),
        ("--fidelity", "fidelity", "one line a method: source, input, cost, departures, published ACC"),
    ):
        kinds.add_argument(flag, action="store_const", dest="kind", const=kind, help=meaning)


def main(args: argparse.Namespace) -> int:
    from bench.report.api import table_text

    format = args.format or ("latex" if args.kind == "paper" else "terminal")
    print(table_text(selection(args), args.kind or "grid", args.metric, format), end="")
    return 0
