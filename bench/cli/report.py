"""Write an HTML report of a results folder, with every table and figure as a file."""

import argparse
from pathlib import Path

from bench.cli._selection_options import add_selection_options, selection


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection_options(parser)
    parser.add_argument(
        "--output", type=Path, metavar="DIR", help="default: `report` in your results folder, else here"
    )


def main(args: argparse.Namespace) -> int:
    chosen = selection(args)

    from bench.report.page.writing import write_report

    print(write_report(chosen, args.output))
    return 0
