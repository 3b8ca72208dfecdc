"""Comparing and sorting names as people type them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from bench.errors import unknown

CLASS_LIST_NAME = re.compile(r"(class|label|category|target)(names?|meaning)|classes|categories")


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


def is_called(name: str, pattern: re.Pattern[str]) -> bool:
    """Whatever the letter case, digits and punctuation."""
    return bool(pattern.fullmatch(re.sub(r"[\W\d_]", "", name.casefold())))


def natural_key(text: str) -> list[Any]:
    """Sorts X2 before X10, whatever the letter case."""
    parts = re.split(r"([0-9]+)", text.casefold())
    return [[int(part) if position % 2 else part for position, part in enumerate(parts)], text]


def plain_text(text: str) -> str:
    """One spelling of what looks the same, such as an accent that is typed apart or a no-break space."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", text).replace("\u200b", "").replace("\ufeff", "")


def mask_columns(views: Sequence[str], header: Sequence[str] | None, order: Sequence[str]) -> list[int]:
    """A mask's column for each view: by name if its header has them all, else by place in `order`."""
    names = header if header and all(find_name(view, header) for view in views) else order
    return [names.index(find_name(view, names) or view) for view in views]
