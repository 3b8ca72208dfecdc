"""The sentences that say how a table's figures came about."""

from collections.abc import Sequence

from bench.report.board import Board
from bench.report.grid import Column, Row
from bench.report.statistics import LEVEL, MIN_SEEDS
from bench.store.record import settings_text

AMPLE_SEEDS = 5
NOT_WORSE = "†"
PLACES = "Bold: the best mean. Underlined: the second."
TEST = f"paired t-test by seed, Holm, {LEVEL:.0%}"
PROTOCOLS = {
    "transductive": "transductive (the fitted rows are scored)",
    "held-out": "held-out (fitted on the training split, scored on the test split)",
}


def caption(boards: Sequence[Board]) -> str:
    first = boards[0]
    sentences = [
        "Mean ± standard deviation (seeds) of final results; labels pick no epoch, restart or seed.",
        protocol_sentence(first.columns),
        effort_sentence(first.rows),
        *_bold_sentences(boards),
        *machine_sentences(boards),
    ]
    return " ".join(sentences)


def machine_sentences(boards: Sequence[Board]) -> list[str]:
    apart = "Costs from different machines are neither pooled nor compared."
    found = [board.machines for board in boards if board.machines]
    return list(dict.fromkeys(f"Measured on {own[0]}." if len(own) == 1 else apart for own in found))


def protocol_sentence(columns: Sequence[Column]) -> str:
    used = {text: [c.label for c in columns if c.sample.protocol == name] for name, text in PROTOCOLS.items()}
    parts = sorted(((text, labels) for text, labels in used.items() if labels), key=lambda p: len(p[1]))
    if len(parts) == 1:
        return f"Protocol: {parts[0][0]}."
    return f"Protocol: {parts[0][0]} for {', '.join(parts[0][1])}; otherwise {parts[1][0]}."


def effort_sentence(rows: Sequence[Row]) -> str:
    efforts = {row.sample.effort for row in rows}
    if efforts == {"full"}:
        return "Effort: full."
    if efforts == {"quick"}:
        return "Effort: quick, which is not the papers' schedule."
    return "Effort: full, but for rows marked quick, which is not the papers' schedule."


def _bold_sentences(boards: Sequence[Board]) -> list[str]:
    cells = [cell for board in boards for cell in board.cells.values()]
    tested, untested = any(c.p_value is not None for c in cells), any(c.untested for c in cells)
    if not tested:
        return [f"{PLACES} There are too few seeds for a test, which needs {MIN_SEEDS}."] * untested
    few = f"A cell sharing under {MIN_SEEDS} seeds with the best has too few seeds for a test."
    weak = any(cell.best and cell.p_value is not None and len(cell.counted) < AMPLE_SEEDS for cell in cells)
    return [
        f"{PLACES} {NOT_WORSE}: not shown to be worse than the best ({TEST}).",
        *[f"Under {AMPLE_SEEDS} seeds, that test misses even large gaps."] * weak,
        *[few] * untested,
    ]


def rank_note(board: Board) -> str:
    assert board.ranks
    n_sets, n_methods = board.ranks.table.shape
    left_out = [column.label for column in board.columns if column not in board.ranked_columns]
    used = [column.label for column in board.ranked_columns]
    which = f"all but {', '.join(left_out)}" if len(left_out) <= len(used) else ", ".join(used)
    where = f"{n_sets} columns ({which})" if left_out else f"all {n_sets} columns"
    note = (
        f"{board.metric.title}: means and ranks cover the {n_methods} label-blind rows complete on {where}."
    )
    if n_methods < 3 or n_sets < 3:
        return f"{note} Too few for Friedman's test, which needs 3 of each."
    statistic, p_value = board.ranks.friedman()
    note += f" Friedman chi-square = {statistic:.1f}, p = {p_value:.2g}."
    if len({column.sample.dataset for column in board.ranked_columns}) < n_sets:
        note += " Some columns share a data set, so p overstates the evidence."
    return note


def row_notes(board: Board) -> list[str]:
    notes = []
    if any(row.sample.uses_class_names for row in board.rows):
        notes.append("Rows that use class names are references, outside ranks and bold.")
    if spare := [row.label for row in board.rows if row.spare]:
        notes.append(f"Outside ranks, since a method counts at one effort only: {', '.join(spare)}.")
    for row in (row for row in board.rows if row.sample.preset):
        used = [(c.label, board.cells[row, c].runs[0]) for c in board.columns if (row, c) in board.cells]
        values = "; ".join(f"{label}: {settings_text(run.overrides) or 'defaults'}" for label, run in used)
        notes.append(f"{row.label} is outside ranks and bold. Its settings are, on {values}.")
    return notes


def scaling_note(columns: Sequence[Column]) -> str:
    by_rule: dict[str, list[str]] = {}
    for label, column in {column.clean_label: column for column in columns}.items():
        by_rule.setdefault(" and ".join(sorted(set(column.sample.scaling))), []).append(label)
    if len(by_rule) == 1:
        return f"Scaling: {next(iter(by_rule))}."
    return f"Scaling: {'; '.join(f'{rule} for ' + ', '.join(labels) for rule, labels in by_rule.items())}."
