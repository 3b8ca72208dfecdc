"""The line of a method's own code at which its run ended."""

import inspect
import re
from collections.abc import Iterable
from pathlib import Path

from bench.revisions import files_of
from bench.runner.plan.grid import Run

_FRAME = re.compile(r'File "(.+)", line (\d+),? in (\S+)')
_CRASH = "(most recent call first)"
_EXCEPTION = "Traceback (most recent call last)"
_PACKED = "<dynamic-code>"
"""What cloudpickle calls the file of a class that it sent by value."""


def where_it_failed(run: Run, code: Iterable[str], log: str) -> str:
    """An ending for the reason: the innermost frame in the method's files, else where its `fit` begins."""
    fit = inspect.unwrap(type(run.method).fit).__code__
    adapted = run.spec.method_file is not None and type(run.method).fit.__module__.startswith("methods.parts")
    files = {
        None if adapted else fit.co_filename,
        run.spec.method_file,
        *map(str, files_of(run.spec.method_file or "", code)),
    }
    if _CRASH in log:
        frames = _FRAME.findall(log.partition(_CRASH)[2])
    else:
        frames = _FRAME.findall(log.rpartition(_EXCEPTION)[2])[::-1]
    for file, line, function in frames:
        if file == _PACKED and not adapted:
            file = fit.co_filename
        if file in files or str(Path(file).resolve()) in files:
            return f" ({_short(file)}:{line}, in {function})"
    if run.spec.method_file is None or adapted:
        return ""
    return f" (`fit` begins at {_short(fit.co_filename)}:{fit.co_firstlineno})"


def _short(file: str) -> str:
    path = Path(file)
    return f"{path.parent.name}/{path.name}" if path.stem == "__init__" else path.name
