"""Whether a method's process should start with torch. Importing it takes seconds, and too late to seed it."""

import re
from functools import cache, lru_cache
from pathlib import Path

from bench.method_lookup import FoundMethod
from bench.revisions import files_of
from bench.shadowing import OURS
from methods.catalogue import catalogue

_NAME = rb"(torch|timm|open_clip|lightning|pytorch_lightning|methods\.[\w.]+)"
_IMPORT = rb"(?:from|import) " + _NAME


@lru_cache
def uses_torch(found: FoundMethod) -> bool:
    """A user's code may import it anywhere; ours does so at the top, or can do without."""
    if found.file is None:
        return built_in_uses_torch(found.reference)
    sources = b"\n".join(file.read_bytes() for file in files_of(found.file, found.code))
    return any(map(_leads_to_torch, re.findall(_IMPORT, sources) + re.findall(_NAME, found.packed or b"")))


def built_in_uses_torch(name: str) -> bool:
    return _leads_to_torch(catalogue()[name].module.encode())


@cache
def _leads_to_torch(module: bytes) -> bool:
    package, *parts = module.decode().split(".")
    if package != "methods":
        return True
    stem = OURS.joinpath(*parts)
    sources = [file.read_bytes() for file in (Path(f"{stem}.py"), stem / "__init__.py") if file.is_file()]
    return any(map(_leads_to_torch, set(re.findall(rb"(?m)^" + _IMPORT, b"".join(sources))) - {module}))
