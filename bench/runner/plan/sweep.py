"""The runs of a sweep: a plan's methods, each at several settings or numbers of clusters."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby, product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bench.errors import InputError
from bench.runner.plan.grid import Grid, Plan, Run, plan
from bench.runner.plan.settings import Variant

if TYPE_CHECKING:
    from methods.base import Method

DEFAULT_TRIALS = 6
log = logging.getLogger(__name__)


def plan_sweep(
    grid: Grid, trials: int | None, clusters: Sequence[int] = (), results: Path | None = None
) -> Plan:
    """`trials` settings a method, each at every k. Where k varies, the default is one: the method's own."""
    over_k = len(clusters) > 1
    trials = trials or (1 if over_k else DEFAULT_TRIALS)
    if clusters and min(clusters) < 2:
        raise InputError(f"--clusters must start at 2 or more, got {min(clusters)}")
    base = plan(replace(grid, clusters=max(clusters, default=None)), results)
    if grid.preset or any(run.spec.preset for run in base.runs):
        raise InputError(
            "a sweep tunes without labels, so it takes no preset: labels chose a preset's values"
        )
    _refuse_variants(base.runs)
    say_once = cache(log.info)
    runs = []
    for _, group in groupby(base.runs, lambda run: (id(run.dataset), id(run.method))):
        seeds = list(group)
        candidates = _candidates(seeds[0], trials)
        if len(candidates) < trials:
            say_once(f"{seeds[0].spec.method}: its search space allows {len(candidates)} of {trials} trials.")
        for (method, overrides), k, run in product(candidates, clusters or [seeds[0].spec.n_clusters], seeds):
            changes = {"settings": method.model_dump(mode="json"), "overrides": overrides, "n_clusters": k}
            spec = run.spec.model_copy(update=changes | ({"k_source": "sweep"} if over_k else {}))
            runs.append(replace(run, spec=spec, method=method))
    return Plan(runs, base.missing)


def _refuse_variants(runs: Sequence[Run]) -> None:
    first: dict[str, dict[str, Any]] = {}
    for run in runs:
        if first.setdefault(run.spec.method, run.spec.settings) != run.spec.settings:
            raise InputError(
                f"the suite holds several variants of {run.spec.method}, which would multiply its budget; "
                "sweep with --methods and --datasets instead"
            )


def _candidates(run: Run, count: int) -> list[tuple["Method", dict[str, Any]]]:
    """The given settings, then draws from the search space, each with its overrides.

    The order of the draws is fixed, so a larger sweep reuses every run of a smaller one.
    """
    from sklearn.model_selection import ParameterGrid

    spec, given = run.spec, run.method
    short = given.quick if spec.effort == "quick" else {}
    # What the user set stays, even at its default value.
    held = {name for name in given.model_fields_set if name in spec.overrides or name not in short}
    space = ParameterGrid(
        {name: list(values) for name, values in given.search_space.items() if name not in held}
    )
    draws = np.random.default_rng(0).permutation(len(space))
    candidates = [(given, spec.overrides)]
    for draw in draws:
        if len(candidates) == count:
            break
        variant = Variant(
            run.found, spec.effort, {name: getattr(given, name) for name in held} | space[int(draw)]
        )
        method = variant.build({})
        if all(method.model_dump() != other.model_dump() for other, _ in candidates):
            candidates.append((method, variant.overrides(method)))
    return candidates
