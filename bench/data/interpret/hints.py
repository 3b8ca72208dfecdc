"""What the name of an array or a file hints at."""

import re
from collections.abc import Iterable

from bench.data import names
from bench.data.read.entry import Entry

ID_NAME = re.compile(r"(sample|row|file|image)?(ids?|names?)")
VIEW_NAME = re.compile(r"(x|xs|v|views?|data|dataset|fea|feas|feats?|features?)")
DRAW_NAME = re.compile(r"(?i)perm|rand|shuffle|split|fold|order|idx|index|indices")
PLOT_NAME = re.compile(r"(?i)umap|tsne|draw_graph")
ANNOTATION_NAME = re.compile(
    r"(?i)(^|[\W_])(meta(_?data)?|annot(ations?)?|pheno(_?data)?|(sample|cell|col)_?(info|data|sheet))$"
)
SPLIT_MARKS = {
    "train": re.compile(r"[-_.]?(?i:train(ing)?)|(_tr|(?<=[A-Z])[Tt]r)(?=[0-9]*$)"),
    "test": re.compile(r"[-_.]?(?i:test(ing)?)|(_te|(?<=[A-Z])[Tt]e)(?=[0-9]*$)"),
    "validation": re.compile(r"(?i:(^|[-_.])val(id(ation)?)?($|[-_.0-9])|^tune)"),
}


def family(entry: Entry) -> str:
    """What X{1} shares with X{2}, and X1 with X2."""
    return entry.cell or re.sub(r"_?[0-9]+$", "", entry.name) or "view"


def is_called(entry: Entry, pattern: re.Pattern[str]) -> bool:
    return names.is_called(family(entry).rpartition(".")[2], pattern)


def split_of(name: str) -> tuple[str | None, str]:
    """The split that a name such as X_test marks, and the name without the mark."""
    for split, mark in SPLIT_MARKS.items():
        if mark.search(name):
            rest = mark.sub("", name).strip("-_.")
            return split, rest if rest[:1].isalpha() else f"X{rest}"
    return None, name


def has_two_splits(found: Iterable[str], unmarked: str | None = None) -> bool:
    """Whether one of these names has a namesake that is marked as test data."""
    marks = {(split or unmarked, name) for split, name in map(split_of, found)}
    return any(split == "train" and ("test", name) in marks for split, name in marks)
