"""What may leave a results folder: a record with no path, user name, row of data or print in it."""

import re
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import Any

from bench.files import fingerprint
from bench.store.record import Record

WITHHELD = "the method's own message is not shared"
_ROOT = r"(?:file:/+|[A-Za-z]:[\\/]+|\\\\+|~\w*[\\/]|\.{1,2}[\\/]|/(?=[^\s/]))"
_PATH_IN_PROSE = re.compile(
    rf"""(?<![\w.:/\\)\]%]){_ROOT}(?:[^\\/\n'";:]*[^\s\\/'";:][\\/]+)*[^\s'"():;,]*"""
)
_WHOLE_PATH = re.compile(rf"{_ROOT}|.*[\\/].*[\\/]")
# Whatever else stands in an error, or comes from a user's method, may quote the data.
_OUR_WORDS = re.compile(
    r"(not tried, as seed \d+ was )?not finished after \S+ s|used more than [\d.]+ \w+"
    r"|(RuntimeError: )?the \w+ (exited with status -?\d+|was killed by SIG\w+|wrote no labels)"
    r"|ValueError: malformed labels|--clusters auto found no groups in the data; give --clusters K"
    r"|[\w.-]+ has changed since it was read|the code of \w+ is not what the grid began with"
    r"|needs about [\d.]+ \w+( of memory)? for [\d,]+ rows; the limit is [\d.]+ \w+"
    r"|(needs|takes) at \w+ \d+ views, got \d+"
    r"|found \d+ clusters, not the \d+ asked for|collapsed: one cluster holds \d+% of the rows"
    r"|\d+ of \d+ clusters are tiny; the data may have fewer clusters"
    r"|the clusters follow '.*' \([^()]* [\d.]+\); .*(--batch|--scaling|--rows).*"
    r"|(\w*(Error|Exception)|Diverged)\b"
)
_FILE_OPTIONS = ("labels", "mask", "annotations", "prompts")
_PLACE = re.compile(r" \([\w./-]+\.py:\d+, in [\w<>]+\)$")


def shareable(record: Record) -> Record:
    """The record as `merge --records-only`, MLflow and reports show it.

    Its id changes only if a setting holds a path or a matrix, for which a short hash then stands.
    """
    home, colon, name = record.method_reference.rpartition(":")
    if not name.isidentifier():
        home, colon, name = record.method_reference, "", ""
    fields = {key: _in_prose(value) for key, value in record if key not in ("contingency", "snapshots")}
    fields |= {
        "log": "",
        "settings": _setting(record.settings),
        "overrides": _setting(record.overrides),
        "method_reference": file_name(home) + colon + name,
        "method_file": record.method_file and file_name(record.method_file),
        "data_options": shown_options(record, file_name),
        "method_modules": [],
        "method_code": {},
    }
    if record.reason and (record.method_file or record.status != "skipped"):
        fields["reason"] = _our_words(record.reason)
    if record.method_file:
        fields["warnings"] = list(dict.fromkeys(map(_our_words, record.warnings)))
        fields["details"] = {
            key: value for key, value in fields["details"].items() if isinstance(value, int | float)
        }
    return record.model_copy(update=fields)


def shown_options(record: Record, shown: Callable[[str], str]) -> dict[str, list[str]] | None:
    """Its data options, with each file as `shown`. A pattern's slashes are no path."""

    def value(option: str, text: str) -> str:
        if option in _FILE_OPTIONS and PureWindowsPath(text).suffix:
            return shown(text)
        return text if option == "id_pattern" else _in_prose(text)

    options = record.data_options
    return options and {name: [value(name, text) for text in texts] for name, texts in options.items()}


def without_paths(text: str) -> str:
    """Of each path in a sentence only the name of its file is left, as in `.../ours.py`."""
    if len(Path.home().parts) > 1:
        text = re.sub(rf"{re.escape(str(Path.home()))}(?![\w.-])", "~/", text)
    return _PATH_IN_PROSE.sub(lambda path: file_name(path[0]), text)


def file_name(path: str) -> str:
    """`.../NAME` of a file, and `...` of a folder, which may be named after its owner."""
    pure = PureWindowsPath(path)  # It splits at either slash.
    if len(pure.parts) < 2 and not pure.anchor:
        return path
    is_file = pure.suffix and pure.parent.name.lower() not in ("home", "users")
    return f".../{pure.name.partition('?')[0]}" if is_file and "@" not in path else "..."


def _our_words(text: str) -> str:
    words, place = _OUR_WORDS.match(text), _PLACE.search(text)
    return (words[0] if words else WITHHELD) + (place[0] if place else "")


def _in_prose(value: Any) -> Any:
    if isinstance(value, dict):
        return {_in_prose(key): _in_prose(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_in_prose(item) for item in value]
    return without_paths(value) if isinstance(value, str) and re.search(r"[\\/]", value) else value


def _setting(value: Any) -> Any:
    """The hash keeps runs apart that differ only in what is left out."""
    if isinstance(value, dict):
        return {key: _setting(item) for key, item in value.items()}
    if isinstance(value, list):
        is_matrix = any(isinstance(item, list) for item in value)
        return f"matrix #{fingerprint(value)[:6]}" if is_matrix else [_setting(item) for item in value]
    if isinstance(value, str) and (_WHOLE_PATH.match(value) or _in_prose(value) != value):
        return f"{file_name(value)} #{fingerprint(value)[:6]}"
    return value
