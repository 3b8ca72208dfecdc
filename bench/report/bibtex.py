"""BibTeX for the methods and data of a set of runs, from `results/published/references.toml`."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from bench.data.cards import Card, shipped
from bench.files import read_toml
from bench.report.published import read_published
from bench.report.runs import firsts, is_outside
from bench.report.tables.latex import latex_text
from bench.store.record import Record


def cite_key(row: Any) -> str | None:
    """That of the paper of a row's method. A user's method may have a built-in's name, but not its paper."""
    papers = read_published("references.toml")
    keys = (key for key, paper in papers.items() if row.name in paper.get("methods", ()))
    return None if row.own and is_outside(row.record) else next(keys, None)


def bibtex(frames: Sequence[pd.DataFrame]) -> str:
    """A user's own methods and files get no entry, since we know nothing to cite them by."""
    papers = read_published("references.toml")
    keys = {key for runs in frames for row in firsts(runs, "row").itertuples() if (key := cite_key(row))}
    cards = {run.dataset for runs in frames for run in firsts(runs, "column")["record"] if _is_of_card(run)}
    keys |= {key for key, paper in papers.items() if cards & set(paper.get("datasets", ()))}
    return "\n".join(_entry(key, papers[key]) for key in sorted(keys))


def _is_of_card(run: Record) -> bool:
    """A user's file may have the name of a card, and must not get its credit."""
    if run.dataset not in shipped():
        return False
    card = read_toml(shipped()[run.dataset], Card)
    return card.n_samples is None or run.n_fitted in (card.n_samples, card.n_test)


def _entry(key: str, fields: Mapping[str, Any]) -> str:
    texts = {
        name: str(value) if name in ("url", "doi") else latex_text(str(value))
        for name, value in fields.items()
        if name not in ("kind", "methods", "datasets")
    }
    texts["title"] = f"{{{texts['title']}}}"
    if "pages" in texts:
        texts["pages"] = texts["pages"].replace("-", "--")
    if "organisation" in texts:  # Braces keep BibTeX from reading it as a person's name.
        texts["author"] = f"{{{texts.pop('organisation')}}}"
    body = "".join(f"  {name} = {{{text}}},\n" for name, text in texts.items())
    return f"@{fields.get('kind', 'misc')}{{{key},\n{body}}}\n"
