"""Sort runs into rows and columns, so that a cell holds the seeds of one experiment and nothing else."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from bench.record import Record, settings_text

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Row:
    """A method with one choice of settings."""

    label: str
    sample: Record
    """Any one of its runs."""
    stale: bool = False

    @property
    def competes(self) -> bool:
        """Whether it takes part in ranks and bold: it is current, and labels did not shape it."""
        return not (self.sample.uses_class_names or self.sample.preset or self.stale)


@dataclass(frozen=True, eq=False)
class Column:
    """One content of data, with one scaling, protocol and k."""

    label: str
    sample: Record
    labelled: bool


@dataclass(frozen=True)
class Grid:
    rows: list[Row]
    columns: list[Column]
    runs: dict[tuple[Row, Column], list[Record]]
    """In order of seed. A pair that was never run is absent."""

    @classmethod
    def of(cls, records: Iterable[Record], stale: Collection[str] = ()) -> "Grid":
        """`stale` holds the ids of the runs to mark so."""
        unique = {record.id: record for record in records}
        ordered = [unique[key] for key in sorted(unique, key=lambda key: (unique[key].seed, key))]
        columns = _columns(ordered)
        column_of = {id(record): column for column, runs in columns.items() for record in runs}
        rows = _rows(ordered, stale)
        runs = defaultdict(list)
        for row, own in rows.items():
            for record in own:
                runs[row, column_of[id(record)]].append(record)
        return cls(
            sorted(rows, key=lambda row: (not row.competes, natural(row.label))),
            sorted(columns, key=lambda column: natural(column.label)),
            dict(runs),
        )

    @property
    def records(self) -> list[Record]:
        return [record for runs in self.runs.values() for record in runs]


def natural(text: str) -> list[Any]:
    """Sorts alpha=2 before alpha=10."""
    parts = re.split(r"(\d+(?:\.\d+)?(?:e-\d+)?)", text.lower())
    return [[float(part) if index % 2 else part for index, part in enumerate(parts)], text]


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def data_identity(record: Record) -> Hashable:
    return record.data_digest, tuple(record.scaling), record.protocol, record.n_clusters


_COLUMN_TRAITS: tuple[Callable[[Record], str], ...] = (
    lambda record: "+".join(record.views),
    lambda record: record.split or "",
    lambda record: record.protocol,
    lambda record: f"k={record.n_clusters}",
    lambda record: "+".join(record.scaling[:1] if len(set(record.scaling)) == 1 else record.scaling),
    lambda record: f"content {record.data_digest[:6]}",
)


def _columns(records: Sequence[Record]) -> dict[Column, list[Record]]:
    by_name = defaultdict(list)
    for runs in grouped(records, data_identity):
        by_name[" = ".join(sorted({record.dataset for record in runs}))].append(runs)
    columns = {}
    for name, namesakes in by_name.items():
        for runs, traits in zip(namesakes, _telling_traits([runs[0] for runs in namesakes])):
            finished = [record for record in runs if record.status == "ok"]
            likely = runs[0].k_source in ("labels", "card")
            labelled = any(record.acc is not None for record in finished) if finished else likely
            columns[Column(_with(name, traits), runs[0], labelled)] = runs
    return columns


def _telling_traits(samples: Sequence[Record]) -> list[list[str]]:
    """For columns of one name, as few traits as tell them apart."""
    traits: list[tuple[str, ...]] = [() for _ in samples]
    for trait in _COLUMN_TRAITS:
        longer = [(*known, trait(sample)) for known, sample in zip(traits, samples)]
        if len(set(longer)) > len(set(traits)):
            traits = longer
    return [[text for text in own if text] for own in traits]


def _rows(records: Sequence[Record], stale: Collection[str]) -> dict[Row, list[Record]]:
    def declared(record: Record) -> Hashable:
        # A preset's values change with the data set, so they cannot name its row.
        overrides = "" if record.preset else settings_text(record.overrides)
        return record.method, record.revision, record.effort, record.preset, record.precision, overrides

    efforts = {record.effort for record in records}
    revisions = Counter(method for method, _ in {(record.method, record.revision) for record in records})
    rows = {}
    for family in grouped(records, declared):
        for runs, telling in _split_by_settings(family):
            first = runs[0]
            is_stale = first.id in stale
            traits = [
                settings_text(telling if first.preset else first.overrides | telling),
                f"preset {first.preset}, label-tuned" if first.preset else "",
                "quick" if first.effort == "quick" and len(efforts) > 1 else "",
                first.precision if first.precision != "float32" else "",
                f"revision {first.revision}" if is_stale or revisions[first.method] > 1 else "",
                "stale" if is_stale else "",
                "uses class names" if first.uses_class_names else "",
            ]
            rows[Row(_with(first.method, traits), first, is_stale)] = runs
    return rows


def _split_by_settings(family: list[Record]) -> list[tuple[list[Record], dict[str, Any]]]:
    """Runs that declare the same may still differ, as when a default changed between them."""
    names = set()
    for runs in grouped(family, data_identity) if family[0].preset else [family]:
        first = runs[0].settings
        for other in (record.settings for record in runs if record.settings != first):
            names |= {name for name in first | other if first.get(name, ...) != other.get(name, ...)}

    def telling(record: Record) -> dict[str, Any]:
        return {name: record.settings.get(name, "(absent)") for name in sorted(names)}

    return [(runs, telling(runs[0])) for runs in grouped(family, lambda record: repr(telling(record)))]


def _with(name: str, traits: Sequence[str]) -> str:
    return f"{name} ({', '.join(filter(None, traits))})" if any(traits) else name
