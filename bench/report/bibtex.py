"""BibTeX for the methods and data of a set of runs."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from bench.data.card import Card
from bench.files import read_toml
from bench.locations import CARDS
from bench.report.latex import latex_text
from bench.report.published import read_published
from bench.store.record import DataFacts, Record
from methods.catalogue import catalogue


@cache
def _papers() -> dict[str, dict[str, Any]]:
    return read_published("references.toml")


def cite_key(run: Record) -> str | None:
    """That of the method's paper, if it has one."""
    keys = (key for key, paper in _papers().items() if run.method in paper["methods"])
    return None if run.method_file else next(keys, None)


def bibtex(records: Sequence[Record], facts_of: Callable[[Record], DataFacts | None]) -> str:
    """Only what is known: where that is a line of credit and no more, it is a `misc` entry's note."""
    entries: dict[str, dict[str, Any]] = {}
    built_in = {run.method: run for run in records if not run.method_file and run.method in catalogue()}
    for name, run in sorted(built_in.items()):
        key = cite_key(run) or name
        entries[key] = _papers().get(key) or {"title": name, "note": catalogue()[name].info.source}
    for name, run in sorted({run.dataset: run for run in records}.items()):
        if fields := _data_fields(run, facts_of(run)):
            entries[f"data_{re.sub('[^A-Za-z0-9]+', '_', name)}"] = fields
    return "\n".join(_entry(key, fields) for key, fields in entries.items())


def _data_fields(run: Record, facts: DataFacts | None) -> dict[str, Any]:
    path = next((path for path in CARDS.glob("*.toml") if path.stem == run.dataset), None)
    card = read_toml(path, Card) if path else None
    # A user's file may have the name of a card, and must not get its credit.
    if card and (facts.source == card.source if facts else card.n_samples == run.n_fitted):
        credit = {"title": card.title, "note": card.source, "howpublished": card.homepage}
        return _papers().get(f"data_{run.dataset}", credit)
    return {"title": run.dataset, "note": facts.source} if facts and facts.source else {}


def _entry(key: str, fields: Mapping[str, Any]) -> str:
    # BibTeX counts even escaped braces, so a lone one would end the field.
    texts = {
        name: latex_text(str(value).replace("{", "(").replace("}", ")"))
        for name, value in fields.items()
        if value and name not in ("kind", "methods")
    }
    texts["title"] = f"{{{texts.get('title', key)}}}"
    if "pages" in texts:
        texts["pages"] = texts["pages"].replace("-", "--")
    if "author" not in texts:
        texts["key"] = latex_text(key)
    body = "".join(f"  {name} = {{{text}}},\n" for name, text in texts.items())
    return f"@{fields.get('kind', 'misc')}{{{key},\n{body}}}\n"
