"""Small file helpers that every part of the harness shares."""

import hashlib
import json
import os
import tomllib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from pydantic import BaseModel, ValidationError

from bench.errors import InputError, unknown

Schema = TypeVar("Schema", bound=BaseModel)


@contextmanager
def atomic(path: Path) -> Iterator[BinaryIO]:
    """Write a file that appears whole or not at all."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        if partial.exists():
            partial.unlink()


def fingerprint(value: Any) -> str:
    """A short stable hash of plain data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def checksum(path: Path | str, kind: str = "sha256") -> str:
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, lambda: hashlib.new(kind, usedforsecurity=False)).hexdigest()


def read_toml(path: Path, schema: type[Schema]) -> Schema:
    try:
        return schema.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error, schema, 'key')}") from error
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {error}") from error


def explain(error: ValidationError, schema: type[BaseModel], kind: str) -> str:
    """pydantic's findings on one line, with near matches for a misspelt name."""
    findings = []
    for fault in error.errors():
        where = ".".join(map(str, fault["loc"]))
        if fault["type"] == "extra_forbidden" and len(fault["loc"]) == 1:
            findings.append(str(unknown(kind, where, schema.model_fields)))
        elif fault["type"] == "missing" or not where:
            findings.append(f"{where or kind}: {fault['msg']}")
        else:
            findings.append(f"{kind} {where} = {fault['input']!r}: {fault['msg']}")
    return "; ".join(findings)
