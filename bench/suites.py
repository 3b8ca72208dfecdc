"""Suites and presets: named grids and label-tuned settings, kept as TOML."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import product
from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, RootModel

from bench.corruptions import corruptions_named
from bench.errors import InputError, unknown
from bench.files import read_toml
from bench.locations import PRESETS, SUITES
from bench.store.record import Effort, settings_text
from methods.catalogue import catalogue, registered

MOST_COMBINATIONS = 10_000
TRACKS = ("core", "customary", "foundation", "missing_views")
"""The suites that have a leaderboard of reference results."""
_bare_name = BeforeValidator(lambda entry: {"name": entry} if isinstance(entry, str) else entry)


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class MethodEntry(_Strict):
    name: str
    set: dict[str, Any] = {}
    label: str | None = None
    """What tables call its row, such as "w/o reconstruction"."""
    latex: str | None = None
    """What LaTeX tables print in its place, exactly as written, so that it may hold maths."""
    vary: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    """Values to try, by setting. `load_suite` gives an entry for each combination instead."""

    def multiplied(self) -> Iterator["MethodEntry"]:
        for values in combinations(self.vary):
            label = f"{self.label} ({settings_text(values)})" if self.label and values else self.label
            latex = None if values else self.latex
            yield self.model_copy(
                update={"set": self.set | values, "label": label, "latex": latex, "vary": {}}
            )


class DataEntry(_Strict):
    name: str
    views: list[str] | None = None
    split: Literal["train", "test"] | None = None
    scaling: str | None = None
    rows: Literal["all", "shared"] | None = None
    fill: Literal["median"] | None = None
    encode: str | list[str] | None = None
    clusters: int | Literal["auto"] | None = None


class Suite(_Strict):
    title: str = ""
    note: str = ""
    effort: Effort = "full"
    seeds: int | None = Field(default=None, ge=1)
    preset: str | None = None
    metrics: list[str] | None = None
    """What its table shows, unless `--metric` says otherwise."""
    methods: list[Annotated[MethodEntry, _bare_name]] = []
    datasets: list[Annotated[DataEntry, _bare_name]] = Field(min_length=1)
    corrupt: str | list[str] | dict[str, float | list[float]] = []
    """As `--corrupt` takes them."""

    @property
    def corruptions(self) -> list[str | None]:
        return corruptions_named(self.corrupt)


class Preset(RootModel[dict[str, dict[str, dict[str, Any]]]]):
    """Settings by method, then by data set."""


def combinations(values: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    if (count := prod(map(len, values.values()))) > MOST_COMBINATIONS:
        raise InputError(
            f"varying {', '.join(values)} makes {count} settings; the most is {MOST_COMBINATIONS}"
        )
    return [dict(zip(values, chosen)) for chosen in product(*values.values())]


def expand(patterns: Iterable[str]) -> list[str]:
    """`all`, names and globs as the names of built-in and registered methods; import paths as they are."""
    references = []
    for pattern in patterns:
        if ":" in pattern or "." in pattern:
            references.append(pattern)
            continue
        glob = "*" if pattern.lower() == "all" else pattern.lower()
        known = [*catalogue(), *registered()]
        matches = [name for name in known if fnmatchcase(name.lower(), glob)]
        if not matches:
            raise unknown("method", pattern, known)
        references += matches
    return list(dict.fromkeys(references))


def shipped(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def _locate(name: str | Path, folder: Path, kind: str) -> Path:
    if path := shipped(folder).get(str(name).lower()):
        return path
    if Path(str(name)).is_file():
        return Path(name)
    raise unknown(kind, str(name), shipped(folder))


def load_suite(name: str | Path) -> Suite:
    """A shipped suite or a file, whose own data paths count from its folder."""
    path = _locate(name, SUITES, "suite")
    suite = read_toml(path, Suite)
    datasets = [
        entry.model_copy(update={"name": str(beside)})
        if (beside := path.parent / entry.name).exists()
        else entry
        for entry in suite.datasets
    ]
    methods = [variant for entry in suite.methods for variant in entry.multiplied()]
    return suite.model_copy(update={"datasets": datasets, "methods": methods})


def load_preset(name: str | Path) -> dict[str, dict[str, dict[str, Any]]]:
    return read_toml(_locate(name, PRESETS, "preset"), Preset).root
