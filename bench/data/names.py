"""Names as people type them: how they compare and sort, and what they say of a file, array or column."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any

from bench.errors import unknown

# For `is_called`.
LABELS = re.compile(
    r"(true|real|gt|ground|gnd|class|data|all|y)?(y|ys|gt|gnd|gnds|truth|labels?|labs?|lbls?)(s|true|all|vec)?"
)
CLASSES = re.compile(r"(true|real)?(l|class|classes|category|categories|targets?|clusters?)(ids?|idx|index)?")
"""These name a list of the classes as often as they name each sample's class."""
CLASS_LIST = re.compile(r"(class|label|category|target)(names?|meaning)|classes|categories")
IDS = re.compile(r"(sample|row|file|image)?(ids?|names?)")
NO_DATA = re.compile(r"readme.*|licen[cs]e.*|copying|changelog|requirements|(sha|md)sums|makefile")
"""A text file called so is never data."""
NOTES = re.compile(rf"notes?|citations?|descriptions?|info|{CLASS_LIST.pattern}|{NO_DATA.pattern}")
"""A file called so is data only if it has the rows of the others."""
ROW_LIST = re.compile(r"(samples?|patients?|subjects?|cells|donors?|participants)(list|table)?")

MASK = re.compile(r"(?i)mask|missing|absent|present|presence|observed|availab|indicator|folds|percent")
# For `words`.
ABOUT_ROWS = re.compile(
    r"\b(meta ?(data)?|annot(ations?)?|pheno ?(data|types?)?|p ?data|clin(ical)?|surv(ival)?|outcomes?|obs"
    r"|covariates|demographics?|(batch(es)?|donor)$|follow ?up"
    r"|(sample|cell|col|patient) ?(info|data|sheet))\b"
)
MEASURED = re.compile(r"\b(feat(ure)?s?|embeddings?|vectors?|tfidf|counts|expr(ession)?)\b")
BATCH = re.compile(r"(batch|donor)( (id|no|nr|number|name))?")
OUTCOME = re.compile(
    r"\b(surv(ival)?|os|[dpre]fs|dss|[pd]fi|death|dead|died|deceased|vital status|censor(ed|ing)?"
    r"|follow ?up|fu ?(time|stat))\b"
)
TIME_OR_EVENT = re.compile(r"(time|days|months|years|duration|tte|status|event|relapse|recurrence| |to|in)+")
SPLIT_MARKS = {
    "train": re.compile(r"[-_.]?(?i:train(ing)?)|(_tr|(?<=[A-Z])[Tt]r)(?=[0-9]*$)"),
    "test": re.compile(r"[-_.]?(?i:test(ing)?)|(_te|(?<=[A-Z])[Tt]e)(?=[0-9]*$)"),
    "validation": re.compile(r"(?i:(^|[-_.])val(id(ation)?)?($|[-_.0-9])|^tune)"),
}


def find_name(name: str, known: Iterable[str]) -> str | None:
    """The known name that was meant: the exact one, else one in another letter case."""
    known = list(known)
    if name in known:
        return name
    return next((each for each in known if each.casefold() == name.strip().casefold()), None)


def match_name(kind: str, name: str, known: Iterable[str]) -> str:
    known = list(known)
    found = find_name(name, known)
    if found is None:
        raise unknown(kind, name, known)
    return found


def matching(patterns: Iterable[str], names: Sequence[str]) -> list[int]:
    """The positions of the names that are meant, exactly or with wildcards, in the patterns' order."""
    found = []
    for pattern in patterns:
        if (exact := find_name(pattern, names)) is not None:
            found.append(names.index(exact))
        else:
            found += [at for at, name in enumerate(names) if fnmatchcase(name.casefold(), pattern.casefold())]
    return list(dict.fromkeys(found))


def natural_key(text: str) -> list[Any]:
    """Sorts X2 before X10, whatever the letter case."""
    parts = re.split(r"([0-9]+)", text.casefold())
    return [[int(part) if position % 2 else part for position, part in enumerate(parts)], text]


def plain_text(text: str) -> str:
    """One spelling of what looks the same, such as an accent that is typed apart or a no-break space."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", text).replace("\u200b", "").replace("\ufeff", "")


def some(names: Sequence[str], shown: int = 3) -> str:
    """The first few, for a message."""
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(map(repr, names[:shown])) + more


def is_called(name: str, pattern: re.Pattern[str]) -> bool:
    """Whatever the letter case, digits and punctuation."""
    return bool(pattern.fullmatch(re.sub(r"[\W\d_]", "", name.casefold())))


def words(name: str) -> str:
    """In lower case with spaces, as of daysToDeath or DAYS_TO_DEATH."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().casefold()


def is_label_file(name: str) -> bool:
    """Such as labels, y, gt or pets_labels."""
    last = name.replace("-", "_").rpartition("_")[2].casefold()
    return (
        is_called(name, LABELS)
        or name.casefold() in ("class", "target", "targets")
        or last in ("label", "labels")
    )


def is_label_column(name: str) -> bool:
    # With a number, as in y1 or class_3, it is one of a series of features.
    plain = not re.search("[0-9]", name) and name.casefold() not in ("l", "lab", "ys")
    return plain and (is_called(name, LABELS) or is_called(name, CLASSES))


def describes_rows(name: str) -> bool:
    """Whether a file is called as metadata and clinical tables are."""
    return bool(ABOUT_ROWS.search(words(name))) and not MEASURED.search(words(name))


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
