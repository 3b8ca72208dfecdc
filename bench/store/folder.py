"""A results folder. The records are the truth; everything in it is found relative to the folder.

format.json            the format version: 1, or 2 in a packed folder, which has
records/X.jsonl        a line for each `Record` whose id starts with the digit X, sorted by id
runs/ID.json           a `Record`, written last, so a run is stored whole or not at all
runs/ID.npz            `assignments` of the scored rows in the input's order, with their `confidence` where
                       the method gives one; `curve/STAGE/NAME` (epoch, value); `picture/NAME`; and
                       `embedding` of the fitted rows `embedding_rows`
logs/ID.log            all that the run printed, if anything
requests/KEY.json      a `Request`, which tells the latest content of a name
models/ID.npz          the fitted model of an inductive method
data/KEY.json, .npz    `DataFacts`; the scored rows' `labels`, the training rows' `fitted_labels` if they
                       differ, `present` if rows lack views, `scaling.*`, and for the scored rows
                       `sample_rows` their `preview` (a few principal components)
mlflow.db, mlflow/     MLflow's copy of the records, and the runs' artifacts
"""

import json
import logging
import os
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from filelock import BaseFileLock, FileLock
from pydantic import BaseModel

from bench.errors import InputError
from bench.files import Schema, atomic, fingerprint
from bench.store.record import DataFacts, Record, Request

LOOSE, PACKED = 1, 2
"""The formats. A packed folder has a number of its own, for earlier releases to refuse."""
CONTENTS = ("runs", "models", "logs", "data", "requests", "locks", "mlflow", "mlflow.db")
"""What is written into a results folder, beside format.json."""
Arrays = Mapping[str, np.ndarray]
log = logging.getLogger(__name__)


