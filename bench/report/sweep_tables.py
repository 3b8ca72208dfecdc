"""The tables of a sweep: what was chosen, and every trial."""

from collections.abc import Sequence

import pandas as pd

from bench.report import captions
from bench.report.board import Cell
from bench.report.footnotes import Footnotes
from bench.report.grid import Row
from bench.report.grid_tables import figure_text
from bench.report.metrics import METRICS, Metric
from bench.report.plain import terminal
from bench.report.sheet import Entry, Sheet
from bench.report.sweeps import Search, Trial

ACC = METRICS["acc"]
MOST_TRIALS_PRINTED = 40


def sweep_text(searches: Sequence[Search]) -> str:
    """What `sweep` prints: the choices, after the trials if those are few."""
    few = sum(len(search.trials) for search in searches) <= MOST_TRIALS_PRINTED
    return terminal([*[trials_sheet(searches)] * few, choices_sheet(searches)])


def choices_sheet(searches: Sequence[Search]) -> Sheet:
    score, labelled = searches[0].score, any(search.upper_bound for search in searches)
    footnotes = Footnotes()
    header = ["Data", "Method", "Chosen without labels", "Trials", score.title]
    header += ["ACC (%)", "Upper bound (label-chosen)", "Rho"] * labelled
    rows = []
    for search in searches:
        chosen, bound, count = search.chosen, search.upper_bound, len(search.trials)
        place = f"{search.method} on {search.dataset}"
        lost = [run for trial in search.trials for run in trial.score.unfinished]
        row = [
            Entry(search.dataset, footnotes.of_data(search.trials[0].sample)),
            Entry(search.method),
            Entry(search.describe(chosen) if chosen else "nothing"),
            Entry(
                str(count) if len(search.finished) == count else f"{len(search.finished)} of {count}",
                footnotes.of_runs(lost, place),
            ),
            _entry(chosen.score if chosen else None, score, footnotes, place),
        ]
        if labelled:
            row += [_entry(trial.acc if trial else None, ACC) for trial in (chosen, bound)]
            rho = search.correlation
            row.append(Entry("-") if rho is None else Entry(f"{rho:z.2f}", value=rho))
        rows.append(row)
    caption = (
        f"Each method's trial with the highest mean {score.title.lower()}, a score that uses no labels. "
        f"Mean ± standard deviation (seeds). {_conditions(searches)}"
    )
    if labelled:
        caption += (
            " The upper bound is the ACC of the trial that labels would choose; it is not a result."
            " Rho is Spearman's correlation of the score with ACC over the trials."
        )
    notes = [note for search in searches for note in _edge_note(search)]
    return Sheet("Sweep", caption, [Entry(text) for text in header], rows, footnotes.used_in(rows), notes, 3)


def trials_sheet(searches: Sequence[Search]) -> Sheet:
    score, labelled = searches[0].score, any(search.upper_bound for search in searches)
    footnotes = Footnotes()
    rows = [
        [
            *map(Entry, (search.dataset, search.method, search.describe(trial))),
            _entry(
                trial.score,
                score,
                footnotes,
                f"{search.method}, {search.describe(trial)}",
                trial is search.chosen,
            ),
            *[_entry(trial.acc, ACC)] * labelled,
        ]
        for search in searches
        for trial in search.trials
    ]
    header = [Entry(text) for text in ["Data", "Method", "Trial", score.title, *["ACC (%)"] * labelled]]
    caption = (
        "Mean ± standard deviation (seeds). Bold: chosen. A trial picked by its ACC is no label-blind result."
    )
    return Sheet("Trials", caption, header, rows, footnotes.used_in(rows), text_columns=3)


def _conditions(searches: Sequence[Search]) -> str:
    samples = [search.trials[0].sample for search in searches]
    protocols = " and ".join(sorted({sample.protocol for sample in samples}))
    return f"Protocol: {protocols}. {captions.effort_sentence([Row('', sample) for sample in samples])}"


def _edge_note(search: Search) -> list[str]:
    if not (search.over_k and search.chosen):
        return []
    tried, chosen = [trial.sample.n_clusters for trial in search.finished], search.chosen.sample.n_clusters
    if chosen == 2 or min(tried) < chosen < max(tried):
        return []
    return [f"{search.method} on {search.dataset}: k={chosen} ends the range; a wider one may score higher."]


def _entry(
    cell: Cell | None, metric: Metric, footnotes: Footnotes | None = None, place: str = "", bold: bool = False
) -> Entry:
    if cell is None:
        return Entry("-")
    marks = footnotes.of_runs(cell.runs, place) if footnotes else ()
    if not cell.counted:
        return Entry("-", marks)
    alert = " !" if footnotes and any(run.warnings for run in cell.counted) else ""
    return Entry(
        figure_text(cell, metric) + alert, marks, bold, cell.mean, tuple(run.id for run in cell.counted)
    )


def trials_frame(searches: Sequence[Search]) -> pd.DataFrame:
    def line(search: Search, trial: Trial) -> dict[str, object]:
        return {
            "method": search.method,
            "dataset": search.dataset,
            "overrides": trial.sample.overrides,
            "n_clusters": trial.sample.n_clusters,
            "score": search.score.name,
            "mean": trial.score.mean if trial.score.complete else None,
            "acc": trial.acc.mean if trial.acc.complete else None,
            "chosen": trial is search.chosen,
            "upper_bound": trial is search.upper_bound,
            "runs": " ".join(run.id for run in trial.score.runs),
        }

    return pd.DataFrame(line(search, trial) for search in searches for trial in search.trials)
