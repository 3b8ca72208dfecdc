"""Cluster one data set, and write the clusters, their markers, a page and a model."""

import argparse
from pathlib import Path

from bench.cli._assignment_options import add_device
from bench.cli._data_options import add_data_options, data_options
from bench.cli._options import add_settings, cluster_count, names
from bench.cli._terminal import show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="PATH", help="a file, a folder, a card or the name of a data set")
    add(
        "--output",
        type=Path,
        required=True,
        metavar="DIR",
        help="a folder; or X.h5ad or X.h5mu for annotated cells, X.csv for clusters, X.npz for the model",
    )
    add("--method", default="concord", help="a name or file.py:Class; default: %(default)s")
    add("--clusters", type=cluster_count, metavar="K|auto", help="default: the card's number, else auto")
    add("--seed", type=int, default=0, help="default: %(default)s")
    add_settings(parser)
    add("--alternatives", type=int, default=2, metavar="N", help="other groupings to give; default: 2")
    add("--refits", type=int, default=2, metavar="N", help="fits that measure stability; default: 2")
    add("--survival", type=names, metavar="TIME,EVENT", help="two annotations, if their names do not tell")
    add_device(parser)
    add_data_options(parser)


def main(args: argparse.Namespace) -> int:
    from bench.heartbeat import working

    output = args.output.expanduser()
    with working("Starting"):
        from bench.applied.associations import CATEGORIES, EFFECTS, ROW_TOTAL, batch_remedy, may_be_batch
        from bench.applied.clustering import cluster
        from bench.applied.saving import check_destination

    check_destination(output, args.source)
    given = {name: getattr(args, name) for name in ("method", "clusters", "seed", "alternatives", "survival")}
    found = cluster(args.source, settings=dict(args.set), **given, **data_options(args))
    with working(f"Writing {output}"):
        found.save(output, args.refits)
    sure = found.associations.query("p < 0.05")
    removable = set(filter(may_be_batch, sure.loc[sure["test"] == CATEGORIES, "annotation"])) - {args.batch}
    tested = [
        f"  {name}: {EFFECTS[test]} {effect:.2f}, p {f'= {p:.1g}' if p else '< 1e-300'}"
        + (f"; {batch_remedy(name)}" if name in removable else "")
        for name, test, effect, p in sure.itertuples(index=False)
        if not name.startswith(ROW_TOTAL)
    ]
    lines = [found.summary, *found.explanation.account(found.data.train.ids)]
    if tested:
        lines += ["", "The clusters go with:", *tested[:5]]
    lines += _about_alternatives(len(found.alternatives), output)
    show([*lines, "", f"Open {output / 'index.html'}" if output.is_dir() else f"Wrote {output}"])
    return 0


def _about_alternatives(count: int, output: Path) -> list[str]:
    if not count:
        return []
    columns = ", ".join(f"alternative_{number + 1}" for number in range(count))
    if output.is_dir():
        where = f"see {columns} in {output / 'clusters.csv'}, and their markers on the page"
    elif output.suffix.lower() == ".csv":
        where = f"see {columns} in {output}"
    else:
        where = "a folder as --output gets them"
    return ["", f"The data also supports {count} other grouping{'s' if count > 1 else ''}; {where}."]
