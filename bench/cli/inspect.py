"""Show how a data set is understood, and what in it is suspect."""

import argparse
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, get_args

from bench.cli._data_options import add_data_options, data_options
from bench.cli._terminal import harmless

if TYPE_CHECKING:
    from bench.data.dataset import Dataset, Split

LISTED_CLASSES = 20
LISTED_COLUMNS = 6
LISTED_OTHERS = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="NAME|PATH")
    add_data_options(parser)


def main(args: argparse.Namespace) -> int:
    from tabulate import tabulate

    from bench.data.cards import shipped
    from bench.data.checks.hazards import hazards
    from bench.data.checks.survey import surprises
    from bench.data.loading import load
    from bench.heartbeat import working

    data = load(args.dataset, **data_options(args))
    rows = f"{len(data.train)} rows" + ("" if data.test is None else f" to fit and {len(data.test)} to score")
    views = f"{len(data.views)} views" if len(data.views) > 1 else "1 view"
    summary = data.summary().rename(index=harmless, columns=lambda name: name.replace("_", " "))
    print(harmless(f"{data.name}: {rows}, {views}, {data.protocol}. {data.note}").strip() + "\n")
    print(tabulate(summary, "keys", disable_numparse=True))
    _section("Rows", _about_rows(data))
    _section("Roles", _about_roles(data))
    _section("Read as", data.findings)
    with working(f"Checking {data.name}"):
        # Loading trusts the shipped data sets.
        data = data.with_warnings(hazards(data)) if data.source in shipped() else data
        suspect = [
            f"{text} ({data.examples[text]})" if data.examples.get(text) else text for text in data.warnings
        ]
        _section("Suspect", suspect or ["nothing"])
        _section("Also", surprises(data))
    return 0


def _about_roles(data: "Dataset") -> Iterator[str]:
    """A line for each role within a file. The views come first."""
    from bench.data.names import some
    from bench.data.part import RoleName

    roles = sorted(data.roles, key=lambda role: get_args(RoleName).index(role.role))
    files = list(dict.fromkeys(role.file for role in roles))
    for role, file, names, remark in sorted(roles, key=lambda role: files.index(role.file)):
        if role == "view":
            yield f"{file}: view {remark!r}" + (f" of {some(names, LISTED_COLUMNS)}" if names else "")
        else:
            yield f"{file}: {role} {some(names, LISTED_OTHERS)}".strip() + (f" ({remark})" if remark else "")


def _section(title: str, lines: Iterable[str]) -> None:
    shown = [
        textwrap.fill(harmless(line), 110, initial_indent="  ", subsequent_indent="    ") for line in lines
    ]
    if shown:
        print(f"\n{title}:", *shown, sep="\n")


def _about_rows(data: "Dataset") -> Iterator[str]:
    ids = data.scored.ids
    yield "known by their number, from 0" if ids is None else f"known by id: {', '.join(ids[:3])}, ..."
    yield from _about_views(data.train)
    if data.scored.labels is None:
        yield "no labels" + ("" if data.n_clusters else "; a run needs --clusters K")
    elif data.test is None:
        yield from _about_classes(data, data.train, "")
    else:
        yield from _about_classes(data, data.train, "training: ")
        yield from _about_classes(data, data.test, "test: ")


def _about_views(split: "Split") -> Iterator[str]:
    """How many rows have each combination of views."""
    if split.present is None:
        return
    patterns = Counter(map(tuple, split.present.tolist())).most_common()
    for pattern, count in patterns[:LISTED_CLASSES]:
        names = [view.name for view, has in zip(split.views, pattern) if has]
        yield f"{count} have {'all views' if all(pattern) else 'only ' + ', '.join(names)}"
    if rest := patterns[LISTED_CLASSES:]:
        yield f"{sum(count for _, count in rest)} have one of {len(rest)} other combinations"


def _about_classes(data: "Dataset", split: "Split", prefix: str) -> Iterator[str]:
    import numpy as np

    from bench.data.checks.survey import row_order

    if split.labels is None:
        return
    labels = split.labels[split.labels >= 0]
    if not len(labels):
        return
    sizes = np.bincount(labels, minlength=len(data.class_names))
    span = str(sizes.min()) if sizes.min() == sizes.max() else f"{sizes.min()} to {sizes.max()}"
    yield f"{prefix}labels of {len(sizes)} classes, {span} rows each; {row_order(labels)}"
    if sizes.min() < sizes.max() or len(sizes) <= LISTED_CLASSES:
        listed = [f"{name} ({size})" for name, size in zip(data.class_names[:LISTED_CLASSES], sizes)]
        yield f"{prefix}class sizes: {', '.join(listed)}{', ...' if len(sizes) > LISTED_CLASSES else ''}"
