"""Records as one tidy data frame: a line a run, with the row and the column of a table that it belongs to."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from bench.corruptions import kind_and_amount
from bench.data.names import natural_key
from bench.grouping import grouped
from bench.report.published import designed_on, display_name, original
from bench.store.record import Record, settings_text
from bench.store.selection.naming import DATA_TRAITS, telling_traits, with_traits
from bench.store.sharing import shareable

Runs = dict[str, Record]
"""By id."""


class Placing(NamedTuple):
    """Where a suite lists a run's method and data, and what it calls the row."""

    row: int = -1
    column: int = -1
    label: str | None = None
    latex: str | None = None


class _Row(NamedTuple):
    """A method with one choice of settings."""

    method: str
    """Its label."""
    plain_method: str
    """Its label with the name to type."""
    name: str
    latex: str
    position: int
    """In the suite; -1 if no suite lists it."""
    own: bool
    """Whether it is the user's: neither built in nor among the shipped results."""
    guides: set[str]
    """The data sets, as `original` names them, on which its scores guided its design."""
    stale: bool
    competes: bool
    """Whether it can be the best of a column: it is current, and labels did not shape it."""
    ranked: bool
    """Whether it also counts at this effort."""


class _Column(NamedTuple):
    """One content of data, with one scaling, protocol, corruption and k."""

    dataset: str
    """Its label."""
    plain_dataset: str
    clean_dataset: str
    """Its label but for the corruption."""
    corruption: str
    original: str
    """The same for all the columns and copies of one data set."""
    labelled: bool


_OF_A_RUN = ("id", "record", "seed", "status", "row_order", "designed_on", "row", "column")


def tidy(
    runs: Runs,
    stale: Collection[str] = (),
    placings: Mapping[str, Placing] = {},
    shipped: Collection[str] = (),
    *,
    share: bool = False,
    display: bool = False,
) -> pd.DataFrame:
    """In order of row, column and seed. It has the fields of `_Row` and `_Column`, and `machine`."""
    ids = sorted(runs, key=lambda run: (runs[run].seed, run))
    runs = {run: shareable(runs[run]) if share else runs[run] for run in ids}
    placings = defaultdict(Placing, placings)
    columns = {
        run: (number, column)
        for number, (column, own) in enumerate(_columns(runs, placings, display))
        for run in own
    }
    lines = []
    for number, (row, own) in enumerate(_rows(runs, stale, placings, shipped, display)):
        for run in own:
            record, (place, column) = runs[run], columns[run]
            facts = (record.seed, record.status, record.row_order)
            lines.append((run, record, *facts, column.original in row.guides, number, place, *row, *column))
    frame = pd.DataFrame(lines, columns=[*_OF_A_RUN, *_Row._fields, *_Column._fields])
    frame["machine"] = _machines(frame["record"])
    return frame.sort_values(["row", "column", "seed"], ignore_index=True)


def firsts(frame: pd.DataFrame, side: str) -> pd.DataFrame:
    """One line for each `row` or each `column`, in order and under its number."""
    return frame.drop_duplicates(side).set_index(side, drop=False).rename_axis(None).sort_index()


def is_outside(run: Record) -> bool:
    """Whether the method is not a built-in one."""
    return run.method_file is not None or run.method_reference != run.method


def _machines(records: Sequence[Record]) -> list[str]:
    """All that must be equal for two costs to be compared. A computer's one GPU is part of that computer."""
    computers = {run.hardware: re.sub("(?<= cores), .*", "", run.hardware or "") for run in records}
    n_gpus = Counter(computer for hardware, computer in computers.items() if hardware != computer)
    names = {key: computer if n_gpus[computer] < 2 else key for key, computer in computers.items()}
    return [f"{names[run.hardware]}, {run.threads} thread(s), {run.start_method}" for run in records]


