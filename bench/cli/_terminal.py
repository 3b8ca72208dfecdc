"""Printing with control characters spelt out, since names in the data could otherwise command a terminal."""

import logging
import re
from collections.abc import Iterable
from typing import TextIO

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    """Its line breaks stay."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def show(lines: Iterable[str], stream: TextIO | None = None) -> None:
    for line in lines:
        print(harmless(line).replace("\n", r"\n"), file=stream)


class HarmlessFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return harmless(super().format(record))
