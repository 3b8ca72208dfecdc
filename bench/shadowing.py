"""`methods` is a namespace package, so a user's folder of that name imports beside ours."""

import pkgutil
from importlib.machinery import PathFinder
from pathlib import Path

OURS = Path(__file__).resolve().parents[1] / "methods"


def what_hides_methods() -> str | None:
    """A message that names the file on `sys.path` which Python would import in place of one of ours."""
    if (spec := PathFinder.find_spec("methods")) is None:
        return None
    if spec.origin:
        cure = "delete it, and both folders import" if spec.submodule_search_locations else "rename it"
        return f"{spec.origin} hides multiview-bench's package `methods`; {cure}"
    folders = [Path(folder).resolve() for folder in spec.submodule_search_locations or ()]
    ours = {module.name for module in pkgutil.iter_modules([str(OURS)])}
    for folder in folders[: folders.index(OURS) if OURS in folders else 0]:
        if clashes := [module.name for module in pkgutil.iter_modules([str(folder)]) if module.name in ours]:
            return f"{', '.join(clashes)} in {folder} hides multiview-bench's methods.{clashes[0]}; rename it"
    return None