def _columns(runs: Runs, placings: Mapping[str, Placing], display: bool) -> list[tuple[_Column, list[str]]]:
    names = defaultdict(set)
    for record in runs.values():
        names[record.data_digest].add(record.dataset)
    found = []
    by_column = grouped(runs, lambda run: runs[run].key("column"))
    for namesakes in grouped(by_column, lambda own: frozenset(names[runs[own[0]].data_digest])):
        samples = [runs[own[0]] for own in namesakes]
        plain = " = ".join(aliases := sorted(names[samples[0].data_digest]))
        shown = display_name("datasets", plain) if display else plain
        for own, sample, traits in zip(namesakes, samples, telling_traits(samples, DATA_TRAITS)):
            finished = [runs[run] for run in own if runs[run].status == "ok"]
            likely = sample.k_source in ("labels", "card")
            marked = [*traits, *sample.marks("column").values()]
            column = _Column(
                with_traits(shown, marked),
                with_traits(plain, marked),
                with_traits(shown, traits),
                sample.corruption or "",
                original(aliases[0]),
                any(run.acc is not None for run in finished) if finished else likely,
            )
            rate = kind_and_amount(sample.corruption) if sample.corruption else ("", 0)
            found.append(
                ((placings[own[0]].column, natural_key(with_traits(plain, traits)), rate), column, own)
            )
    return [(column, own) for _, column, own in sorted(found)]


def _rows(
    runs: Runs,
    stale: Collection[str],
    placings: Mapping[str, Placing],
    shipped: Collection[str],
    display: bool,
) -> list[tuple[_Row, list[str]]]:
    variants = list(_variants(runs, stale))
    spare = _at_spare_effort(runs, [own for own, _ in variants])
    one_effort = len({record.effort for record in runs.values()}) == 1
    revisions = Counter(method for method, _ in {(run.method, run.revision) for run in runs.values()})
    found, uses = [], Counter[str]()
    for own, telling in variants:
        first, placing, is_stale = runs[own[0]], placings[own[0]], own[0] in stale
        marks = first.marks("row")
        if first.preset:
            marks["preset"] = f"preset {first.preset}, {marks['preset']}"
        if one_effort:  # The caption says which.
            marks.pop("effort", None)
        settings = telling if first.preset or placing.label else first.overrides | telling
        traits = [
            settings_text(settings),
            *marks.values(),
            f"revision {first.revision}" if is_stale or revisions[first.method] > 1 else "",
            "stale" if is_stale else "",
            "uses class names" if first.uses_class_names else "",
        ]
        is_own = is_outside(first) and not any(run in shipped for run in own)
        plain = placing.label or first.method
        shown = display_name("methods", plain) if display and not (is_own or placing.label) else plain
        uses[label := with_traits(shown, traits)] += 1
        if uses[label] > 1:
            traits.append(f"no. {uses[label]}")
        competes = not (first.uses_class_names or first.preset or is_stale)
        row = _Row(
            with_traits(shown, traits),
            with_traits(plain, traits),
            first.method,
            "" if any(traits) else placing.latex or "",
            placing.row,
            is_own,
            set() if is_own else designed_on(first.method),
            is_stale,
            competes,
            competes and own[0] not in spare,
        )
        values = [
            (key, value if isinstance(value, int | float) else 0) for key, value in sorted(settings.items())
        ]
        found.append(((not competes, placing.row, natural_key(plain), values, row.plain_method), row, own))
    return [(row, own) for _, row, own in sorted(found, key=lambda item: item[0])]


def _variants(runs: Runs, stale: Collection[str]) -> Iterator[tuple[list[str], dict[str, Any]]]:
    """Each row's runs. Those that declare the same may still differ, as when a default changed."""

    def declared(run: str) -> Hashable:
        # A preset's values change with the data set, so they cannot name its row.
        record = runs[run]
        return record.key("row"), "" if record.preset else settings_text(record.overrides), run in stale

    for family in grouped(runs, declared):
        records, names = [runs[run] for run in family], set()
        for alike in grouped(records, lambda record: record.key("column") if record.preset else None):
            first = alike[0].settings
            for other in (record.settings for record in alike if record.settings != first):
                names |= {name for name in first | other if first.get(name, ...) != other.get(name, ...)}
        telling = {run: {name: runs[run].settings.get(name, "(absent)") for name in names} for run in family}
        texts = {run: settings_text(own) for run, own in telling.items()}
        yield from ((own, telling[own[0]]) for own in grouped(family, texts.get))


def _at_spare_effort(runs: Runs, rows: Sequence[list[str]]) -> set[str]:
    """Of a method at both efforts the full one counts, unless the quick one was run on more columns."""

    def but_for_effort(own: list[str]) -> Hashable:
        full = runs[own[0]].model_copy(update={"effort": "full"})
        return full.key("row"), settings_text(full.overrides)

    spare = set()
    for twins in grouped(rows, but_for_effort):
        most = max(
            twins, key=lambda own: (len({runs[r].key("column") for r in own}), runs[own[0]].effort == "full")
        )
        spare |= {own[0] for own in twins if runs[own[0]].effort != runs[most[0]].effort}
    return spare
