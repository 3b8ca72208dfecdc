"""A fitted model together with how its rows were read and prepared, and its file."""

import logging
import sys
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from bench.applied.profiles import task_of
from bench.data.dataset import Dataset, Split
from bench.data.new_rows import load_like
from bench.data.prepare import preparation_arrays
from bench.data.request import Request
from bench.errors import InputError
from bench.heartbeat import working
from bench.method_lookup import configured, find_method
from bench.outputs import output
from bench.store.record import ViewFacts
from bench.store.sharing import without_paths
from methods.base import Context, Declined, Method
from methods.context import Precision
from methods.model import Fit, FittedModel
from methods.parts.cluster_means import Centres

FORMAT = 1
MODEL = "model.npz"
HEADER = "multiview_bench_model"
HOLDS_DATA = "holds data (statistics and, for some methods, rows); share it only as you would the data"
log = logging.getLogger(__name__)


class Header(BaseModel):
    """What a model file says of itself, as JSON."""

    format: int = FORMAT
    method: str
    reference: str
    revision: int
    settings: dict[str, Any]
    n_clusters: int
    seed: int
    views: list[ViewFacts]


@dataclass(frozen=True, eq=False)
class Model:
    """Assigns new rows to a fit's clusters. `bench.cluster` makes one, and `bench.load_model` reads one.

    Examples:
        >>> import numpy as np, bench
        >>> found = bench.cluster(np.array([[0.0], [1], [9], [10]]), method="kmeans_concat", clusters=2)
        >>> bool(found.model.predict(np.array([[8.0]]))[0] == found.labels[2])
        True
    """

    fitted: FittedModel
    views: Sequence[ViewFacts] = field(repr=False)
    preparation: Mapping[str, np.ndarray] = field(repr=False)
    seed: int
    precision: Precision = "float32"
    reference: str | None = None
    """What finds the method again, where its name does not."""

    @classmethod
    def of(cls, data: Dataset, done: Fit, reference: str | None = None) -> "Model":
        fitted = done.model(Centres.of(done.given, done.labels))
        return cls(fitted, data.view_facts, preparation_arrays(data), done.context.seed, reference=reference)

    def predict(self, new: Any, **options: Any) -> np.ndarray:
        """The cluster of each new row. `bench.predict` also gives ids and confidence.

        Args:
            new: A path, arrays, frames or an AnnData, laid out as the fitted data was.
            **options: How to read files, as for `bench.load`.
        """
        return self.assign(self.read(new, options), False, options.get("device"))["cluster"].to_numpy()

    def read(self, new: Any, options: Mapping[str, Any]) -> Split:
        """Prepared as the fitted rows were, never by the new rows' own statistics."""
        self._check_inductive()
        with working("Reading the new rows"):
            data = load_like(new, self.views, self.preparation, Request.of(options))
        for warning in data.warnings:
            log.warning("%s: %s", data.name, warning)
        return data.train

    def assign(self, rows: Split, confidence: bool, device: str | None) -> pd.DataFrame:
        task, context = task_of(rows), Context(self.seed, device_named(device), self.precision)
        name = self.fitted.method.info.name
        with declining(name), working(f"Assigning {len(rows):,} rows with {name}"):
            try:
                if confidence:
                    return assignments(rows.ids, *self.fitted.assign_with_confidence(task, context))
                return assignments(rows.ids, self.fitted.assign(task, context))
            except KeyError as error:
                raise InputError(f"the model lacks {error}, which {name} now needs; fit it again") from error

    def save(self, path: Path | str) -> None:
        """Write one `.npz` file of plain arrays, without pickle. It holds data: see `bench.load_model`."""
        method, centres = self.fitted.method, self.fitted.centres
        assert centres is not None
        self._check_inductive()
        header = Header(
            method=method.info.name,
            reference=without_paths(self.reference or method.info.name),
            revision=method.info.revision,
            settings=method.model_dump(mode="json"),
            n_clusters=self.fitted.n_clusters,
            seed=self.seed,
            views=list(self.views),
        )
        parts = {"method": self.fitted.arrays, "preparation": self.preparation}
        arrays = {f"{part}/{name}": array for part, own in parts.items() for name, array in own.items()}
        arrays |= {HEADER: np.frombuffer(header.model_dump_json().encode(), np.uint8), **centres.arrays()}
        with output(Path(path).expanduser()) as stream:
            np.savez(stream, allow_pickle=False, **arrays)
        log.info("%s %s.", path, HOLDS_DATA)

    def _check_inductive(self) -> None:
        if not self.fitted.method.info.inductive:
            raise InputError(not_inductive(self.fitted.method.info.name))


