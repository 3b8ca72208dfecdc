"""Say what sets each cluster of stored runs apart."""

import argparse
import sys
from typing import TYPE_CHECKING

from bench.cli._assignment_options import add_assignment_options, add_stale, write

if TYPE_CHECKING:
    from bench.applied.assignments import NamedRun
    from bench.applied.explanation import Explanation

SHOWN_FEATURES = 5
KEY = """\
Effect: Cohen's d against all other rows, in the scaled values; + is higher in the cluster.
Views: the share of its rows that this view alone puts nearest to its centre.
Stability: its overlap with the nearest cluster of each other seed; 1 is the same rows."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_assignment_options(parser)
    add_stale(parser)


def main(args: argparse.Namespace) -> int:
    from bench.applied.assignments import chosen_runs
    from bench.applied.explanation import explain
    from bench.store.folder import Store

    runs = chosen_runs(args.results, args.methods, args.datasets, args.seed, args.clusters, args.stale)
    store = Store(args.results)
    finished = [record for record in store.records() if record.status == "ok"]
    explained = [(run, explain(store, run.record, finished)) for run in runs]
    piped = args.output is None and not sys.stdout.isatty()
    if args.output or piped:
        frames = (found.findings().round(4).assign(**run.about) for run, found in explained)
        columns = ["method", "dataset", "seed", "cluster", "view", "feature", "effect"]
        write((frame[columns] for frame in frames), args.output, "findings")
    # One seed of each is enough to read; the stability speaks for the others.
    accounts: dict[tuple[str, str], str] = {}
    for run, found in explained:
        accounts.setdefault((run.method, run.dataset), _account(run, found))
    print(*accounts.values(), KEY, sep="\n\n", file=sys.stderr if piped else sys.stdout)
    return 0


def _account(run: "NamedRun", found: "Explanation") -> str:
    lines, findings = (
        [f"{run.method} on {run.dataset}, seed {run.record.seed}"],
        found.findings(SHOWN_FEATURES),
    )
    for cluster, size in found.sizes.items():
        stability = "" if found.stability is None else f", stability {found.stability[cluster]:.2f}"
        support = found.support.loc[cluster].dropna().sort_values(ascending=False, kind="stable")
        lines += ["", f"Cluster {cluster}: {size:,} rows ({size / found.sizes.sum():.0%}){stability}"]
        lines += [
            f"  {line.effect:+7.2f}  {line.feature} ({line.view})"
            for line in findings[findings.cluster == cluster].itertuples()
        ]
        lines.append("  views: " + ", ".join(f"{view} {share:.0%}" for view, share in support.items()))
        lines.append("  typical rows: " + ", ".join(found.typical[cluster]))
    return "\n".join(lines)
