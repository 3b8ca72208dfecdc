"""Categories as indicator columns, and free text as TF-IDF weights of its words."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import regex
from pydantic import BaseModel
from scipy import sparse

from bench.data.names import natural_key, plain_text
from bench.errors import InputError
from methods.view import View

MOST_TERMS = 2000
FEW_CATEGORIES = 50
WIDEST_DENSE = 100
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Line_Break=Complex_Context}]"
"""Letters of the scripts that put no spaces between words: Chinese, Japanese, Thai and its neighbours."""
TERM = regex.compile(rf"(?V1)({UNSPACED}+)|[\w--{UNSPACED}]{{2,}}")
SEVERAL_WORDS = regex.compile(rf" |{UNSPACED}{{4}}")


class Column(BaseModel):
    name: str
    terms: list[str] | None = None
    """Its categories or words. None for a column of numbers."""
    weights: list[float] | None = None
    """Of words: their inverse document frequencies."""
    any_script: bool = False
    """Whether `_terms` finds its words. Stored models without it use scikit-learn's pattern."""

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

    def free_texts(self, view: View, levels: Mapping[int, np.ndarray]) -> dict[str, list[str]]:
        wordy = {column.name: at for at, column in enumerate(self.columns) if column.weights is not None}
        values = view.matrix(dtype=np.float64)
        return {name: _texts(values[:, at], levels.get(at)) for name, at in wordy.items()}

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


def is_free_text(texts: Sequence[str]) -> bool:
    """Many different values, most of several words, are free text; so are a few that hardly repeat."""
    distinct = {text.casefold() for text in texts if text}
    return _are_varied(texts) and 2 * sum(bool(SEVERAL_WORDS.search(text)) for text in distinct) > len(
        distinct
    )


def _are_varied(texts: Sequence[str]) -> bool:
    filled = [text.casefold() for text in texts if text]
    return len(set(filled)) > min(FEW_CATEGORIES, len(filled) / 2)


def _terms(text: str) -> list[str]:
    """Words; and where a script does not mark them, each pair of neighbouring characters."""
    terms: list[str] = []
    for found in TERM.finditer(text.lower()):
        if found[1]:
            letters = regex.findall(r"\X", found[1])
            terms += [first + second for first, second in pairwise(letters)] or letters
        else:
            terms.append(found[0])
    return terms


def _fit(name: str, texts: list[str]) -> Column:
    if is_free_text(texts):
        from sklearn.feature_extraction.text import TfidfVectorizer

        try:
            words = TfidfVectorizer(analyzer=_terms, min_df=2, max_features=MOST_TERMS).fit(texts)
        except ValueError:
            return Column(name=name, terms=[])
        terms, weights = words.get_feature_names_out().tolist(), words.idf_.round(6).tolist()
        return Column(name=name, terms=terms, weights=weights, any_script=True)
    counts, varied = Counter(text.casefold() for text in texts), _are_varied(texts)
    spelling = {text.casefold(): text for text in reversed(texts)}
    kept = [spelling[text] for text, count in counts.most_common(MOST_TERMS) if count > 1 or not varied]
    return Column(name=name, terms=sorted(kept, key=natural_key))


def _block(column: Column, texts: list[str]) -> sparse.csr_array:
    terms = column.terms or []
    if column.weights is not None:
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.preprocessing import normalize

        words = CountVectorizer(analyzer=_terms if column.any_script else "word", vocabulary=terms)
        counts = sparse.csr_array(words.transform(texts))
        return sparse.csr_array(normalize(counts * np.array(column.weights)))
    places = {term.casefold(): at for at, term in enumerate(terms)}
    found = np.array([places.get(text.casefold(), -1) for text in texts])
    rows = np.flatnonzero(found >= 0)
    return sparse.csr_array((np.ones(len(rows)), (rows, found[rows])), shape=(len(texts), len(terms)))