def not_inductive(name: str) -> str:
    return f"{name} is not inductive, so it cannot assign new rows"


def load_model(path: Path | str, method: Any = None) -> Model:
    """Read a model that `cluster` saved. Nothing in the file is unpickled or run, and the data is not needed.

    A model holds data. All have the columns' names and statistics. Concord's has the fitted rows' principal
    components, and one whose absent views were filled has a sample of the rows.

    Args:
        path: The file, such as `clusters/model.npz`, or its folder.
        method: For a method of your own that is not installed, its class or `file.py:Class`.

    Returns:
        The model, whose `predict` assigns new rows.

    Examples:
        >>> import numpy as np, bench
        >>> found = bench.cluster(np.array([[0.0], [1], [9], [10]]), method="kmeans_concat", clusters=2)
        >>> found.save("model.npz")
        >>> bool(bench.load_model("model.npz").predict(np.array([[2.0]]))[0] == found.labels[0])
        True
    """
    path = Path(path).expanduser()
    path = path / MODEL if path.is_dir() else path
    try:
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
        header, centres = Header.model_validate_json(arrays[HEADER].tobytes()), Centres.stored_in(arrays)
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a model that `cluster` saved, or it is damaged") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if header.format > FORMAT:
        raise InputError(f"{path} is of format {header.format}, which needs a newer release")
    named = [] if method is None else [find_method(method).cls]
    if named and named[0].info.name != header.method:
        raise InputError(f"{path} is a model of {header.method}, not of {named[0].info.name}")
    found = stored_method(header.method, header.reference, header.settings, named)
    if found.info.revision != header.revision:
        log.warning(
            "%s is of another revision of %s; a new fit may give other clusters.", path, header.method
        )

    def part(prefix: str) -> dict[str, np.ndarray]:
        return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}

    fitted = FittedModel(found, header.n_clusters, part("method/"), centres)
    return Model(fitted, header.views, part("preparation/"), header.seed, reference=header.reference)


def stored_method(
    name: str, reference: str, settings: Mapping[str, Any], named: Sequence[type[Method]]
) -> Method:
    """Today's code, with the settings that it still has. A file is run only if the user has `named` it."""
    own = next((cls for cls in named if cls.info.name == name), None)
    cls = own or find_method(reference, installed_only=True).cls
    return configured(cls, {key: value for key, value in settings.items() if key in cls.model_fields})


def assignments(
    ids: Sequence[str] | None, clusters: np.ndarray, confidence: np.ndarray | None = None
) -> pd.DataFrame:
    frame = pd.DataFrame({"id": np.arange(len(clusters)) if ids is None else list(ids), "cluster": clusters})
    return frame if confidence is None else frame.assign(confidence=confidence.astype(float).round(4))


def device_named(asked: str | None) -> str:
    """A method that uses torch has imported it by now."""
    if asked == "cpu" or (asked != "cuda" and "torch" not in sys.modules):
        return "cpu"
    import torch

    if asked == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda was asked for, but torch finds no GPU")
    return "cuda" if torch.cuda.is_available() else "cpu"


@contextmanager
def declining(name: str) -> Iterator[None]:
    try:
        yield
    except Declined as reason:
        raise InputError(f"{name} {reason}") from None
