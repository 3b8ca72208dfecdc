"""Draw one figure of the report into a PDF, SVG or PNG file."""

import argparse
from dataclasses import replace
from pathlib import Path

from bench.cli._selection_options import add_select, add_selection_options, selection
from bench.errors import InputError
from bench.report.figures import KINDS, draw

SUFFIXES = ("pdf", "svg", "png")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = "; ".join(f"{kind}: {meaning}" for kind, (_, meaning) in KINDS.items())
    parser.add_argument("kind", type=str.lower, choices=list(KINDS), metavar="KIND", help=kinds)
    parser.add_argument("--output", type=Path, required=True, metavar="FILE", help=".pdf, .svg or .png")
    parser.add_argument("--metric", metavar="NAME", help="default: acc, else neighbour_agreement")
    add_selection_options(parser)
    add_select(parser)


def main(args: argparse.Namespace) -> int:
    from bench.outputs import check_outputs, write_output
    from bench.report.figures.canvas import house_style
    from bench.report.metrics import usual_metric
    from bench.report.snapshots import selection_sentence

    path, suffix = args.output.expanduser(), args.output.suffix.lower()[1:]
    if suffix not in SUFFIXES:
        raise InputError(f"--output must end in .pdf, .svg or .png, got {args.output.name}")
    check_outputs([path])
    chosen = replace(selection(args), audience="readers")
    if chosen.runs.empty:
        raise InputError(" ".join(["there are no runs to draw.", *chosen.notes]))
    metric, *others = chosen.metrics(args.metric) or [usual_metric(chosen.runs["labelled"].any())]
    if args.metric and others:
        raise InputError("a figure shows one metric; name one")
    with house_style():
        plot = draw(args.kind, chosen, metric)
        if args.select != "final":  # In the figure itself, which may be passed on without its caption.
            plot = replace(
                plot, left_out=f"{selection_sentence(args.select, chosen.records)} {plot.left_out}"
            )
        write_output(path, plot.file(suffix))
    print(*filter(None, [plot.caption, plot.left_out, *chosen.notes]), sep="\n")
    return 0
