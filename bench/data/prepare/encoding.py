"""Categories as indicator columns, and free text as TF-IDF weights of its words."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from pydantic import BaseModel
from scipy import sparse

from bench.data.names import natural_key, plain_text
from bench.errors import InputError
from methods.view import View

MOST_TERMS = 2000
FEW_CATEGORIES = 50
WIDEST_DENSE = 100


class Column(BaseModel):
    name: str
    terms: list[str] | None = None
    """Its categories or words. None for a column of numbers."""
    weights: list[float] | None = None
    """Of words: their inverse document frequencies."""

    @property
    def names(self) -> list[str]:
        mark = "=" if self.weights is None else ":"
        return [self.name] if self.terms is None else [f"{self.name}{mark}{term}" for term in self.terms]


class Encoding(BaseModel):
    """Of one view. Each column of text becomes a block whose rows have length 1, or 0 if nothing is known."""

    columns: list[Column]

    @property
    def names(self) -> list[str]:
        return [name for column in self.columns for name in column.names]

    @property
    def made(self) -> np.ndarray:
        """Which features come from text."""
        return np.array([column.terms is not None for column in self.columns for _ in column.names], bool)

    @classmethod
    def fitted(cls, view: View, names: list[str], levels: Mapping[int, np.ndarray]) -> "Encoding":
        values = view.matrix(dtype=np.float64)
        return cls(
            columns=[
                _fit(name, [text for text in _texts(values[:, at], levels[at]) if text])
                if at in levels
                else Column(name=name)
                for at, name in enumerate(names)
            ]
        )

    def apply(self, view: View, levels: Mapping[int, np.ndarray]) -> View:
        if not self.names:
            raise InputError(f"view {view.name!r} has no category or word that occurs twice; leave it out")
        values, blocks = view.matrix(dtype=np.float64), []
        for at, column in enumerate(self.columns):
            if column.terms is None and at in levels:
                raise InputError(
                    f"column {column.name!r} holds text, but numbers in the rows that are fitted"
                )
            if column.terms is None:
                blocks.append(sparse.csr_array(values[:, [at]]))
            elif column.terms:
                blocks.append(_block(column, _texts(values[:, at], levels.get(at))))
        matrix = sparse.hstack(blocks, format="csr")
        return replace(
            view, stored=matrix if matrix.shape[1] > WIDEST_DENSE else matrix.toarray(), order=None
        )


def _texts(values: np.ndarray, levels: np.ndarray | None) -> list[str]:
    """Without `levels`, all of the column's cells looked like numbers."""
    shown = (
        "" if np.isnan(value) else f"{value:.15g}" if levels is None else levels[int(value)]
        for value in values
    )
    return [" ".join(plain_text(str(text)).split()) for text in shown]


def _fit(name: str, texts: list[str]) -> Column:
    """Many different values, most of several words, are free text; so are a few that hardly repeat."""
    counts = Counter(text.casefold() for text in texts)
    varied = len(counts) > min(FEW_CATEGORIES, len(texts) / 2)
    if varied and 2 * sum(" " in text for text in counts) > len(counts):
        from sklearn.feature_extraction.text import TfidfVectorizer

        try:
            words = TfidfVectorizer(min_df=2, max_features=MOST_TERMS).fit(texts)
        except ValueError:
            return Column(name=name, terms=[])
        return Column(
            name=name, terms=words.get_feature_names_out().tolist(), weights=words.idf_.round(6).tolist()
        )
    spelling = {text.casefold(): text for text in reversed(texts)}
    kept = [spelling[text] for text, count in counts.most_common(MOST_TERMS) if count > 1 or not varied]
    return Column(name=name, terms=sorted(kept, key=natural_key))


def _block(column: Column, texts: list[str]) -> sparse.csr_array:
    terms = column.terms or []
    if column.weights is not None:
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.preprocessing import normalize

        counts = sparse.csr_array(CountVectorizer(vocabulary=terms).transform(texts))
        return sparse.csr_array(normalize(counts * np.array(column.weights)))
    places = {term.casefold(): at for at, term in enumerate(terms)}
    found = np.array([places.get(text.casefold(), -1) for text in texts])
    rows = np.flatnonzero(found >= 0)
    return sparse.csr_array((np.ones(len(rows)), (rows, found[rows])), shape=(len(texts), len(terms)))
