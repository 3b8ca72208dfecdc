"""Write the report: `index.html`, and beside it every table, figure and run."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from bench.errors import InputError
from bench.report import frames
from bench.report.bibtex import bibtex
from bench.report.page.files import Files
from bench.report.page.sections import Sections
from bench.report.paper import PaperTable, paper_boards
from bench.report.paper_latex import paper_latex
from bench.report.plots.canvas import house_style
from bench.report.selection import Selection, is_shipped, open_results
from bench.report.standings import Standings
from bench.report.sweeps import searches, stored_sweeps
from bench.report.verdict import verdict
from bench.store.record import Record

_TEMPLATES = Environment(
    loader=PackageLoader("bench.report.page", "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_report(selection: Selection, output: Path | None = None) -> Path:
    """Returns the path of `index.html`."""
    grid = selection.grid
    own_folders = [Path(folder) for folder in selection.folders if not is_shipped(open_results(folder))]
    stored = [found for folder in own_folders for found in stored_sweeps(folder)]
    sweeps = [(sweep, own) for sweep, runs in stored if (own := selection.among(runs))]
    if not grid.rows and not sweeps:
        raise InputError(
            " ".join([f"{' + '.join(selection.folders)} holds no runs to report.", *selection.notes])
        )
    files = Files(output or next(iter(own_folders), Path()) / "report")
    standings = Standings.of(grid, None, selection.corruptions_asked)
    with house_style():
        sections = Sections(selection, standings, files).all(
            [searches(runs, sweep.score) for sweep, runs in sweeps]
        )

    trials = list({run.id: run for _, runs in sweeps for run in runs}.values())
    references = bibtex([*grid.records, *trials], selection.facts_of)
    files.write("references.bib", references)
    files.write("runs.csv", frames.csv(_run_frame(selection.records, trials)))
    files.write("tables.tex", _document(files.table_stems))
    if grid.rows:
        files.write("paper.tex", paper_latex(PaperTable.of(paper_boards(grid, selection.suite_metrics))))
    page = _TEMPLATES.get_template("index.html").render(
        sections=sections,
        verdict=verdict(standings),
        grid=grid,
        data_sets={column.label for column in grid.columns},
        n_trials=len(trials),
        notes=selection.notes,
        paper_command=selection.command("table", "--layout", "paper"),
        references=references,
    )
    files.write("index.html", page)
    files.remove_outdated()
    return files.index


def _run_frame(records: Sequence[Record], trials: Sequence[Record]) -> pd.DataFrame:
    lines = [
        {**run.flat(), "sweep_trial": trial}
        for trial, runs in ((False, records), (True, trials))
        for run in runs
    ]
    # A report is for passing on, and these would show the paths of the author's machine.
    return pd.DataFrame(lines).drop(columns=["log", "method_file", "method_modules", "method_reference"])


def _document(stems: Sequence[str]) -> str:
    body = "".join(f"\\input{{{stem}}}\\clearpage\n" for stem in stems)
    preamble = "\\documentclass{article}\n\\usepackage{booktabs}\n"
    return f"{preamble}\\begin{{document}}\n{body}\\end{{document}}\n"
