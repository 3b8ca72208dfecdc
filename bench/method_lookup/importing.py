"""Imports a user's file or module, and tells the user's files from those of libraries."""

import importlib
import sys
import sysconfig
import traceback
from collections.abc import Iterable
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType

from bench.errors import InputError
from bench.files import checksum
from bench.shadowing import OURS, what_hides_methods

_NOT_THE_USERS = (Path(__file__).parents[1], OURS, Path(sysconfig.get_path("stdlib")))
_lent_modules: list[str] = []
"""What the last method imported from its folder. The next may have its own `losses.py`, or be an edit."""


class _LentFolder(str):
    """A method's folder. It stays on `sys.path` until the next is loaded, since `fit` may import too."""


def imported(home: str, installed_only: bool = False) -> tuple[ModuleType, set[str]]:
    """The module of a `.py` path or a dotted name, and the names of the modules that it brought in."""
    folder = Path(home).parent if home.endswith(".py") else Path.cwd()
    # A namespace package, such as `methods`, would otherwise gain the working folder's files.
    _lend(None if installed_only else folder)
    before = set(sys.modules)
    # Cached bytecode goes by size and whole seconds, and so can miss an edit.
    cached, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        # What a user's module prints must not spoil `--json`.
        with redirect_stdout(sys.stderr):
            module = _run_file(Path(home)) if home.endswith(".py") else importlib.import_module(home)
    except (Exception, SystemExit) as error:
        message = f"cannot import {home}: {type(error).__name__}: {error}{_place(error)}"
        raise InputError("; ".join(filter(None, [message, what_hides_methods()]))) from error
    finally:
        sys.dont_write_bytecode = cached
        brought = set(sys.modules) - before
        files = _source_files(brought).items()
        _lent_modules[:] = [name for name, file in files if _is_own(file) and file.is_relative_to(folder)]
    return module, brought


def own_files(modules: Iterable[str], cls: type) -> list[Path]:
    """The files of these modules that are not installed, or that are in the package of the method's class."""
    package = cls.__module__.partition(".")[0]
    return [
        file
        for name, file in _source_files(modules).items()
        if _is_own(file) or name.partition(".")[0] == package != "methods"
    ]


def search_path() -> list[str]:
    """`sys.path` as it would be had no method been loaded."""
    return [folder for folder in sys.path if not isinstance(folder, _LentFolder)]


def _lend(folder: Path | None) -> None:
    for name in _lent_modules:
        sys.modules.pop(name, None)
    sys.path[:] = search_path()
    if folder:
        # A file in a user's own `methods/` imports its neighbours from that package.
        folders = [folder, folder.parent] if folder.name == "methods" else [folder]
        sys.path += [_LentFolder(path) for path in folders]
    importlib.invalidate_caches()


def _source_files(modules: Iterable[str]) -> dict[str, Path]:
    # Through `__dict__`, so that a library's lazy module is not woken.
    files = {name: getattr(sys.modules.get(name), "__dict__", {}).get("__file__") for name in modules}
    return {
        name: Path(file) for name, file in files.items() if isinstance(file, str) and Path(file).is_file()
    }


def _is_own(file: Path) -> bool:
    installed = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return not (installed or any(map(file.is_relative_to, _NOT_THE_USERS)))


def _run_file(path: Path) -> ModuleType:
    module = ModuleType(f"user_method_{checksum(path)[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def _place(error: BaseException) -> str:
    """The last line of the user's that led to it. A syntax error names its own."""
    frames = [] if isinstance(error, SyntaxError) else traceback.extract_tb(error.__traceback__)
    for frame in reversed(frames):
        if frame.name == "<module>" and (file := Path(frame.filename)).is_file() and _is_own(file):
            return f" ({file.name}:{frame.lineno})"
    return ""
