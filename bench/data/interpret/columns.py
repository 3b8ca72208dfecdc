"""The role of each of a table's columns: ids, labels, annotations, features, or left out."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from bench.data import names
from bench.data.interpret import table as cells
from bench.data.interpret.labels import label_vector, plain_labels
from bench.data.interpret.table import GLANCE, Table
from bench.data.part import Annotations, Features, Labels, Media, Notes, Part, as_view
from bench.data.request import Request
from bench.errors import InputError, unknown

# Fewer whole numbers than this may count up by chance.
SURE_ROWS = 10
TILE_ROWS, TILE_COLUMNS = 2000, 100
WORD_END = re.compile(" |[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]{2}")
"""A space, or two letters of a script that has none."""
STARTS_AS_NUMBER = re.compile(r"\W*[0-9]")


def view_parts(table: Table, name: str, request: Request, notes: Notes, keyed: bool = False) -> list[Part]:
    """`keyed` says that the first column holds ids, whatever it is called."""
    if request.encode and not table.header and not request.header:
        table = with_header_of_words(table, notes)
    rows, rest = take_ids(table, request, keyed, notes)
    if request.verbatim:
        return [features_of(table, name, rest, rows)]
    spare = sorted(set(range(len(table.columns))) - set(rest)) if request.encode else []
    rest = _without_dropped(table, rest, request, notes)
    asked = {table.position(each) for each in request.encode or ()}
    about = {table.position(each) for each in request.annotation_names}
    classes = [at for at in rest if at not in about and _holds_labels(table, at)]
    labelled = _label_column(table, classes, request)
    guessed = set(_describing(table, rest)) - asked if request.guesses_annotations else set()
    # --views may name a table of survival alone.
    is_named = guessed >= set(rest) and names.find_name(name, request.views or ())
    about |= {*classes, *(() if is_named else guessed)}
    parts = _about_rows(table, labelled, [at for at in rest if at in about], rows, notes)
    rest = [at for at in rest if at not in about and at != labelled]

    # A model may have taken the paths for text.
    taken = about | asked if request.fitted else about
    if photos := [at for at in rest + spare if table.kind(at) == "photos" and at not in taken]:
        from bench.data.images.reading import photo_column

        parts += [media for at in photos if (media := photo_column(table, at, rows, request, notes))]
        rest = rest if request.cut_by_card else [at for at in rest if at not in photos]
    texts = [at for at in rest if table.kind(at) == "words"]
    parts += [
        Media(table.where, table.text(at).tolist(), table.name(at), "text", **rows.keys) for at in texts
    ]
    if rest:
        automatic = texts if names.find_name("auto", request.encode or ()) else ()
        parts.insert(0, features := features_of(table, name, rest, rows, {*asked, *automatic}))
        _check_totals(table, features)
        for at in automatic:
            found = set(table.text(at)[:GLANCE])
            numeric = sum(bool(STARTS_AS_NUMBER.match(text)) for text in found)
            if at not in asked and numeric > max(SURE_ROWS, 0.8 * len(found)):
                notes.warn(
                    table.where,
                    f"column {table.quoted(at)} looks like amounts or dates, but is encoded as text; "
                    "write it as plain numbers, or name it in --encode or --drop",
                )
        if units := [f"{column!r} in {unit}" for column, unit in features.units.items()]:
            notes.find(table.where, f"numbers with a unit: {', '.join(units)}")
    elif not parts and not request.drop:
        raise InputError(f"{table.where} has no column of features")
    return parts


def annotation_parts(
    table: Table, rows: Part, rest: list[int], request: Request, notes: Notes, in_data: bool
) -> list[Part]:
    """Of a table about the rows. Only one that is `in_data` gives ids or labels unasked."""
    rest = _without_dropped(table, rest, request, notes)
    # A column called cluster holds some program's result, not the truth.
    classes = [at for at in rest if _holds_labels(table, at) and "cluster" not in table.name(at).casefold()]
    classes = [at for at in classes if not names.find_name(table.name(at), request.annotation_names)]
    labelled = _label_column(table, classes if in_data and len(classes) == 1 else [], request)
    parts = _about_rows(table, labelled, rest, rows, notes)
    return [replace(part, names_rows=in_data) if isinstance(part, Annotations) else part for part in parts]


def labels_parts(table: Table, request: Request, notes: Notes) -> list[Part]:
    """Of a file of labels, whose other columns are annotations."""
    where = table.where
    if len(table) == 1 and len(table.columns) > 1:
        notes.role("labels", where)
        return [Labels(where, np.array([table.text(at)[0] for at in range(len(table.columns))]))]
    pair = len(table.columns) == 2 and table.distinct(0) > 0.8 * len(table)
    rows, rest = take_ids(table, request, pair, notes) if len(table.columns) > 1 else (Part(where), [0])
    rows = replace(
        rows, counted=rows.counted or bool(rows.ids and not table.header and counts_rows(rows.ids))
    )
    asked = table.position(request.label_name)
    unasked = [at for at in rest if not names.find_name(table.name(at), request.annotation_names)]
    named = [at for at in unasked if table.header and names.is_label_column(table.header[at])]
    chosen = [asked] if asked is not None else named or unasked
    if len(chosen) == 1:
        labels, *others = _about_rows(table, chosen[0], rest, rows, notes)
        assert isinstance(labels, Labels)
        first, is_text = labels.values[0], labels.values.dtype.kind == "U"
        may_be_name = first not in labels.values[1:] if is_text else first == 0 and not rows.ids
        return [replace(labels, may_have_header=not table.header and bool(may_be_name)), *others]
    values = np.column_stack([table.numbers(at) for at in chosen or rest])
    if not (np.isin(values, (-1, 0, 1)).all() or np.all(values == values[:, :1])):
        listed = ", ".join(map(table.quoted, chosen[:8]))
        raise InputError(f"{where}: columns {listed} could each be the labels; call the right one 'label'")
    notes.role("labels", where)
    return [Labels(where, label_vector(values, where), **rows.keys)]


def _about_rows(table: Table, labelled: int | None, about: list[int], rows: Part, notes: Notes) -> list[Part]:
    parts: list[Part] = []
    if labelled is not None:
        _check_summary(table, labelled)
        notes.role("labels", table.where, [table.name(labelled)])
        parts.append(Labels(table.where, _labels(table, labelled), **rows.keys))
    if about := [at for at in about if at != labelled and table.kind(at) != "vectors"]:
        import pandas as pd

        columns = {table.name(at): _annotation(table, at) for at in about}
        if not table.header and len(table.columns) == 1:
            columns = {table.stem: columns["1"]}
        notes.role("annotation", table.where, list(columns))
        parts.append(Annotations(table.where, pd.DataFrame(columns), **rows.keys))
    return parts


def _annotation(table: Table, position: int) -> object:
    column = table.columns[position]
    if column.dtype.kind != "O" or column.dtype == "category":
        return column.array
    if table.holds_words(position):
        return [None if text.lower() in cells.NO_TEXT else text for text in table.text(position)]
    values = table.numbers(position)
    return values if np.any(values % 1 != 0) else values.astype(np.int64)


def _without_dropped(table: Table, rest: list[int], request: Request, notes: Notes) -> list[int]:
    if not request.drop:
        return rest
    dropped = {rest[at] for at in names.matching(request.drop, list(map(table.name, rest)))}
    if dropped:
        notes.role("left out", table.where, list(map(table.name, sorted(dropped))), "--drop")
    return [at for at in rest if at not in dropped]


def _describing(table: Table, rest: list[int]) -> list[int]:
    """The columns that their names show to be a batch, a donor or survival."""
    survival = survival_columns(table, rest)
    # Alone, OS may be an operating system, and a time and a status may be a sensor's.
    is_sure = any(
        names.OUTCOME.search(own) and own != "os" for own in map(names.words, map(table.name, survival))
    )
    batches = [at for at in rest if names.BATCH.fullmatch(names.words(table.name(at)))]
    return batches + survival if is_sure else batches


def survival_columns(table: Table, rest: Sequence[int]) -> list[int]:
    """Those that are called like times and events, if there is one of each."""
    plain = {at: names.words(table.name(at)) for at in rest if not table.name(at)[-1].isdigit()}
    found = [
        at for at, name in plain.items() if names.OUTCOME.search(name) or names.TIME_OR_EVENT.fullmatch(name)
    ]
    counts = {at: len(set(table.text(at)) - {""}) for at in found}
    has_time = any(count > 3 and not table.holds_words(at) for at, count in counts.items())
    return found if has_time and min(counts.values()) <= 3 else []


def data_columns(table: Table) -> list[int]:
    """Without those of ids or labels."""
    rest = [
        at
        for at in range(len(table.columns))
        if not (table.header and cells.is_key_name(table.header[at], at))
    ]
    has_ids = rest[:1] == [0] and len(table.columns) > 1 and table.holds_words(0)
    return rest[1:] if has_ids and table.distinct(0) == len(table) else rest


def with_header_of_words(table: Table, notes: Notes) -> Table:
    """Above text alone, a header shows in that its words never come again, or are shorter than all others."""
    if not all(map(table.holds_words, range(len(table.columns)))) or len(table) < 2:
        return table
    texts = [table.text(at) for at in range(len(table.columns))]
    stands_out = any(
        len(set(text)) <= len(text) / 2
        or (" " not in text[0] and len(text[0]) < min(map(len, filter(None, text[1:])), default=0))
        for text in texts
    )
    if not stands_out or any(text[0] in text[1:] for text in texts):
        return table
    notes.find(table.where, "a header of words")
    columns = [column.iloc[1:] for column in table.columns]
    return replace(
        table, columns=columns, row_numbers=table.row_numbers[1:], header=[text[0] for text in texts]
    )


def _label_column(table: Table, classes: list[int], request: Request) -> int | None:
    """The one that is asked for, else the one of those that are called like classes."""
    if request.labels is not None:
        return table.position(request.label_name)
    if len(classes) > 1:
        listed = " and ".join(map(table.quoted, classes))
        raise InputError(f"{table.where}: {listed} could each be the labels; choose with --labels")
    return next(iter(classes), None)


def _holds_labels(table: Table, position: int) -> bool:
    header = table.header or []
    if not header or not names.is_label_column(header[position]) or is_measured(table, position):
        return False
    if header[position].casefold() != "y":
        return True
    # Beside x it is a coordinate.
    return names.find_name("x", header) is None and table.distinct(position) <= len(table) / 2


def _labels(table: Table, position: int) -> np.ndarray:
    texts, values = table.text(position), table.numbers(position)
    others = set(texts[np.isnan(values)])
    numeric = len(others) < len(set(texts)) and all(text.lower() in cells.GAPS for text in others)
    if (
        numeric
        and table.kind(position) == "numbers"
        and not any(text.lower() in cells.TRUTHS for text in texts[:GLANCE])
    ):
        return plain_labels(values, table.where)
    return plain_labels(texts.astype(str), table.where)


def features_of(
    table: Table, name: str, positions: list[int], rows: Part, encoded: Collection[int | None] = ()
) -> Features:
    """With NaN for empty cells, and a column for each number of a vector."""
    blocks, columns, origins, faults, levels = [], list[str](), [], {}, {}
    for at in positions:
        own = [table.header[at] if table.header else str(at + 1)]
        if at in encoded and (table.kind(at) != "vectors" or isinstance(table.columns[at].iloc[0], str)):
            _check_summary(table, at)
            levels[len(columns)], codes = np.unique(table.keys(at), return_inverse=True)
            block = np.where([text.lower() in cells.NO_TEXT for text in table.text(at)], np.nan, codes)
        elif table.kind(at) == "vectors":
            try:
                block = table.vectors(at)
                own = [f"{own[0]}_{number}" for number in range(block.shape[1])]
            except ValueError as fault:
                block, faults[len(columns)] = table.numbers(at), str(fault)
        else:
            block = table.numbers(at)
            block = block.astype(np.float32) if table.columns[at].dtype == np.float32 else block
            if (row := _first_fault(table, at, block)) is not None:
                faults[len(columns)] = table.fault(at, row)
        blocks.append(block.reshape(len(table), -1))
        columns += own
        origins += [at] * len(own)
    return Features(
        table.where,
        as_view(_side_by_side(blocks, len(table)), name, table.where),
        columns if table.header or levels else None,
        faults,
        levels,
        lambda row, column: table.place_of(row, origins[column]),
        units={
            table.name(at): table.unit(at)
            for at in positions
            if table.kind(at) == "quantities" and at not in encoded
        },
        **rows.keys,
    )


def _side_by_side(blocks: list[np.ndarray], n: int) -> np.ndarray:
    """A tile at a time, so that the scattered writes stay in the cache."""
    is_single = all(block.dtype == np.float32 for block in blocks)
    matrix = np.empty((n, sum(block.shape[1] for block in blocks)), np.float32 if is_single else np.float64)
    left = 0
    for first in range(0, len(blocks), TILE_COLUMNS):
        for top in range(0, n, TILE_ROWS):
            tile = np.concatenate(
                [block[top : top + TILE_ROWS].T for block in blocks[first : first + TILE_COLUMNS]]
            )
            matrix[top : top + TILE_ROWS, left : left + len(tile)] = tile.T
        left += len(tile)
    return matrix


def _first_fault(table: Table, position: int, values: np.ndarray) -> int | None:
    """The first row whose text is neither a number nor a gap."""
    if table.columns[position].dtype.kind in "biuf":
        return None
    texts = table.text(position)
    return next(
        (
            row
            for row in np.flatnonzero(~np.isfinite(values)).tolist()
            if texts[row].lower() not in cells.GAPS
        ),
        None,
    )


def _check_summary(table: Table, position: int) -> None:
    """Of a column of text, in which a row of totals would pass for an id, a class or a category."""
    texts = table.text(position)
    for row in (0, -1):
        is_summary = cells.SUMMARY.fullmatch(texts[row]) and (row or "total" in texts[row].casefold())
        if is_summary and len(table) > 2 and np.sum(texts == texts[row]) == 1:
            raise InputError(
                f"{table.where}: row {table.row_numbers[row]} ({texts[row]}) is a summary; remove it"
            )


def _check_totals(table: Table, features: Features) -> None:
    """A first or last row of sums, in whatever language it is named, or not at all."""
    values = features.view.stored
    for row, others in ((-1, values[:-1]), (0, values[1:])) if len(table) >= SURE_ROWS else ():
        numeric = [at for at in np.flatnonzero(np.isfinite(values[row])) if at not in features.levels]
        sums = (np.isclose(np.nansum(others[:, at]), values[row, at], rtol=1e-3, atol=0) for at in numeric)
        if all(sums) and np.sum(np.count_nonzero(others[:, numeric], axis=0) > 2) > 1:
            raise InputError(
                f"{table.where}: row {table.row_numbers[row]} is a summary, the sum of the others; remove it"
            )


def first_columns_match(tables: Sequence[Table]) -> bool:
    """Whether the tables all start with nearly the same distinct whole numbers: ids under any name."""
    if len(tables) < 2 or any(len(table.columns) < 2 or len(table) < SURE_ROWS for table in tables):
        return False
    if not all(np.all(first == np.round(first)) for first in (table.numbers(0, GLANCE) for table in tables)):
        return False
    firsts = [table.numbers(0) for table in tables]
    distinct = [set(first.tolist()) for first in firsts]
    # Tables of different lengths can be joined by nothing but ids, so the shortest sets the bar.
    bar = min if list(map(len, distinct)) == list(map(len, firsts)) else max
    return len(set.intersection(*distinct)) >= 0.8 * bar(map(len, firsts))


def take_ids(table: Table, request: Request, keyed: bool, notes: Notes) -> tuple[Part, list[int]]:
    """The rows, and the positions of the columns that are left."""
    header, indexes = table.header or [], []
    for position, name in enumerate(header):
        if not cells.INDEX_NAME.fullmatch(name) or (position and not name):
            break
        indexes.append(position)
    rest = [at for at in range(len(table.columns)) if at not in indexes]
    if request.verbatim:
        found, rest = list(range(table.indexed)), list(range(table.indexed, len(table.columns)))
    elif request.id_column is None:
        found = _id_columns(table, rest, request, keyed and not indexes) or indexes[-1:]
    elif request.id_column.lower() == "none":
        found = []
    elif (asked := table.position(request.id_column)) is None:
        raise InputError(f"{table.where}: {unknown('id column', request.id_column, header)}")
    else:
        found = [asked]
    rest = [at for at in rest if at not in found]
    spare = found[1:] if request.id_column is None else _spare_ids(table, rest, request)
    for at in found[1:]:
        notes.warn(table.where, f"column {table.quoted(at)} looks like ids and is not used")
    if spare := sorted({*spare, *indexes} - {*found[:1]}):
        notes.role("left out", table.where, list(map(table.name, spare)), "other ids")
    rest = [at for at in rest if at not in spare]
    if not found:
        return Part(table.where), rest
    ids = id_list(table, found[0])
    counted = counts_rows(ids) and (found[0] in indexes if header else not keyed)
    notes.role("ids", table.where, [table.name(found[0])], "row numbers" if counted else "")
    is_named = cells.is_key_name(header[found[0]] if header else "", 0) or keyed or request.id_column
    if not is_named and not table.holds_words(found[0]):
        notes.warn(
            table.where, f"column {header[found[0]]!r} repeats the row number or an id; it is no feature"
        )
    return Part(table.where, ids=ids, counted=counted), rest


def _spare_ids(table: Table, rest: list[int], request: Request) -> list[int]:
    """Ids that could not serve as such, being text or repeated, are no features either."""
    found = _id_columns(table, rest, request, False)
    spare = [at for at in found if table.kind(at) == "words" or table.distinct(at) < len(table)]
    return [rest[0], *spare] if spare and counts_rows(table.keys(rest[0])) else spare


def _id_columns(table: Table, rest: list[int], request: Request, keyed: bool) -> list[int]:
    """The likeliest first."""
    header = table.header or [""] * len(table.columns)
    taken = {
        table.position(name)
        for name in (request.label_name, *request.annotation_names, *(request.drop or ()))
    }
    named = [at for at in rest if cells.ID_NAME.fullmatch(header[at]) and not is_measured(table, at)]
    named = [at for at in named if at not in taken and not names.is_label_column(header[at])]
    distinct = [at for at in named if table.distinct(at) > 0.8 * len(table)]
    if plain := [at for at in named if header[at].casefold() == "id"]:
        return plain[:1] + [at for at in distinct if at != plain[0] and table.kind(at) != "photos"]
    labelled = table.position(request.label_name)
    first = next((at for at in rest if at != labelled and not names.is_label_column(header[at])), None)
    if distinct or first is None or first in taken or len(table.columns) == 1:
        return distinct
    if names.BATCH.fullmatch(names.words(header[first])) and table.distinct(first) < len(table):
        return []
    if first in named or (keyed and first == 0):
        return [first]
    if (
        first > 1
        or is_measured(table, first)
        or first in {table.position(name) for name in request.encode or ()}
    ):
        return []
    texts, count = table.text(first), table.distinct(first)
    if cells.FIRST_ID_NAME.fullmatch(header[first]) and count > 0.8 * len(table):
        return [first]
    if np.isnan(table.numbers(first, GLANCE)).mean() > 0.5:
        is_prose = request.encode and np.median([len(WORD_END.findall(text)) for text in texts[:GLANCE]]) > 2
        # Among a few rows, a column of categories has many distinct values too.
        return (
            [first]
            if not is_prose and (count == len(table) or count > max(SURE_ROWS, len(table) / 2))
            else []
        )
    counts = count == len(table) >= SURE_ROWS and np.all(np.diff(np.sort(table.numbers(first))) == 1)
    return [first] if counts else []


def id_list(table: Table, position: int) -> list[str]:
    ids = table.keys(position)
    if "" in ids:
        row = table.row_numbers[ids.index("")]
        raise InputError(f"{table.where}: row {row} has no id in column {table.quoted(position)}")
    is_distinct = table.distinct(position) == len(ids) and ids == table.text(position).tolist()
    if not is_distinct and (second := first_repeat(ids)) is not None:
        rows, name = table.row_numbers[[ids.index(ids[second]), second]], table.quoted(position)
        raise InputError(
            f"{table.where}: duplicate id {ids[second]!r} in rows {rows[0]} and {rows[1]} of column {name}; "
            f"--id-column none keeps all rows and leaves the column out; "
            f"if it holds classes, give --labels {name}"
        )
    _check_summary(table, position)
    return ids


def first_repeat(ids: list[str]) -> int | None:
    if len(set(ids)) == len(ids):
        return None
    first: dict[str, int] = {}
    return next(row for row, name in enumerate(ids) if first.setdefault(name, row) != row)


def counts_rows(ids: list[str]) -> bool:
    return ids[0] in ("0", "1") and ids == [str(number + int(ids[0])) for number in range(len(ids))]


def is_measured(table: Table, position: int) -> bool:
    if table.kind(position) in ("quantities", "vectors"):
        return True
    values = table.numbers(position, GLANCE)
    return bool(np.mean(np.isfinite(values) & (values != np.round(values))) > 0.5)
