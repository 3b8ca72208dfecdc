"""From a request to the runs of its grid. Everything that can be wrong with a request is found here."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import TYPE_CHECKING, Any, Literal

from bench.data.dataset import Dataset
from bench.data.loading import load
from bench.errors import InputError, MissingData
from bench.record import Effort, RowOrder, RunSpec
from bench.runner.settings import Variant, variants
from bench.suites import DataEntry, MethodEntry, Suite, expand, load_preset, load_suite

if TYPE_CHECKING:
    from methods.base import Method

DEFAULT_SEEDS = 3
MAX_SEEDS = 1000
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Grid:
    """What to run. A field left at None or empty takes the suite's value."""

    methods: Sequence[str | MethodEntry] = ()
    datasets: Sequence[Any] = ()
    suite: str | None = None
    data_options: Mapping[str, Any] = field(default_factory=dict)
    clusters: int | None = None
    seeds: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    """By `method.setting`, or by `setting` for every method that has it."""
    effort: Effort | None = None
    preset: str | None = None
    precision: Literal["float32", "bfloat16"] = "float32"
    audit_order: bool = False


@dataclass(frozen=True, eq=False)
class Run:
    spec: RunSpec
    method: "Method"
    dataset: Dataset


@dataclass(frozen=True)
class Plan:
    runs: list[Run]
    missing: list[tuple[str, str]]
    """A suite's data sets that are not on this machine, each with what it lacks."""


def plan(grid: Grid) -> Plan:
    suite_name = grid.suite or (None if grid.datasets else "starter")
    suite = load_suite(suite_name) if suite_name else Suite.model_construct(datasets=[])
    entries = _method_entries(grid, suite)
    seeds = grid.seeds if grid.seeds is not None else suite.seeds or DEFAULT_SEEDS
    if not 1 <= seeds <= MAX_SEEDS:
        raise InputError(f"--seeds must be from 1 to {MAX_SEEDS}, got {seeds}")
    preset_name = grid.preset or suite.preset
    preset = load_preset(preset_name) if preset_name else {}
    if suite.note:
        log.info("%s", suite.note)
    # Data comes before the methods: bad input is then refused without waiting for torch.
    data, missing = _load_data(grid, suite)
    chosen = variants(entries, grid.settings, grid.effort or suite.effort)
    orders: list[RowOrder] = ["shuffled", "file"] if grid.audit_order else ["shuffled"]
    runs = []
    for (dataset, k, k_source), variant in product(data, chosen):
        tuned = preset.get(variant.name, {}).get(dataset.name, {})
        method = variant.build(tuned)
        shared = {
            **_about_method(variant, method, dataset),
            **_about_data(dataset),
            "preset": str(preset_name) if tuned else None,
            "precision": grid.precision,
            "n_clusters": k,
            "k_source": k_source,
        }
        for seed, order in product(range(seeds), orders):
            runs.append(Run(RunSpec(**shared, seed=seed, row_order=order), method, dataset))
    return Plan(runs, missing)


def _method_entries(grid: Grid, suite: Suite) -> list[MethodEntry]:
    def expanded(entries: Sequence[str | MethodEntry]) -> Iterator[MethodEntry]:
        for entry in entries:
            entry = MethodEntry(name=entry) if isinstance(entry, str) else entry
            yield from (entry.model_copy(update={"name": name}) for name in expand([entry.name]))

    in_suite = list(expanded(suite.methods))
    # A method chosen from a suite keeps the suite's variants of it.
    entries = [
        variant
        for entry in expanded(grid.methods)
        for variant in [own for own in in_suite if own.name == entry.name and not entry.set] or [entry]
    ] or in_suite
    if not entries:
        raise InputError(
            "say which methods to run: --methods all, or names from `python -m bench list methods`"
        )
    return entries


def _load_data(grid: Grid, suite: Suite) -> tuple[list[tuple[Dataset, int, str]], list[tuple[str, str]]]:
    given = {name: value for name, value in grid.data_options.items() if value is not None}
    data, missing = [], []
    for entry in _suite_entries(grid, suite):
        options = entry.model_dump(include={"views", "split", "scaling"}, exclude_none=True)
        try:
            data.append(_with_k(load(entry.name, **options | given), grid.clusters, entry.clusters))
        except MissingData as error:
            log.warning("Going on without %s: %s", entry.name, error)
            missing.append((entry.name, str(error)))
    if missing and not data:
        raise InputError(f"no data of suite {grid.suite} is on this machine; see above, and --data-dir")
    if not grid.suite:
        data += [_with_k(load(source, **given), grid.clusters, None) for source in grid.datasets]
    for dataset, _, _ in data:
        for warning in dataset.warnings:
            log.warning("%s: %s", dataset.name, warning)
    return data, missing


def _suite_entries(grid: Grid, suite: Suite) -> list[DataEntry]:
    """With a suite, `--datasets` picks among its data sets."""
    if not (grid.suite and grid.datasets):
        return suite.datasets
    names = {entry.name.lower() for entry in suite.datasets}
    wanted = {str(name).lower() for name in grid.datasets}
    if strangers := sorted(wanted - names):
        raise InputError(
            f"suite {grid.suite} has no data set {strangers[0]!r}, only {', '.join(sorted(names))}"
        )
    return [entry for entry in suite.datasets if entry.name.lower() in wanted]


def _with_k(dataset: Dataset, asked: int | None, in_suite: int | None) -> tuple[Dataset, int, str]:
    classes = None if dataset.scored.labels is None else len(dataset.class_names)
    sources = [(asked, "user"), (in_suite, "user"), (dataset.n_clusters, "card"), (classes, "labels")]
    for k, source in sources:
        if k is not None:
            if not 2 <= k <= len(dataset.train):
                origin = "--clusters" if source == "user" else f"its {source}"
                raise InputError(
                    f"{dataset.name}: the number of clusters must be from 2 to its {len(dataset.train)} "
                    f"rows, but {origin} gave {k}"
                )
            return dataset, k, source
    raise InputError(
        f"{dataset.name} has no labels, so say how many clusters to find with --clusters K; "
        "`python -m bench sweep` can suggest a number"
    )


def _about_method(variant: Variant, method: "Method", dataset: Dataset) -> dict[str, Any]:
    return {
        "method": variant.name,
        "revision": variant.found.revision,
        "method_reference": variant.found.reference,
        "method_file": variant.found.file,
        "effort": variant.effort,
        "settings": method.model_dump(mode="json"),
        "overrides": variant.overrides(method),
        "uses_class_names": method.info.uses_class_names,
        "extended": dataset.protocol == "held-out" and not method.info.inductive,
    }


def _about_data(dataset: Dataset) -> dict[str, Any]:
    return {
        "dataset": dataset.name,
        "data_digest": dataset.digest,
        "data_note": dataset.note,
        "split": dataset.split,
        "protocol": dataset.protocol,
        "views": [facts.name for facts in dataset.view_facts],
        "scaling": [facts.scaling for facts in dataset.view_facts],
        "n_views": len(dataset.view_facts),
        "n_samples": len(dataset.scored),
        "n_fitted": len(dataset.train),
    }
