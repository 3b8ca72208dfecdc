"""What `results/published` knows: the figures that papers print, names, and what guided each design."""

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


@cache
def read_published(name: str) -> dict[str, Any]:
    return tomllib.loads((PUBLISHED / name).read_text(encoding="utf-8"))


@cache
def figures() -> list[Figure]:
    sources = {key: Source(**fields) for key, fields in read_published("sources.toml").items()}
    with (PUBLISHED / "figures.csv").open(encoding="utf-8", newline="") as stream:
        return [
            Figure(
                source=sources[line["source"]],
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
    name = run.dataset.casefold()
    own = [
        figure
        for figure in figures()
        if (figure.method, figure.corruption) == (run.method, run.corruption)
        # A sample of an image set stands beside the whole; other copies have other features.
        if figure.dataset == name or (figure.views and figure.dataset == original(name))
    ]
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
    return f"Views: {' + '.join(run.views)}{', which are not those of a published figure' if other else ''}."


@cache
def _published_backbones() -> dict[str, set[frozenset[str]]]:
    found = defaultdict(set)
    for figure in (figure for figure in figures() if figure.views):
        found[figure.dataset].add(frozenset(figure.views))
    return dict(found)


def original(dataset: str) -> str:
    """One name for all the copies of a data set, which count once."""
    name = dataset.casefold()
    return next((first for first, others in read_published("copies.toml").items() if name in others), name)


def designed_on(method: str) -> set[str]:
    """The data sets, by their `original` names, on which the method's scores guided its design."""
    return set(map(original, read_published("designed_on.toml").get(method, ())))


def design_note(method: str) -> str:
    return read_published("designed_on.toml")["notes"].get(method, "")


def display_name(kind: str, name: str) -> str:
    """What papers call one of the `methods` or `datasets`."""
    return read_published("display_names.toml")[kind].get(name, name)
