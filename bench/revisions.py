"""Whether a stored run is of its method's code as that now stands. Nothing here imports the method.

A run of a user's method records the checksum of every file of the user's that its process imported.
"""

import ast
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from bench.files import checksum, fingerprint
from bench.store.record import RunSpec
from methods.catalogue import catalogue

OWN_FILE = "."
EXTENSION_REVISION = 2
"""Of the shared rule that gives held-out rows their cluster where a method has no `predict`."""


def is_current(run: RunSpec) -> bool | None:
    """Whether the run is of its method as that is now; None where its code is not at hand."""
    if run.extended and run.extension != EXTENSION_REVISION:
        return False
    if run.method_file is None:
        entry = catalogue().get(run.method)
        return None if entry is None else run.revision == str(entry.info.revision)
    if not (file := Path(run.method_file)).is_file():
        return None
    code = _recorded_code(run, file)
    return bool(code) and not edited(file, code)


def checksums(own: Path | str, files: Iterable[Path]) -> dict[str, str]:
    """By each file's path from the method's own, so that a project can be moved."""
    start, code = _start(own), {}
    for file in map(Path.resolve, files):
        path = os.path.relpath(file, start) if file.drive == start.drive else file
        code[Path(path).as_posix()] = checksum(file)
    return code


def files_of(own: Path | str, code: Iterable[str]) -> list[Path]:
    """Those that are still there: a library may have generated one in a temporary folder."""
    return [file for path in code if (file := Path(os.path.normpath(_start(own) / path))).is_file()]


def _start(own: Path | str) -> Path:
    """A notebook's class has no file, and the paths of its modules must not depend on the working folder."""
    return Path(os.sep, own).resolve()


def edited(own: Path | str, code: Mapping[str, str]) -> list[str]:
    now = checksums(own, files_of(own, code))
    return [path for path in now if now[path] != code.get(path)]


def revision_of(
    declared: int, own: str, code: Mapping[str, str], stored: Iterable[RunSpec]
) -> tuple[str, dict[str, str]]:
    """The revision and the files of a user's method, given what loading it imported and its stored runs.

    A stored revision stands until a file that one of its runs imported is edited.
    """
    by_revision: dict[str, dict[str, str]] = {}
    for run in stored:
        recorded = _recorded_code(run, Path(own))
        if run.revision.startswith(f"{declared}+") and recorded.get(OWN_FILE) == code[OWN_FILE]:
            by_revision.setdefault(run.revision, {}).update(recorded)
    for revision, recorded in by_revision.items():
        if set(code.values()) <= set(recorded.values()) and not edited(own, recorded):
            return revision, recorded
    known = {path for recorded in by_revision.values() for path in recorded}
    whole = checksums(own, files_of(own, known)) | dict(code)
    mark = whole[OWN_FILE] if len(whole) == 1 else fingerprint(sorted(whole.values()))
    return f"{declared}+{mark[:12]}", whole


def _recorded_code(run: RunSpec, own: Path) -> dict[str, str]:
    """A record without checksums has its files' bytes, or their syntax, hashed into its revision."""
    if run.method_code:
        return run.method_code
    files = [own, *map(Path, run.method_modules)]
    with suppress(SyntaxError, ValueError):
        if all(map(Path.is_file, files)):
            mark = run.revision.partition("+")[2]
            if mark == checksum(own)[:12] or mark == fingerprint(sorted(map(_syntax, files)))[:12]:
                return checksums(own, files)
    return {}


def _syntax(file: Path) -> str:
    tree = ast.parse(file.read_bytes())
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [s for s in body if not (isinstance(s, ast.Expr) and isinstance(s.value, ast.Constant))]
    return ast.unparse(tree)
