"""Classes that no other process can import, such as a notebook's. They travel to their runs by value."""

import dis
import inspect
import sys
import types
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
from pydantic import BaseModel

from bench.errors import InputError
from bench.files import fingerprint
from bench.revisions import OUR_PACKAGES, code_revision, is_installed, module_file, own_modules

_BOOKKEEPING = ("__doc__", "__firstlineno__", "__module__", "__dict__", "__weakref__", "_abc_impl")


def packed(cls: type) -> bytes:
    """With the functions and values of its own module that it uses."""
    home = sys.modules.get(cls.__module__)
    try:
        if home:
            cloudpickle.register_pickle_by_value(home)
        return cloudpickle.dumps(cls)
    except Exception as error:
        raise InputError(
            f"{cls.__name__} uses something that cannot be sent to a run's process ({error}); "
            "move the class to a file"
        ) from error
    finally:
        if home:
            cloudpickle.unregister_pickle_by_value(home)


def live_revision(cls: type, files: list[Path]) -> str:
    """Of its compiled code and all that it refers to, so that running its cell again changes nothing."""
    return fingerprint([*_facts(cls, cls.__module__, {}), code_revision(files)])[:12]


def own_files(modules: Iterable[str]) -> list[Path]:
    """The user's own among these modules, and those that they import."""
    others = ("__main__", *OUR_PACKAGES, *sys.stdlib_module_names)
    found = (module_file(name) for name in modules if name and name.partition(".")[0] not in others)
    files = [file for file in found if file and not is_installed(file)]
    return sorted({*files, *(module for file in files for module in own_modules(file))})


def modules_used(cls: type) -> set[str]:
    """The names of the modules that its code refers to or imports."""
    seen: dict[int, Any] = {}
    list(_facts(cls, cls.__module__, seen))
    codes = [value for value in seen.values() if isinstance(value, types.CodeType)]
    imported = {name for code in codes for name in _operands(code, "IMPORT_NAME")}
    return imported | {value.__name__ for value in seen.values() if isinstance(value, types.ModuleType)}


def _facts(value: Any, home: str, seen: dict[int, Any]) -> Iterator[str]:
    if isinstance(value, str | bytes | int | float | None):
        yield repr(value)
    elif isinstance(value, set | frozenset):
        yield from sorted(fact for item in value for fact in _facts(item, home, seen))
    elif id(value) not in seen:
        # Tuples are shared or not at the compiler's whim, and cannot hold themselves.
        if not isinstance(value, tuple):
            seen[id(value)] = value
        for part in _parts(value, home):
            yield from _facts(part, home, seen)


def _parts(value: Any, home: str) -> list[Any]:
    if isinstance(value, types.ModuleType):
        return [value.__name__]
    if inspect.isclass(value) or inspect.isfunction(value):
        if value.__module__ != home:
            return [value.__qualname__, sys.modules.get(value.__module__)]
        return _class_parts(value) if inspect.isclass(value) else _function_parts(value)
    if isinstance(value, types.CodeType):
        return [value.co_code, value.co_names, value.co_consts]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, list | tuple):
        return list(value)
    if wrapped := getattr(value, "__wrapped__", None):
        return [wrapped]
    if type(value).__module__ == home:
        return [type(value), getattr(value, "__dict__", None)]
    with suppress(Exception):
        return [joblib.hash(value)]
    return [type(value)]


def _class_parts(cls: type) -> list[Any]:
    """What pydantic derives from the fields is left out; the settings are in a run's identity already."""
    derived = ("__", "model_") if issubclass(cls, BaseModel) else _BOOKKEEPING
    members = {
        name: member
        for name, member in vars(cls).items()
        if inspect.isfunction(member) or not (name.startswith(derived) or name in _BOOKKEEPING)
    }
    return [cls.__bases__, members]


def _function_parts(function: types.FunctionType) -> list[Any]:
    codes = [function.__code__]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
    names = [name for code in codes for name in _operands(code, "LOAD_GLOBAL", "LOAD_NAME")]
    used = [function.__globals__.get(name) for name in names]
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, used, enclosed]


def _operands(code: types.CodeType, *operations: str) -> list[str]:
    return [step.argval for step in dis.get_instructions(code) if step.opname in operations]
