"""From a request to the runs of its grid. Everything that can be wrong with a request is found here."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from bench.corruptions import Asked, corruptions_named, kind_and_amount
from bench.data.dataset import Dataset
from bench.data.loading import load
from bench.data.request import Request
from bench.errors import InputError, MissingData
from bench.heartbeat import working
from bench.mapped_files import changed_file
from bench.method_lookup import FoundMethod
from bench.revisions import EXTENSION_REVISION, revision_of
from bench.runner.corrupting import RunData, check_corruptible, run_data
from bench.runner.plan.cluster_count import ClusterCount, Clusters
from bench.runner.plan.settings import RequestedMethod, Variant, variants
from bench.store.folder import Store
from bench.store.record import Effort, RowOrder, RunSpec
from bench.suites import DataEntry, MethodEntry, Suite, expand, load_preset, load_suite

if TYPE_CHECKING:
    from methods.base import Method

DEFAULT_SEEDS = 3
MAX_SEEDS = 1000
USUAL_ROWS = 2000
SLOW_ABOVE = {"quadratic": (2, 50_000), "cubic": (3, 5000)}
"""By a method's cost: the power of n, and the rows above which the user is warned."""
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Grid:
    """What to run. A field left at None or empty takes the suite's value."""

    methods: Sequence[Any] = ()
    """Names, import paths, a suite's entries, classes or instances."""
    datasets: Sequence[Any] = ()
    suite: str | None = None
    data_options: Mapping[str, Any] = field(default_factory=dict)
    clusters: Clusters | list[int] = None
    seeds: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    """By `method.setting`, or by `setting` for every method that has it."""
    effort: Effort | None = None
    preset: str | None = None
    precision: Literal["float32", "bfloat16"] = "float32"
    audit_order: bool = False
    vary: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """Values to try, named as `settings` are."""
    trials: int | None = None
    """For a sweep: how many settings of each method to draw from its search space."""
    corrupt: Asked = ()


@dataclass(frozen=True, eq=False)
class Run:
    spec: RunSpec
    method: "Method"
    dataset: Dataset
    """As it was loaded, without the run's corruption."""
    found: FoundMethod

    @property
    def given(self) -> RunData:
        return run_data(self.dataset, self.spec.corruption, self.spec.seed)

    @property
    def can_predict(self) -> bool:
        """Whether its model could serve new rows, which have no views of noise."""
        return self.spec.n_views == len(self.spec.views)


@dataclass(frozen=True)
class Plan:
    runs: list[Run]
    missing: list[tuple[str, str]]
    """A suite's data sets that are not on this machine, each with what it lacks."""


@working("Reading the data and planning the runs")
def plan(grid: Grid, results: Path | str | None = None) -> Plan:
    """`results` is only read, to learn which files the stored runs of a user's method imported."""
    suite_name = grid.suite or (None if grid.datasets else "starter")
    suite = load_suite(suite_name) if suite_name else Suite.model_construct(datasets=[])
    requested = _requested_methods(grid, suite)
    corruptions = corruptions_named(grid.corrupt or suite.corrupt)
    seeds = grid.seeds if grid.seeds is not None else suite.seeds or DEFAULT_SEEDS
    if not (isinstance(seeds, Integral) and 1 <= seeds <= MAX_SEEDS):
        raise InputError(f"--seeds says how many seeds to run, from 1 to {MAX_SEEDS}; got {seeds!r}")
    preset_name = grid.preset or suite.preset
    if preset_name and grid.trials:
        raise InputError(
            "a sweep tunes without labels, so it takes no preset: labels chose a preset's values"
        )
    preset = load_preset(preset_name) if preset_name else {}
    if suite.note:
        log.info("%s", suite.note)
    # Data comes before the methods: bad input is then refused without waiting for torch.
    data, missing = _load_data(grid, suite)
    for loaded, asked in product(data, filter(None, corruptions)):
        check_corruptible(loaded.dataset, asked)
    chosen = variants(requested, grid.settings, grid.vary, grid.effort or suite.effort)
    if grid.trials:
        chosen = _trials(chosen, grid.trials)
    about_code = _about_code({variant.found for variant in chosen}, results)
    orders: list[RowOrder] = ["shuffled", "file"] if grid.audit_order else ["shuffled"]
    runs: dict[tuple[str, str], Run] = {}
    for (dataset, counts, options), corruption, variant in product(data, corruptions, chosen):
        tuned = preset.get(variant.name, {}).get(dataset.name, {})
        method = variant.build(tuned)
        shared = {
            **about_code[variant.found],
            **_about_method(variant, method, dataset),
            **_about_data(dataset, corruption),
            "data_options": options,
            "preset": str(preset_name) if tuned else None,
            "precision": grid.precision,
        }
        for count, seed, order in product(counts, range(seeds), orders):
            spec = RunSpec(
                **shared, **count.fields(method.info, corruption, seed), seed=seed, row_order=order
            )
            runs.setdefault((spec.id, dataset.name), Run(spec, method, dataset, variant.found))
    for warning in dict.fromkeys(filter(None, map(_slowness, runs.values()))):
        log.warning("%s", warning)
    if grid.preset:
        _say_what_is_untuned(grid.preset, [run.spec for run in runs.values() if not run.spec.preset])
    return Plan(list(runs.values()), missing)


