"""From what a user names, or hands over, to a method's class and the files that its code is in."""

import importlib.util
import inspect
import site
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from bench.errors import InputError, unknown
from bench.files import explain, read_toml
from bench.method_lookup.importing import imported, own_files
from bench.revisions import OWN_FILE, checksums
from methods.catalogue import catalogue, registered

if TYPE_CHECKING:
    from methods.base import Method

NO_FILE = "<defined in Python>"


@dataclass(frozen=True, eq=False)
class FoundMethod:
    reference: str
    """The text that finds it again."""
    cls: "type[Method]"
    file: str | None = None
    """None for a built-in method."""
    code: dict[str, str] = field(default_factory=dict)
    """As `RunSpec.method_code`: its file, and those of the user's that loading it imported."""
    packed: bytes | None = None
    """The class or function itself, where another process could not import it."""


def find_method(reference: Any, *, installed_only: bool = False) -> FoundMethod:
    """A name, `module:Class`, `file.py:Class`, `file.py:function`, `program.toml`, a class or a function.

    Finding a method runs its file. So a reference that was read from a record or a model, which may be
    anybody's, needs `installed_only`.
    """
    if not isinstance(reference, str):
        return _of_object(reference)
    if (name := reference.lower()) in catalogue():
        return FoundMethod(name, catalogue()[name].load())
    reference = registered().get(reference, reference)
    if installed_only and not (reference in registered().values() or _is_installed(reference)):
        raise InputError(
            f"{reference} is neither built in nor installed, so its code was not run; "
            "if you trust it, name it on the command line"
        )
    if reference.lower().endswith(".toml"):
        return _program(Path(reference).expanduser().resolve())
    if reference.endswith(".py"):
        raise InputError(f"name the class or function too, as in {reference}:MyMethod")
    home, name = _home_and_name(reference)
    if not home:
        raise unknown("method", reference, [*catalogue(), *registered()])
    if home.endswith(".py"):
        home = str(Path(home).expanduser().resolve())
    module, brought = imported(home, installed_only)
    offered = dict(inspect.getmembers(module, lambda x: inspect.isclass(x) or inspect.isfunction(x)))
    if name not in offered:
        raise unknown(f"class or function of {home}", name, offered)
    if home == "__main__":
        return _by_value(offered[name])
    cls = as_method(offered[name], reference := f"{home}:{name}")
    if cls.info.name in catalogue():
        return find_method(cls.info.name)
    file = Path(home if home.endswith(".py") else inspect.getfile(inspect.unwrap(offered[name]))).resolve()
    return FoundMethod(reference, cls, str(file), checksums(file, [file, *own_files(brought, cls)]))


def by_setting(argument: str, given: Any) -> Mapping[str, Any]:
    """A caller's values by the name of their setting. None is no values."""
    if given is None:
        return {}
    if not (isinstance(given, Mapping) and all(isinstance(name, str) for name in given)):
        raise InputError(f"{argument} must be a dict with the names of settings as its keys; got {given!r}")
    return given


def configured(cls: "type[Method]", settings: Mapping[str, Any]) -> "Method":
    """The method with these settings, each named `setting` or `method.setting`."""
    prefix = f"{cls.info.name}."
    try:
        return cls.model_validate({name.removeprefix(prefix): value for name, value in settings.items()})
    except ValidationError as error:
        raise InputError(f"{cls.info.name}: {explain(error, cls, 'setting')}") from error


def as_method(source: Any, reference: str) -> "type[Method]":
    """A `Method` as it is; a function or a scikit-learn clusterer in its adapter."""
    from methods.base import Info, Method

    if inspect.isfunction(source):
        from methods.parts.outside import function_method

        try:
            cls = function_method(source)
        except TypeError as error:
            raise InputError(f"{reference} must take (views, n_clusters, seed): {error}") from error
    elif issubclass(source, Method):
        cls = source
    elif hasattr(source, "fit_predict") and hasattr(source, "get_params"):
        from methods.parts import sklearn_adapter

        cls = sklearn_adapter.as_method(source)
    else:
        raise InputError(f"{reference} is neither a methods.base.Method nor a scikit-learn clusterer")
    if not isinstance(getattr(cls, "info", None), Info) or inspect.isabstract(cls):
        raise InputError(f"{reference} must set `info = Info(name=..., source=...)` and define `fit`")
    if (built_in := catalogue().get(cls.info.name)) and built_in.load() is not cls:
        raise InputError(f"{reference} calls itself {cls.info.name!r}, as a built-in method does; rename it")
    return cls


def _home_and_name(reference: str) -> tuple[str, str]:
    home, _, name = reference.rpartition(":" if ":" in reference else ".")
    return home, name


def _is_installed(reference: str) -> bool:
    """Whether its package is in this Python's site-packages. Nothing is imported to find out."""
    home = _home_and_name(reference)[0]
    parts = home.split(".")
    if home.endswith(".py") or reference.lower().endswith(".toml") or "__main__" in parts:
        return False
    if not (all(map(str.isidentifier, parts)) and (spec := importlib.util.find_spec(parts[0]))):
        return False
    folders = [*site.getsitepackages(), site.getusersitepackages()]
    places = spec.submodule_search_locations or [spec.origin or ""]
    return all(any(map(Path(place).is_relative_to, folders)) for place in places)


def _of_object(source: Any) -> FoundMethod:
    module = sys.modules.get(source.__module__)
    file = Path(getattr(module, "__file__", None) or "").resolve()
    named = source.__module__ != "__main__" and getattr(module, source.__qualname__, None) is source
    if not (named and file.is_file()):
        return _by_value(source)
    # A module that was made from a path has a name that no other process could import.
    top = source.__module__.partition(".")[0]
    importable = any(finder.find_spec(top, None) for finder in sys.meta_path)
    return find_method(f"{source.__module__ if importable else file}:{source.__qualname__}")


def _by_value(source: Any) -> FoundMethod:
    from bench.method_lookup.by_value import packed

    cls, (pickled, checksum) = as_method(source, source.__name__), packed(source)
    reference = f"{source.__module__}:{source.__qualname__}"
    return FoundMethod(reference, cls, NO_FILE, {OWN_FILE: checksum}, pickled)


def _program(file: Path) -> FoundMethod:
    from methods.parts.outside import Program

    program = read_toml(file, Program)
    cls = as_method(program.method(file.parent), str(file))
    return FoundMethod(str(file), cls, str(file), checksums(file, [file, *program.own_files(file.parent)]))
