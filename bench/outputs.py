"""Files that a command writes where the user says. One is replaced only if we wrote it and nobody changed it.

Each folder of outputs has a hidden ledger, with a line for every file written: its SHA-256 and its name.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from bench.errors import InputError
from bench.files import atomic, checksum

LEDGER = ".multiview-bench-outputs"


def is_output(path: Path) -> bool:
    """Whether we wrote this file, as it now stands."""
    path = path.resolve()
    if not (path.is_file() and (ledger := path.with_name(LEDGER)).is_file()):
        return False
    lines = [line for line in ledger.read_bytes().splitlines() if line.endswith(_line(path, ""))]
    return bool(lines) and _line(path, checksum(path)) in lines


def check_outputs(paths: Iterable[Path]) -> None:
    """Call it first, with all that will be written, so that a refusal is quick and changes nothing."""
    paths = list(paths)
    for path in paths:
        folder = next(parent for parent in Path(os.path.realpath(path)).parents if parent.exists())
        if not path.exists() and not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InputError(f"cannot write {path}: {folder} is not a folder that you may write to")
    taken = [str(path) for path in paths if path.is_dir() or (path.is_file() and not is_output(path))]
    if taken:
        raise InputError(
            f"will not replace {', '.join(taken)}: multiview-bench did not write it, or it has been "
            "changed since. Move it away, or choose another --output"
        )


@contextmanager
def output(path: Path) -> Iterator[BinaryIO]:
    """Write a file that appears whole or not at all, or write to a pipe or a device."""
    check_outputs([path])
    if path.exists() and not path.is_file():
        with path.open("wb") as stream:
            yield stream
        return
    path = Path(os.path.realpath(path))
    with atomic(path) as stream:
        yield stream
        stream.flush()
        # Entered first, so that a kill cannot leave an output that we would later refuse to replace.
        with path.with_name(LEDGER).open("ab") as ledger:
            ledger.write(_line(path, checksum(stream.name)) + b"\n")


def write_output(path: Path, content: str | bytes) -> None:
    with output(path) as stream:
        stream.write(content.encode() if isinstance(content, str) else content)


def _line(path: Path, digest: str) -> bytes:
    return f"{digest} {json.dumps(path.name)}".encode()
