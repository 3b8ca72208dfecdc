"""Find the built-in methods by reading their files, without importing torch."""

import ast
import importlib
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING

from methods.info import Info

if TYPE_CHECKING:
    from methods.base import Method

ENTRY_POINT_GROUP = "multiview_bench.methods"


@dataclass(frozen=True)
class Entry:
    info: Info
    module: str
    class_name: str

    def load(self) -> "type[Method]":
        return getattr(importlib.import_module(self.module), self.class_name)


@cache
def catalogue() -> dict[str, Entry]:
    """Every class in `methods/*.py` or `methods/*/__init__.py` that sets `info = Info(...)`, by name."""
    entries: dict[str, Entry] = {}
    folder = Path(__file__).parent
    for path in sorted([*folder.glob("*.py"), *folder.glob("*/__init__.py")]):
        module = f"methods.{path.relative_to(folder).parts[0].removesuffix('.py')}"
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.ClassDef) and (info := _declared_info(node)):
                if info.name in entries:
                    raise RuntimeError(f"{module} and {entries[info.name].module} both define {info.name}")
                entries[info.name] = Entry(info, module, node.name)
    return dict(sorted(entries.items()))


@cache
def registered() -> dict[str, str]:
    """`module:Class` by name, of the methods that installed packages offer. A built-in name stays ours."""
    offered = sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda point: point.name)
    return {point.name: point.value for point in offered if point.name not in catalogue()}


def _declared_info(definition: ast.ClassDef) -> Info | None:
    for statement in definition.body:
        match statement:
            case ast.Assign([ast.Name("info")], ast.Call(ast.Name("Info"), [], keywords)):
                return Info(**{str(item.arg): ast.literal_eval(item.value) for item in keywords})
    return None
