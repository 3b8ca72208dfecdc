"""What the text of one cell means."""

import re
from functools import cache

from bench.data.interpret.labels import is_label_column

GAPS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "?", "-", "."})
NO_TEXT = GAPS - {"none"}
INFINITIES = frozenset({"inf", "+inf", "-inf", "infinity", "-infinity"})
TRUTHS = {"true": 1.0, "false": 0.0}
SPACES = " '\u2019\u00a0\u202f"

WHOLE = re.compile(r"[+-]?[0-9]+")
# 1.234 is a little over one, or over a thousand.
EITHER_WAY = re.compile(r"[+\-\u2212]?[1-9][0-9]{0,2}[.,][0-9]{3}")
INDEX_NAME = re.compile(r"|Unnamed: 0(\.[0-9]+)*|__index_level_0__")
ID_NAME = re.compile(
    r"(?i:(.*[\W_])?id|id[\W_].+|uu?id|(sample|row|patient|subject|cell|image|item|user)_?id|file[\W_]?name)"
    r"|.*[a-z]I[dD]"
)
# These are ids only in the first column.
FIRST_ID_NAME = re.compile(
    r"(?i:ids|identifier|index|idx|row|key|name|sample|subject|patient|barcode|file|path|n[or]\.?|#)"
)


@cache
def _number_pattern(mark: str) -> re.Pattern[str]:
    point, group = re.escape(mark), f"[{SPACES}{'.' if mark == ',' else ','}]"
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+)"
    return re.compile(rf"[+\-\u2212]?({whole}({point}[0-9]*)?|{point}[0-9]+)([eE][+\-\u2212]?[0-9]+)?")


@cache
def _to_plain(mark: str) -> dict[int, str | None]:
    return str.maketrans({**dict.fromkeys(SPACES + ".,"), mark: ".", "\u2212": "-"})


def number(text: str, mark: str = ".", stated: bool = False) -> float | None:
    """None for text. Only a `stated` decimal mark lets 1,234 pass for a thousand and more."""
    text = text.strip()
    if not _number_pattern(mark).fullmatch(text):
        return TRUTHS.get(text.lower())
    if not stated and mark not in text and EITHER_WAY.fullmatch(text):
        return None
    return float(text.translate(_to_plain(mark)))


def is_number(text: str) -> bool:
    """With either decimal mark."""
    return number(text) is not None or number(text, ",") is not None


def is_word(text: str) -> bool:
    """Neither a number nor a stand-in for one."""
    return text.lower() not in GAPS and text.lower() not in INFINITIES and not is_number(text)


def is_key_name(name: str, position: int) -> bool:
    """Whether a header cell announces ids or labels."""
    if position == 0 and (INDEX_NAME.fullmatch(name) or FIRST_ID_NAME.fullmatch(name)):
        return True
    return bool(ID_NAME.fullmatch(name)) or is_label_column(name)
