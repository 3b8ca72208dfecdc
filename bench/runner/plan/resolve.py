"""From what the user named, or handed over, to method classes with their revisions."""

import importlib
import inspect
import pickle
import sys
import traceback
import types
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench import revisions
from bench.errors import InputError, unknown
from bench.store.record import RunSpec
from methods.catalogue import catalogue, registered

if TYPE_CHECKING:
    from methods.base import Method

NO_FILE = "<defined in Python>"
_added_folders: list[str] = []
"""The folder of the last method that was loaded, while it is on `sys.path` for that method alone."""


@dataclass(frozen=True)
class Resolved:
    reference: str
    cls: "type[Method]"
    revision: str
    file: str | None = None
    modules: tuple[str, ...] = ()
    """The user's other files that it imports."""
    packed: bytes | None = None
    """The class itself, where another process could not import it."""
    modules_used: frozenset[str] = frozenset()
    """The names of those that a packed class needs."""

    @cached_property
    def former_revision(self) -> str | None:
        """What release 0.1 called this very code. It knew no imports, so only a lone file has one."""
        if self.file in (None, NO_FILE) or self.modules:
            return None
        return f"{self.cls.info.revision}+{revisions.file_revision(str(self.file))}"

    @cached_property
    def uses_torch(self) -> bool:
        # The bases of a class that adapts another's, or extends one of ours, are in none of its own files.
        modules = {base.__module__ for base in self.cls.__mro__} | self.modules_used
        files = [Path(file) for file in (self.file, *self.modules) if file and file != NO_FILE]
        return revisions.imports_torch(files, modules)


def resolve(reference: str | type) -> Resolved:
    """A class, a built-in or registered name, `module:Class`, `module.Class` or `file.py:Class`."""
    if not isinstance(reference, str):
        return _resolve_class(reference)
    if reference in catalogue():
        return Resolved(reference, catalogue()[reference].load(), str(catalogue()[reference].info.revision))
    if ":" not in reference and reference.endswith(".py"):
        raise InputError(f"name the class too, as in {reference}:MyMethod")
    if ":" not in reference:
        reference = registered().get(reference, reference)
    home, _, class_name = reference.rpartition(":" if ":" in reference else ".")
    if not home:
        raise unknown("method", reference, [*catalogue(), *registered()])
    if home.endswith(".py"):
        home = str(Path(home).expanduser().resolve())
    found = _find_class(home, class_name)
    return _resolve_live(found) if home == "__main__" else _resolve_in_file(found, f"{home}:{class_name}")


def method_of(spec: RunSpec, packed: bytes | None = None, *, any_revision: bool = False) -> "Method":
    """The method of a run, with its settings; refused if its code has changed since.

    With `any_revision` it is today's code, with those of the run's settings that it still has.
    """
    if packed is not None:
        return _as_method(pickle.loads(packed), spec.method_reference)(**spec.settings)
    found = resolve(spec.method_reference)
    if any_revision:
        return found.cls(
            **{name: spec.settings[name] for name in spec.settings.keys() & found.cls.model_fields}
        )
    if spec.revision not in (found.revision, found.former_revision):
        raise InputError(
            f"{spec.method} is at revision {found.revision} here, but the run is of revision {spec.revision}"
        )
    return found.cls(**spec.settings)


def search_path() -> list[str]:
    """`sys.path` as it would be had no method been loaded."""
    return [folder for folder in sys.path if folder not in _added_folders]


def _resolve_class(found: type) -> Resolved:
    module = sys.modules.get(found.__module__)
    file = Path(getattr(module, "__file__", None) or "").resolve()
    named = found.__module__ != "__main__" and getattr(module, found.__qualname__, None) is found
    if not (named and file.is_file()):
        return _resolve_live(found)
    home = found.__module__ if revisions.module_file(found.__module__) == file else str(file)
    return resolve(f"{home}:{found.__qualname__}")


def _resolve_live(found: type) -> Resolved:
    from bench.runner.process.live_classes import live_revision, modules_used, own_files, packed

    cls = _as_method(found, found.__name__)
    reference = f"{found.__module__}:{found.__qualname__}"
    files = own_files(used := frozenset(modules_used(found)))
    revision = f"{cls.info.revision}+{live_revision(found, files)}"
    return Resolved(reference, cls, revision, NO_FILE, tuple(map(str, files)), packed(found), used)


def _resolve_in_file(found: type, reference: str) -> Resolved:
    cls = _as_method(found, reference)
    if cls.info.name in catalogue():
        return resolve(cls.info.name)
    file = Path(inspect.getfile(found)).resolve()
    if cls is not found and revisions.is_installed(file):
        modules, code = [], revisions.file_revision(file)
    else:
        modules = revisions.own_modules(file)
        code = revisions.code_revision([file, *modules])
    return Resolved(reference, cls, f"{cls.info.revision}+{code}", str(file), tuple(map(str, modules)))


def _as_method(found: type, reference: str) -> "type[Method]":
    from methods.base import Info, Method

    if issubclass(found, Method):
        cls = found
    elif hasattr(found, "fit_predict") and hasattr(found, "get_params"):
        from methods.parts.sklearn_adapter import as_method

        cls = as_method(found)
    else:
        raise InputError(f"{reference} is neither a methods.base.Method nor a scikit-learn clusterer")
    if not isinstance(getattr(cls, "info", None), Info) or inspect.isabstract(cls):
        raise InputError(f"{reference} must set `info = Info(name=..., source=...)` and define `fit`")
    if (built_in := catalogue().get(cls.info.name)) and built_in.load() is not cls:
        raise InputError(f"{reference} calls itself {cls.info.name!r}, as a built-in method does; rename it")
    return cls


def _find_class(home: str, class_name: str) -> Any:
    folder = Path(home).parent if home.endswith(".py") else Path.cwd()
    try:
        with _importing_from(folder):
            module = _run_file(Path(home)) if home.endswith(".py") else importlib.import_module(home)
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot import {home}: {type(error).__name__}: {error}{_place(error)}") from error
    if not inspect.isclass(found := getattr(module, class_name, None)):
        raise unknown(f"class of {home}", class_name, dict(inspect.getmembers(module, inspect.isclass)))
    return found


def _place(error: BaseException) -> str:
    """The last line of the user's that led to it. A syntax error names its own."""
    for frame in reversed(
        [] if isinstance(error, SyntaxError) else traceback.extract_tb(error.__traceback__)
    ):
        file = Path(frame.filename)
        if frame.name == "<module>" and file.is_file() and not revisions.is_installed(file):
            return f" ({file.name}:{frame.lineno})"
    return ""


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """The folder stays on the path until the next method is loaded, since `fit` may import too."""
    _forget_last_folder()
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
        _added_folders.append(str(folder))
    importlib.invalidate_caches()
    # Cached bytecode goes by size and whole seconds, and so can miss an edit.
    cached, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        # What a user's module prints must not spoil `--json`.
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.dont_write_bytecode = cached


def _forget_last_folder() -> None:
    """Two methods may each have a `losses.py`, and one may have been edited since."""
    for folder in _added_folders:
        for name, module in list(sys.modules.items()):
            top = Path(folder, name.partition(".")[0])
            file = vars(module).get("__file__") if isinstance(module, types.ModuleType) else None
            beside = file and (file == f"{top}.py" or Path(file).is_relative_to(top))
            if beside and top.name not in revisions.OUR_PACKAGES:
                del sys.modules[name]
    sys.path[:] = search_path()
    _added_folders.clear()


def _run_file(path: Path) -> types.ModuleType:
    module = types.ModuleType(f"user_method_{revisions.file_revision(path)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module
