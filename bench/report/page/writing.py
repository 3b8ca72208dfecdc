"""Write the report: `index.html`, and beside it every table, figure and run."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from bench.applied.csv_files import csv_text
from bench.errors import InputError
from bench.outputs import check_outputs, is_output, write_output
from bench.report.bibtex import bibtex
from bench.report.figures.canvas import house_style
from bench.report.page.sections import Track
from bench.report.selection import Selection
from bench.report.tables.latex import latex
from bench.report.tables.paper import paper_tables

ALWAYS = ("index.html", "paper.tex", "tables.tex", "references.bib", "runs.csv")
_OF_THE_AUTHOR = ("log", "method_file", "method_modules", "method_code", "method_reference")
_TEMPLATES = Environment(
    loader=PackageLoader("bench.report.page", "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_report(selection: Selection, output: Path | None = None) -> Path:
    """Returns the path of `index.html`. Nothing is written unless everything may be."""
    selection, results = replace(selection, audience="readers"), selection.results
    assert results
    if not selection.is_track and not any(run.row_order == "shuffled" for run in selection.records):
        raise InputError(
            " ".join([f"{' + '.join(results.folders)} holds no runs to report.", *selection.notes])
        )
    folder = (output or Path(next(iter(results.own_folders), ""), "report")).expanduser()
    check_outputs(folder / name for name in ALWAYS)
    files = _files(selection)
    check_outputs(folder / name for name in files)
    index = folder / "index.html"
    linked = (
        re.findall(r'"((?:tables|figures)/[a-z0-9-]+\.\w+)"', index.read_text("utf-8"))
        if index.exists()
        else []
    )
    for name, content in files.items():
        write_output(folder / name, content)
    # A figure of an earlier report would pass for a current one.
    for path in filter(is_output, (folder / name for name in set(linked) - set(files))):
        path.unlink()
    return index


def _files(selection: Selection) -> dict[str, str | bytes]:
    files: dict[str, str | bytes] = {}
    selections = selection.tracks()
    with house_style():
        tracks = [Track(one, files, one.title if len(selections) > 1 else "") for one in selections]
    inputs = "".join(f"\\input{{{name}}}\\clearpage\n" for name in files if name.endswith(".tex"))
    preamble = "\\documentclass{article}\n\\usepackage{booktabs}\n"
    files["tables.tex"] = f"{preamble}\\begin{{document}}\n{inputs}\\end{{document}}\n"
    filled = [one for one in selections if len(one.runs)]
    papers = [
        one.titled(table, len(selections) > 1) for one in filled for table in paper_tables(one, one.metrics())
    ]
    files["paper.tex"] = latex(papers)
    files["references.bib"] = references = bibtex([one.runs for one in filled])
    runs = {
        run: record
        for one in filled
        for run, record in zip(*(one.in_both_orders[key] for key in ("id", "record")))
    }
    frame = pd.DataFrame({**record.flat(), "id": run} for run, record in runs.items())
    files["runs.csv"] = csv_text(frame.drop(columns=list(_OF_THE_AUTHOR), errors="ignore"))
    n_elsewhere = len({run.id for run in selection.records} - runs.keys())
    template = _TEMPLATES.get_template("index.html")
    files["index.html"] = template.render(tracks=tracks, references=references, n_elsewhere=n_elsewhere)
    return files
