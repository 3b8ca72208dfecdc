"""The figures that papers print, read from `results/published`."""

import csv
import tomllib
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict

from bench.locations import PUBLISHED
from bench.store.record import Protocol, Record, settings_text

SCORES = ("acc", "nmi", "ari")


class Source(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    short: str
    citation: str
    protocol: Protocol
    selection: str
    differs: tuple[str, ...] = ()
    only_with_same_views: bool = False
    """A table over combinations of views says nothing of a combination that it lacks."""

    @property
    def description(self) -> str:
        return f"{self.short} ({self.citation}), {self.protocol}. {self.selection}"


@dataclass(frozen=True, eq=False)
class Figure:
    source: Source
    printed_as: str
    method: str
    settings: str
    """What an ablation changes, as `settings_text` writes it."""
    dataset: str
    corruption: str | None
    rows: int | None
    views: tuple[str, ...]
    """Backbones; empty where the data set has no choice of views."""
    percents: dict[str, str]
    """By score, the digits as printed. Empty where the table has a dash."""
    note: str

    def differences(self, run: Record) -> list[str]:
        """The known ways in which this run is not the published experiment."""
        found = {
            "views": bool(self.views) and set(self.views) != set(run.views),
            "protocol": self.source.protocol != run.protocol,
            "rows": self.rows not in (None, run.n_samples),
            "k": run.k_source not in ("labels", "card"),
            "schedule": run.effort != "full",
            "settings": not run.preset and settings_text(run.overrides) != self.settings,
        }
        return list(dict.fromkeys([*(name for name in found if found[name]), *self.source.differs]))


def read_published(name: str) -> dict[str, Any]:
    return tomllib.loads((PUBLISHED / name).read_text(encoding="utf-8"))


@cache
def figures() -> list[Figure]:
    sources = {key: Source(**fields) for key, fields in read_published("sources.toml").items()}
    with (PUBLISHED / "figures.csv").open(encoding="utf-8", newline="") as stream:
        return [
            Figure(
                source=sources[line["source"]],
                printed_as=line["printed_as"],
                method=line["method"],
                settings=line["settings"],
                dataset=line["dataset"].casefold(),
                corruption=line["corruption"] or None,
                rows=int(line["rows"]) if line["rows"] else None,
                views=tuple(filter(None, line["views"].split("+"))),
                percents={score: line[score] for score in SCORES if line[score]},
                note=line["note"],
            )
            for line in csv.DictReader(stream)
        ]


def figures_beside(run: Record) -> list[Figure]:
    """Of the figures for this method, data set and corruption, the nearest in settings and views."""
    if run.method_file is not None:
        return []
    wanted = run.method, run.dataset.casefold(), run.corruption
    own = [figure for figure in figures() if (figure.method, figure.dataset, figure.corruption) == wanted]
    ablations = [f for f in own if f.settings and f.settings == settings_text(run.overrides)]
    own = ablations or [figure for figure in own if not figure.settings]
    general = [figure for figure in own if not figure.source.only_with_same_views]
    return (
        [figure for figure in own if set(figure.views) == set(run.views)]
        or [figure for figure in general if set(figure.views) <= set(run.views)]
        or general
    )


def backbone_note(run: Record) -> str:
    """Where the choice of backbones is part of a published experiment, says which these are."""
    known = _published_backbones().get(run.dataset.casefold())
    if not known:
        return ""
    other = frozenset(run.views) not in known
    return f"Views: {' + '.join(run.views)}{', which are not those of a published figure' * other}."


@cache
def _published_backbones() -> dict[str, set[frozenset[str]]]:
    found = defaultdict(set)
    for figure in (figure for figure in figures() if figure.views):
        found[figure.dataset].add(frozenset(figure.views))
    return dict(found)


def was_designed_on(run: Record) -> bool:
    """Whether the method's scores on this data set guided its design."""
    return run.dataset.casefold() in _designed_on().get(run.method, ())


@cache
def _designed_on() -> dict[str, list[str]]:
    return read_published("designed_on.toml") if (PUBLISHED / "designed_on.toml").exists() else {}
