"""Faults that the user can mend. The command line prints their message and exits 2."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad usage or input. The message names the cause and, where there is one, the fix.

    Examples:
        >>> import bench
        >>> bench.load("absent.csv")
        Traceback (most recent call last):
        bench.errors.InputError: absent.csv does not exist
    """


class MissingData(InputError):
    """A data set's files are not on this machine. A suite goes on without that data set."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    names = {candidate.lower(): candidate for candidate in known}
    near = [names[match] for match in get_close_matches(name.lower(), names, n=4)]
    if near:
        return InputError(f"unknown {kind} {name!r}; did you mean {', '.join(near)}?")
    return InputError(f"unknown {kind} {name!r}; choose from: {', '.join(names.values()) or '(none)'}")
