"""Suites and presets: named grids and label-tuned settings, kept as TOML."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, RootModel

from bench.errors import unknown
from bench.files import read_toml
from bench.locations import PRESETS, SUITES
from bench.record import Effort

_bare_name = BeforeValidator(lambda entry: {"name": entry} if isinstance(entry, str) else entry)


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class MethodEntry(_Strict):
    name: str
    set: dict[str, Any] = {}
    label: str | None = None
    """What tables call its row, such as "w/o reconstruction"."""


class DataEntry(_Strict):
    name: str
    views: list[str] | None = None
    split: Literal["train", "test"] | None = None
    scaling: str | None = None
    clusters: int | None = None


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


class Preset(RootModel[dict[str, dict[str, dict[str, Any]]]]):
    """Settings by method, then by data set."""


def shipped(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def _locate(name: str | Path, folder: Path, kind: str) -> Path:
    if path := shipped(folder).get(str(name).lower()):
        return path
    if Path(name).is_file():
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
    return suite.model_copy(update={"datasets": datasets})


def load_preset(name: str | Path) -> dict[str, dict[str, dict[str, Any]]]:
    return read_toml(_locate(name, PRESETS, "preset"), Preset).root