class Store:
    def __init__(self, folder: Path | str, *, must_exist: bool = True) -> None:
        """Open a folder, writing nothing. A format newer than this code is refused."""
        self.folder = Path(folder).expanduser().resolve()
        self._marker = self.folder / "format.json"
        self._format = LOOSE
        # Looked for before the marker, which a command that starts the same folder writes first.
        taken = [name for name in CONTENTS if os.path.lexists(self.folder / name)]
        if self._marker.exists():
            self._format = self._read_format()
        elif must_exist:
            raise InputError(f"{folder} is not a results folder; make one with `multiview-bench run`")
        elif taken:
            raise InputError(
                f"{folder} is not a results folder, and results would be mixed with its {', '.join(taken)}. "
                "Nothing was changed; name a new or empty folder with --results"
            )

    @classmethod
    def create(cls, folder: Path | str) -> "Store":
        """Open a folder for writing, starting it if it is new."""
        store = cls(folder, must_exist=False)
        if not store._marker.exists():
            with atomic(store._marker) as stream:
                stream.write(json.dumps({"format": LOOSE}).encode() + b"\n")
        return store

    def _read_format(self) -> int:
        try:
            version = int(json.loads(self._marker.read_bytes())["format"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"cannot read {self._marker}: {error}") from error
        if version > PACKED:
            raise InputError(
                f"{self._marker} says format {version}, but this release knows only up to {PACKED}; "
                "upgrade to open it. Nothing was changed."
            )
        return version

    def trials(self) -> "Store | None":
        """The folder in which releases up to 0.2 kept their sweeps apart."""
        return Store(self.folder / "sweeps") if (self.folder / "sweeps" / "format.json").exists() else None

    def lock(self, name: str) -> BaseFileLock:
        """A lock between processes, which the system frees if its holder dies."""
        return FileLock(self.folder / "locks" / name, thread_local=False)

    def records(self) -> list[Record]:
        """Every readable record, in a fixed order. A damaged one is named in a warning."""
        found = [
            self._parse(line, Record, path)
            for path in self.folder.glob("records/?.jsonl")
            for line in self._lines(path).values()
        ]
        found += [self._read(path, Record) for path in sorted(self.folder.glob("runs/[!.]*.json"))]
        by_id = {record.id: record for record in found if record}
        return [by_id[run_id] for run_id in sorted(by_id)]

    def record(self, run_id: str) -> Record | None:
        if record := self._read(self.folder / "runs" / f"{run_id}.json", Record):
            return record
        line = self._lines(path := self._pack(run_id)).get(run_id)
        return self._parse(line, Record, path) if line else None

    def arrays(self, run_id: str) -> Arrays:
        """Empty where the folder holds records only."""
        return self._read_arrays(self.folder / "runs" / f"{run_id}.npz")

    def requests(self) -> list[Request]:
        """Oldest first. A folder of records alone has none."""
        found = (self._read(path, Request) for path in sorted(self.folder.glob("requests/[!.]*.json")))
        return sorted(filter(None, found), key=lambda request: request.at)

    def log_path(self, run_id: str) -> Path:
        return self.folder / "logs" / f"{run_id}.log"

    def has_model(self, run_id: str) -> bool:
        return (self.folder / "models" / f"{run_id}.npz").exists()

    def model(self, run_id: str) -> Arrays:
        return self._read_arrays(self.folder / "models" / f"{run_id}.npz")

    def has_data(self, key: str) -> bool:
        """Whether both files of this data are there and whole."""
        return bool(self.data_facts(key) and self.data_arrays(key))

    def data_facts(self, key: str) -> DataFacts | None:
        return self._read(self.folder / "data" / f"{key}.json", DataFacts)

    def data_arrays(self, key: str) -> Arrays:
        return self._read_arrays(self.folder / "data" / f"{key}.npz")

    def put(self, record: Record, arrays: Arrays | None = None, model: Arrays | None = None) -> None:
        self._write_arrays(self.folder / "models" / f"{record.id}.npz", model)
        self._write_arrays(self.folder / "runs" / f"{record.id}.npz", arrays)
        self._write(self.folder / "runs" / f"{record.id}.json", record)

    def put_records(self, records: Iterable[Record]) -> None:
        """Records without their arrays. In a packed folder, no other line changes."""
        packs: dict[Path, dict[str, bytes]] = defaultdict(dict)
        for record in records:
            if self._format != PACKED or (self.folder / "runs" / f"{record.id}.json").exists():
                self.put(record)
            else:
                fields = record.model_dump_json(exclude_defaults=True).removeprefix("{")
                packs[self._pack(record.id)][record.id] = f'{{"id":"{record.id}",{fields}'.encode()
        for path, lines in packs.items():
            with atomic(path) as stream:
                stream.writelines(line + b"\n" for line in sorted((self._lines(path) | lines).values()))

    def put_data(self, key: str, facts: DataFacts, arrays: Arrays) -> None:
        self._write_arrays(self.folder / "data" / f"{key}.npz", arrays)
        self._write(self.folder / "data" / f"{key}.json", facts)

    def put_request(self, request: Request) -> None:
        path = self.folder / "requests" / f"{fingerprint([request.name, request.data_digest])}.json"
        if (earlier := self._read(path, Request)) is None or earlier.at < request.at:
            self._write(path, request)

    def put_log(self, run_id: str, text: str) -> None:
        if text:
            with atomic(self.log_path(run_id)) as stream:
                stream.write(text.encode())
        else:
            self.log_path(run_id).unlink(missing_ok=True)

    @staticmethod
    def _write(path: Path, content: BaseModel) -> None:
        with atomic(path) as stream:
            stream.write(content.model_dump_json().encode() + b"\n")

    def _pack(self, run_id: str) -> Path:
        return self.folder / "records" / f"{run_id[:1]}.jsonl"

    def _lines(self, path: Path) -> dict[str, bytes]:
        """By id. A line that has lost its id is its own key, and so is kept."""
        lines = path.read_bytes().splitlines() if self._format == PACKED and path.exists() else []
        keys = (line.removeprefix(b'{"id":"').partition(b'",')[0].decode("latin-1") for line in lines)
        return {key: line for key, line in zip(keys, lines) if line}

    @classmethod
    def _read(cls, path: Path, schema: type[Schema]) -> Schema | None:
        try:
            return cls._parse(path.read_bytes(), schema, path)
        except FileNotFoundError:
            return None
        except OSError as error:
            log.warning("%s cannot be read (%s) and was left out", path, error.strerror)
            return None

    @staticmethod
    def _parse(text: bytes, schema: type[Schema], path: Path) -> Schema | None:
        try:
            return schema.model_validate_json(text)
        except ValueError:
            log.warning("An entry in %s is damaged and was left out; repeating its run replaces it", path)
            return None

    @staticmethod
    def _read_arrays(path: Path) -> Arrays:
        try:
            with path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
                return dict(archive)
        except FileNotFoundError:
            return {}
        except MemoryError as error:
            raise InputError(f"{path} does not fit in the memory that is free") from error
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            log.warning("%s is damaged and was left out; repeating its run replaces it", path)
            return {}

    @staticmethod
    def _write_arrays(path: Path, arrays: Arrays | None) -> None:
        if arrays:
            with atomic(path) as stream:
                np.savez(stream, allow_pickle=False, **arrays)
