"""The line of a method's own code at which its run ended."""

import inspect
import re
from pathlib import Path

from bench.runner.plan.grid import Run

_FRAME = re.compile(r'File "(.+)", line (\d+),? in (\S+)')
_CRASH = "(most recent call first)"
_EXCEPTION = "Traceback (most recent call last)"
_PACKED = "<dynamic-code>"
"""What cloudpickle calls the file of a class that it sent by value."""


def where_it_failed(run: Run, log: str) -> str:
    """An ending for the reason: the innermost frame in the method's files, else where its `fit` begins."""
    fit = inspect.unwrap(type(run.method).fit).__code__
    files = {fit.co_filename, run.spec.method_file, *run.spec.method_modules}
    if _CRASH in log:
        frames = _FRAME.findall(log.partition(_CRASH)[2])
    else:
        frames = _FRAME.findall(log.rpartition(_EXCEPTION)[2])[::-1]
    for file, line, function in frames:
        file = fit.co_filename if file == _PACKED else file
        if file in files or str(Path(file).resolve()) in files:
            return f" ({_short(file)}:{line}, in {function})"
    if run.spec.method_file is None:
        return ""
    return f" (`fit` begins at {_short(fit.co_filename)}:{fit.co_firstlineno})"


def _short(file: str) -> str:
    path = Path(file)
    return f"{path.parent.name}/{path.name}" if path.stem == "__init__" else path.name
