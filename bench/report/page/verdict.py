"""In a few sentences: which method is best, how sure that is, and at what cost."""

from typing import Any, NamedTuple

import pandas as pd

from bench.report.cells import with_best
from bench.report.metrics import METRICS, time_metric
from bench.report.standings import Standings
from bench.report.statistics import LEVEL, MIN_DATA_SETS
from bench.report.tables.leaderboard import interval_text
from bench.report.tables.remarks import SEED_TEST
from bench.report.tables.table import counted, naming


class Finding(NamedTuple):
    question: str
    answer: str
    detail: str


def verdict(standings: Standings) -> list[Finding]:
    """Empty where there is nothing to compare, or no labels to judge by."""
    placed = list(standings.lines.dropna(subset="place").itertuples())
    if len(placed) < 2 or standings.metric.kind != "labels":
        return []
    sureness = (
        _on_one_column(standings) if len(standings.columns) == 1 else _over_data_sets(standings, placed)
    )
    return [_best(standings, placed), sureness, *_cost(standings, placed)]


def _best(standings: Standings, placed: list[Any]) -> Finding:
    first, lines, metric = placed[0], standings.lines, standings.metric
    detail = [f"Mean {metric.short} {metric.text(first.mean)}, among {len(placed)} placed methods."]
    if first.datasets > 1:
        detail.append(f"Rated {first.rating:.0f} ({interval_text(first)}) on {first.datasets} data sets.")
    if first.position < 0 and (count := (lines["name"] == first.name).sum()) > 1:
        detail.append(f"It is the best of {count} settings, and so picked by labels.")
    detail += naming("Ahead of it, but without a place:", standings.unplaced_above(first.row))
    return Finding("Best", ", ".join(line.method for line in placed if line.place == 1), " ".join(detail))


def _over_data_sets(standings: Standings, placed: list[Any]) -> Finding:
    first, second = placed[:2]
    (games,) = standings.against(first.row).loc[[second.row]].itertuples()
    detail = f"Against {second.method} it wins {games.wins}, ties {games.ties} and loses {games.losses}."
    if pd.isna(games.p_value):
        few = counted(games.wins + games.ties + games.losses, "data set")
        return Finding("How sure", f"Not very: only {few}", f"{detail} A test needs {MIN_DATA_SETS}.")
    answer = (
        "Ahead of the next"
        if games.p_value < LEVEL and games.wins > games.losses
        else "The next may be as good"
    )
    return Finding(
        "How sure", answer, f"{detail} Wilcoxon's test over data sets gives p = {games.p_value:.2g}."
    )


def _on_one_column(standings: Standings) -> Finding:
    cells = with_best(standings.cells, standings.metric).dropna(subset="place")
    others = cells[cells["place"] != 1]
    close, untested = others[others["p_value"].notna() & ~others["apart"]], others[others["p_value"].isna()]
    answer = f"{len(close)} may be as good" if len(close) else "Ahead of the rest"
    detail = [f"On this data set alone ({SEED_TEST}).", *naming("Not shown to be worse:", close["method"])]
    return Finding("How sure", "Not tested against all" if len(untested) else answer, " ".join(detail))


def _cost(standings: Standings, placed: list[Any]) -> list[Finding]:
    first, time = placed[0], time_metric(standings.runs["record"])
    seconds = getattr(first, time.name)
    if pd.isna(seconds):
        return []
    detail = f"{time.title}, as the median on {first.machine}."
    if cheaper := [
        line for line in placed if line.machine == first.machine and getattr(line, time.name) < seconds
    ]:
        rival, less = cheaper[0], time.text(getattr(cheaper[0], time.name))
        detail += f" The best faster method is {rival.method}: place {rival.place:.0f}, {less} s."
    memory = METRICS["peak_memory_mb"].text(first.peak_memory_mb)
    return [Finding("At what cost", f"{time.text(seconds)} s and {memory} MB a fit", detail)]
