"""From what the user typed to method classes. Torch is imported only when a class is loaded."""

import importlib
import inspect
import sys
import types
from collections.abc import Iterable
from contextlib import redirect_stdout
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.errors import InputError, unknown
from bench.files import checksum
from bench.record import RunSpec
from methods.catalogue import catalogue

if TYPE_CHECKING:
    from methods.base import Method


@dataclass(frozen=True)
class Resolved:
    reference: str
    cls: "type[Method]"
    revision: str
    file: str | None = None


def expand(patterns: Iterable[str]) -> list[str]:
    """`all`, names and globs as built-in names; import paths as they are."""
    references = []
    for pattern in patterns:
        if ":" in pattern or "." in pattern:
            references.append(pattern)
            continue
        glob = "*" if pattern.lower() == "all" else pattern.lower()
        matches = [name for name in catalogue() if fnmatchcase(name, glob)]
        if not matches:
            raise unknown("method", pattern, catalogue())
        references += matches
    return list(dict.fromkeys(references))


def file_revision(path: str | Path) -> str:
    return checksum(path)[:12]


def resolve(reference: str) -> Resolved:
    """A built-in name, `module:Class`, `module.Class` or `file.py:Class`."""
    if reference in catalogue():
        return Resolved(reference, catalogue()[reference].load(), str(catalogue()[reference].info.revision))
    from methods.base import Info, Method
    from methods.parts.sklearn_adapter import as_method

    if ":" not in reference and reference.endswith(".py"):
        raise InputError(f"name the class too, as in {reference}:MyMethod")
    home, _, class_name = reference.rpartition(":" if ":" in reference else ".")
    if not home:
        raise unknown("method", reference, catalogue())
    if home.endswith(".py"):
        home = str(Path(home).expanduser().resolve())
    found = _find_class(home, class_name)
    if issubclass(found, Method):
        cls = found
    elif hasattr(found, "fit_predict") and hasattr(found, "get_params"):
        cls = as_method(found)
    else:
        raise InputError(f"{reference} is neither a methods.base.Method nor a scikit-learn clusterer")
    if not isinstance(getattr(cls, "info", None), Info) or inspect.isabstract(cls):
        raise InputError(f"{reference} must set `info = Info(name=..., source=...)` and define `fit`")
    if built_in := catalogue().get(cls.info.name):
        if built_in.load() is cls:
            return resolve(cls.info.name)
        raise InputError(f"{reference} calls itself {cls.info.name!r}, as a built-in method does; rename it")
    file = inspect.getfile(found)
    return Resolved(f"{home}:{class_name}", cls, f"{cls.info.revision}+{file_revision(file)}", file)


def method_of(spec: RunSpec) -> "Method":
    """The method of a run, with its settings; refused if its code has changed since."""
    found = resolve(spec.method_reference)
    if found.revision != spec.revision:
        raise InputError(
            f"{spec.method} is at revision {found.revision} here, but the run is of revision {spec.revision}"
        )
    return found.cls(**spec.settings)


def _find_class(home: str, class_name: str) -> Any:
    try:
        # What a user's module prints must not spoil `--json`.
        with redirect_stdout(sys.stderr):
            module = _run_file(Path(home)) if home.endswith(".py") else importlib.import_module(home)
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot import {home}: {type(error).__name__}: {error}") from error
    if not inspect.isclass(found := getattr(module, class_name, None)):
        raise unknown(f"class of {home}", class_name, dict(inspect.getmembers(module, inspect.isclass)))
    return found


def _run_file(path: Path) -> types.ModuleType:
    """Import from the text itself: no cached bytecode is read or left beside the user's file."""
    module = types.ModuleType(f"user_method_{file_revision(path)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module