def _requested_methods(grid: Grid, suite: Suite) -> list[RequestedMethod]:
    def expanded(entries: Sequence[Any]) -> Iterator[RequestedMethod]:
        for entry in entries:
            entry = MethodEntry(name=entry) if isinstance(entry, str) else entry
            if isinstance(entry, MethodEntry):
                yield from (RequestedMethod(name, entry.set) for name in expand([entry.name]))
            else:
                yield entry if isinstance(entry, RequestedMethod) else RequestedMethod.of(entry)

    in_suite = list(expanded(suite.methods))
    # A method chosen from a suite keeps the suite's variants of it.
    wanted = [
        variant
        for entry in expanded(grid.methods)
        for variant in [own for own in in_suite if own.method == entry.method and not entry.settings]
        or [entry]
    ] or in_suite
    if not wanted:
        raise InputError(
            "say which methods to run: --methods all, or names from `multiview-bench list methods`"
        )
    return wanted


def _trials(chosen: Sequence[Variant], count: int) -> list[Variant]:
    names = [variant.name for variant in chosen]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise InputError(
            f"the suite holds several variants of {repeated}, which would multiply its budget; "
            "sweep with --methods and --datasets instead"
        )
    return [trial for variant in chosen for trial in variant.trials(count)]


def _say_what_is_untuned(preset: str, untuned: Sequence[RunSpec]) -> None:
    for method in dict.fromkeys(spec.method for spec in untuned):
        names = ", ".join(dict.fromkeys(spec.dataset for spec in untuned if spec.method == method))
        log.warning(
            "Preset %s has no settings for %s on %s, so it keeps its defaults.", preset, method, names
        )


def _slowness(run: Run) -> str | None:
    cost, rows = run.method.info.cost, run.spec.n_fitted
    if cost not in SLOW_ABOVE or rows <= SLOW_ABOVE[cost][1]:
        return None
    return (
        f"Warning: the time of {run.spec.method} is {cost} in the rows, so the {rows:,} of "
        f"{run.spec.dataset} may take {(rows / USUAL_ROWS) ** SLOW_ABOVE[cost][0]:,.0f} times as long as "
        f"{USUAL_ROWS:,} would. --timeout SECONDS sets a limit."
    )


class _Loaded(NamedTuple):
    dataset: Dataset
    counts: list[ClusterCount]
    options: dict[str, list[str]] | None


def _load_data(grid: Grid, suite: Suite) -> tuple[list[_Loaded], list[tuple[str, str]]]:
    asked = {name: value for name, value in grid.data_options.items() if value is not None}
    data, missing = [], []

    def add(source: Any, options: Mapping[str, Any], clusters: Clusters | list[int]) -> None:
        dataset = load(source, **options)
        changed_file(view for split in dataset.splits for view in split.views)  # From here on it is watched.
        values: Sequence[Clusters] = clusters if isinstance(clusters, list) else [clusters]
        counts = [ClusterCount(dataset, k, len(values) > 1) for k in values]
        data.append(_Loaded(dataset, counts, _as_typed(options) if isinstance(source, str | Path) else None))
        for warning in dataset.warnings:
            log.warning("%s: %s", dataset.name, warning)

    for entry in _suite_entries(grid, suite):
        options = entry.model_dump(exclude={"name", "clusters"}, exclude_none=True)
        try:
            add(entry.name, options | asked, entry.clusters if grid.clusters is None else grid.clusters)
        except MissingData as error:
            log.warning("Going on without %s: %s", entry.name, error)
            missing.append((entry.name, str(error)))
    if missing and not data:
        raise InputError(f"no data of suite {grid.suite} is on this machine; see above, and --data-dir")
    for source in () if grid.suite else grid.datasets:
        add(source, asked, grid.clusters)
    return data, missing


def _as_typed(options: Mapping[str, Any]) -> dict[str, list[str]]:
    """`...` stands for an object in memory. The options that only say where things are do not count."""
    given = {name: value for name, value in options.items() if name not in ("name", "data_dir", "device")}
    request = Request.of(given)
    typed: dict[str, list[str]] = {}
    for name in given:
        value = getattr(request, name)
        if isinstance(value, bool):
            typed |= {name: []} if value else {}
            continue
        values = value if name != "labels" and isinstance(value, list | tuple) else [value]
        typed[name] = [str(each) if isinstance(each, str | int | Path) else "..." for each in values]
    return typed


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


def _about_code(methods: set[FoundMethod], results: Path | str | None) -> dict[FoundMethod, dict[str, Any]]:
    any_own = any(found.file for found in methods)
    stored = Store(results, must_exist=False).records() if results and any_own else []
    about = {}
    for found in methods:
        info = found.cls.info
        revision, code = str(info.revision), found.code
        if found.file:
            earlier = (record for record in stored if record.method == info.name)
            revision, code = revision_of(info.revision, found.file, found.code, earlier)
        about[found] = {
            "method": info.name,
            "revision": revision,
            "method_reference": found.reference,
            "method_file": found.file,
            "method_code": code,
        }
    return about


def _about_method(variant: Variant, method: "Method", dataset: Dataset) -> dict[str, Any]:
    extended = dataset.protocol == "held-out" and not method.info.inductive
    return {
        "effort": variant.effort,
        "settings": method.model_dump(mode="json"),
        "overrides": variant.overrides(method),
        "uses_class_names": method.info.uses_class_names,
        "extended": extended,
        "extension": EXTENSION_REVISION if extended else 1,
    }


def _about_data(dataset: Dataset, corruption: str | None) -> dict[str, Any]:
    kind, amount = kind_and_amount(corruption) if corruption else ("", 0)
    return {
        "corruption": corruption,
        "dataset": dataset.name,
        "data_digest": dataset.digest,
        "data_note": dataset.note,
        "split": dataset.split,
        "protocol": dataset.protocol,
        "views": [facts.name for facts in dataset.view_facts],
        "scaling": [facts.scaling for facts in dataset.view_facts],
        "n_views": len(dataset.view_facts) + (int(amount) if kind == "noise_views" else 0),
        "n_samples": len(dataset.scored),
        "n_fitted": len(dataset.train),
    }
