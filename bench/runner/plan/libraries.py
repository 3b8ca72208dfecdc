"""The slow libraries that a method needs. Its runs are forked from a process that has loaded them."""

import re
from functools import cache, lru_cache
from pathlib import Path

from bench.method_lookup import FoundMethod
from bench.revisions import files_of
from bench.shadowing import OURS
from methods.catalogue import catalogue

_NAME = rb"(torch|timm|open_clip|lightning|pytorch_lightning|methods\.[\w.]+)"
_IMPORT = rb"(?:from|import) " + _NAME


def libraries(found: FoundMethod) -> tuple[str, ...]:
    """Torch, and the module of an estimator that the method adapts."""
    names = ["torch"] if uses_torch(found) else []
    if isinstance(estimator := getattr(found.cls, "estimator", None), str) and found.file is None:
        names.append(estimator.partition(":")[0])
    return tuple(names)


@lru_cache
def uses_torch(found: FoundMethod) -> bool:
    """A user's code may import it anywhere; ours does so at the top, or can do without."""
    if found.file is None:
        return built_in_uses_torch(found.reference)
    sources = b"\n".join(file.read_bytes() for file in files_of(found.file, found.code))
    return _lead_to_torch(re.findall(_IMPORT, sources) + re.findall(_NAME, found.packed or b""))


def built_in_uses_torch(name: str) -> bool:
    return _lead_to_torch([catalogue()[name].module.encode()])


def _lead_to_torch(modules: list[bytes]) -> bool:
    for module in modules:
        if not module.startswith(b"methods."):
            return True
        modules += _imported_by(module).difference(modules)
    return False


@cache
def _imported_by(ours: bytes) -> set[bytes]:
    stem = OURS.joinpath(*ours.decode().split(".")[1:])
    sources = [file.read_bytes() for file in (Path(f"{stem}.py"), stem / "__init__.py") if file.is_file()]
    return set(re.findall(rb"(?m)^" + _IMPORT, b"".join(sources)))
