"""Sort runs into rows and columns, so that a cell holds the seeds of one experiment and nothing else."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from bench.store.record import Record, settings_text

Item = TypeVar("Item")


@dataclass(frozen=True)
class Placing:
    """Where a suite lists a run's method and data, and what it calls the row."""

    row: int = -1
    column: int = -1
    label: str | None = None


@dataclass(eq=False)
class Row:
    """A method with one choice of settings."""

    name: str
    sample: Record
    """Any one of its runs."""
    traits: list[str] = field(default_factory=list)
    stale: bool = False
    position: int = -1
    """In the suite; -1 if no suite lists it."""
    spare: bool = False
    """Whether the same method and settings count at the other effort."""

    @property
    def label(self) -> str:
        return with_traits(self.name, self.traits)

    @property
    def competes(self) -> bool:
        """Whether it can be the best of a column: it is current, and labels did not shape it."""
        return not (self.sample.uses_class_names or self.sample.preset or self.stale)

    @property
    def ranked(self) -> bool:
        return self.competes and not self.spare


@dataclass(frozen=True, eq=False)
class Column:
    """One content of data, with one scaling, protocol, corruption and k."""

    name: str
    """Of its data set."""
    traits: list[str]
    """What tells it from that data set's other columns, the corruption aside."""
    sample: Record
    labelled: bool
    position: int = -1

    @property
    def marks(self) -> list[str]:
        return list(self.sample.marks("column").values())

    @property
    def label(self) -> str:
        return with_traits(self.name, [*self.traits, *self.marks])

    @property
    def clean_label(self) -> str:
        return with_traits(self.name, self.traits)


@dataclass(frozen=True)
class Grid:
    rows: list[Row]
    columns: list[Column]
    runs: dict[tuple[Row, Column], list[Record]]
    """In order of seed. A pair that was never run is absent."""

    @classmethod
    def of(
        cls, records: Iterable[Record], stale: Collection[str] = (), placings: Mapping[str, Placing] = {}
    ) -> "Grid":
        """`stale` holds the ids of the runs to mark so, and `placings` is by id too."""
        unique = {record.id: record for record in records}
        ordered = [unique[key] for key in sorted(unique, key=lambda key: (unique[key].seed, key))]
        columns = _columns(ordered, placings)
        column_of = {id(record): column for column, runs in columns.items() for record in runs}
        rows = _rows(ordered, stale, placings)
        runs = defaultdict(list)
        for row, own in rows.items():
            for record in own:
                runs[row, column_of[id(record)]].append(record)
        _count_one_effort(rows, Counter(row for row, _ in runs))
        return cls(
            sorted(rows, key=lambda row: (not row.competes, row.position, natural(row.label))),
            sorted(columns, key=lambda c: (c.position, natural(c.clean_label), [*map(natural, c.marks)])),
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


_COLUMN_TRAITS: tuple[Callable[[Record], str], ...] = (
    lambda record: "+".join(record.views),
    lambda record: record.split or "",
    lambda record: record.protocol,
    lambda record: f"k={record.n_clusters or 'free'}",
    lambda record: "+".join(record.scaling[:1] if len(set(record.scaling)) == 1 else record.scaling),
    lambda record: f"content {record.data_digest[:6]}",
)


def _columns(records: Sequence[Record], placings: Mapping[str, Placing]) -> dict[Column, list[Record]]:
    names: dict[str, set[str]] = defaultdict(set)
    for record in records:
        names[record.data_digest].add(record.dataset)
    columns = {}
    by_column = grouped(records, lambda record: record.key("column"))
    for namesakes in grouped(by_column, lambda runs: frozenset(names[runs[0].data_digest])):
        name = " = ".join(sorted(names[namesakes[0][0].data_digest]))
        for runs, traits in zip(namesakes, _telling_traits([runs[0] for runs in namesakes])):
            finished = [record for record in runs if record.status == "ok"]
            likely = runs[0].k_source in ("labels", "card")
            labelled = any(record.acc is not None for record in finished) if finished else likely
            position = placings.get(runs[0].id, Placing()).column
            columns[Column(name, traits, runs[0], labelled, position)] = runs
    return columns


def _telling_traits(samples: Sequence[Record]) -> list[list[str]]:
    """For columns of one name, as few traits as tell them apart."""
    traits: list[tuple[str, ...]] = [() for _ in samples]
    for trait in _COLUMN_TRAITS:
        longer = [(*known, trait(sample)) for known, sample in zip(traits, samples)]
        if len(set(longer)) > len(set(traits)):
            traits = longer
    return [[text for text in own if text] for own in traits]


def _rows(
    records: Sequence[Record], stale: Collection[str], placings: Mapping[str, Placing]
) -> dict[Row, list[Record]]:
    def declared(record: Record) -> Hashable:
        # A preset's values change with the data set, so they cannot name its row.
        return record.key("row"), "" if record.preset else settings_text(record.overrides)

    efforts = {record.effort for record in records}
    revisions = Counter(method for method, _ in {(record.method, record.revision) for record in records})
    rows = {}
    for family in grouped(records, declared):
        for runs, telling in _split_by_settings(family):
            first = runs[0]
            is_stale, placing, marks = (
                first.id in stale,
                placings.get(first.id, Placing()),
                first.marks("row"),
            )
            if first.preset:
                marks["preset"] = f"preset {first.preset}, {marks['preset']}"
            if len(efforts) == 1:  # The caption says which.
                marks.pop("effort", None)
            traits = [
                settings_text(telling if first.preset or placing.label else first.overrides | telling),
                *marks.values(),
                f"revision {first.revision}" if is_stale or revisions[first.method] > 1 else "",
                "stale" if is_stale else "",
                "uses class names" if first.uses_class_names else "",
            ]
            name = placing.label or first.method
            rows[Row(name, first, list(filter(None, traits)), is_stale, placing.row)] = runs
    return rows


def _count_one_effort(rows: Iterable[Row], n_columns: Mapping[Row, int]) -> None:
    """Of a method at both efforts, the full one counts, unless the quick one was run on more columns."""

    def but_for_effort(row: Row) -> Hashable:
        full = row.sample.model_copy(update={"effort": "full"})
        return full.key("row"), settings_text(full.overrides)

    for twins in grouped(rows, but_for_effort):
        counted = max(twins, key=lambda row: (n_columns[row], row.sample.effort == "full"))
        for row in twins:
            row.spare = row.sample.effort != counted.sample.effort


def _split_by_settings(family: list[Record]) -> list[tuple[list[Record], dict[str, Any]]]:
    """Runs that declare the same may still differ, as when a default changed between them."""
    names = set()
    for runs in grouped(family, lambda record: record.key("column")) if family[0].preset else [family]:
        first = runs[0].settings
        for other in (record.settings for record in runs if record.settings != first):
            names |= {name for name in first | other if first.get(name, ...) != other.get(name, ...)}

    def telling(record: Record) -> dict[str, Any]:
        return {name: record.settings.get(name, "(absent)") for name in sorted(names)}

    return [(runs, telling(runs[0])) for runs in grouped(family, lambda record: repr(telling(record)))]


def with_traits(name: str, traits: Sequence[str]) -> str:
    return f"{name} ({', '.join(filter(None, traits))})" if any(traits) else name
