"""Which files a method's code is in, and whether a stored run is of that code. Nothing here imports it."""

import ast
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from bench.files import checksum, fingerprint
from bench.store.record import RunSpec
from methods.catalogue import catalogue

OUR_PACKAGES = ("bench", "methods")
_TORCH_USERS = ("torch", "timm", "open_clip", "lightning", "pytorch_lightning")
_METHODS = Path(sys.modules["methods"].__path__[0])


def is_current(run: RunSpec) -> bool | None:
    """Whether the run is of its method as that is now; None where its code is not at hand."""
    if run.method_file is None:
        entry = catalogue().get(run.method)
        return None if entry is None else run.revision == str(entry.info.revision)
    file, stored = Path(run.method_file), run.revision.partition("+")[2]
    if not file.is_file():
        return None
    files = [file, *map(Path, run.method_modules)]
    if all(map(Path.is_file, files)) and stored == code_revision(files):
        return True
    return stored == file_revision(file) and (is_installed(file) or not own_modules(file))


def file_revision(path: str | Path) -> str:
    """Of the very bytes. It serves a library's clusterer, and runs from before imports were followed."""
    return checksum(path)[:12]


def code_revision(files: Iterable[Path]) -> str:
    """Blind to comments, docstrings, layout and where the files lie."""
    return fingerprint(sorted(_bare_code(file.read_bytes()) for file in files))[:12]


def is_installed(file: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(file.parts)


def own_modules(file: Path) -> list[Path]:
    """The user's files that this one imports, directly or not: in its package, or not installed."""
    packages = [folder for folder in file.parents if (folder / "__init__.py").exists()]
    found = [file]
    for importer in found:
        for name, level in _imports(importer.read_bytes(), in_functions=True):
            if level or name.partition(".")[0] not in (*OUR_PACKAGES, *sys.stdlib_module_names):
                folders = [importer.parents[level - 1]] if level else _homes(name, file.parent)
                found += [
                    module
                    for module in _files_along(name, folders)
                    if module not in found
                    and (not is_installed(module) or any(map(module.is_relative_to, packages)))
                ]
    return found[1:]


def module_file(name: str) -> Path | None:
    """What a fresh process would import under this name."""
    return next(reversed(_files_along(name, _homes(name))), None)


def imports_torch(files: Sequence[Path], modules: Iterable[str] = ()) -> bool:
    """Whether these files or modules do, directly or through the files of `methods`."""
    waiting, seen = [*modules, *(name for file in files for name in _needs(file))], set(files)
    for name in waiting:
        if name.startswith(_TORCH_USERS):
            return True
        ours = _files_along(name, [_METHODS.parent]) if name.startswith("methods.") else []
        waiting += [needed for file in set(ours) - seen for needed in _needs(file)]
        seen.update(ours)
    return False


def _needs(file: Path) -> list[str]:
    """Our own files import torch at the top or can do without it; a user's may import it anywhere."""
    return [name for name, _ in _imports(file.read_bytes(), not file.is_relative_to(_METHODS))]


def _homes(name: str, *last_resorts: Path) -> list[Path]:
    """The folders in which Python finds the first part of a dotted name."""
    for finder in sys.meta_path:
        if spec := finder.find_spec(name.partition(".")[0], None):
            return [Path(place).parent for place in spec.submodule_search_locations or [spec.origin or ""]]
    return list(last_resorts)


def _files_along(name: str, folders: Sequence[Path]) -> list[Path]:
    """For `a.b`, whichever of a.py, a/__init__.py, a/b.py and a/b/__init__.py there are."""
    parts = name.split(".")
    stems = [folder.joinpath(*parts[: depth + 1]) for folder in folders for depth in range(len(parts))]
    files = (file for stem in stems for file in (stem.parent / f"{stem.name}.py", stem / "__init__.py"))
    return [file.resolve() for file in files if file.is_file()]


@lru_cache(maxsize=512)
def _imports(source: bytes, in_functions: bool) -> list[tuple[str, int]]:
    """Dotted names that may be modules, each with its count of leading dots."""
    tree = _parsed(source)
    return [name for node in (ast.walk(tree) if in_functions else tree.body) for name in _imported_by(node)]


def _imported_by(node: ast.AST) -> Iterator[tuple[str, int]]:
    match node:
        case ast.Import(aliases):
            yield from ((alias.name, 0) for alias in aliases)
        case ast.ImportFrom(module, aliases, level):
            yield from ((f"{module}.{alias.name}" if module else alias.name, level) for alias in aliases)
        case ast.Call(
            ast.Name("import_module") | ast.Attribute(_, "import_module"), [ast.Constant(str(name))]
        ):
            yield name, 0


@lru_cache(maxsize=512)
def _bare_code(source: bytes) -> str:
    tree = _parsed(source)
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [step for step in body if not _is_docstring(step)]
    return ast.unparse(tree)


def _is_docstring(step: ast.stmt) -> bool:
    return isinstance(step, ast.Expr) and isinstance(step.value, ast.Constant)


def _parsed(source: bytes) -> ast.Module:
    """A file in the middle of an edit stands for itself, byte by byte."""
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):
        return ast.parse(f"broken = {source!r}")
