"""Code that knows nothing of this package as a `Method`: a plain function, or a program in any language."""

import inspect
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, create_model

from methods.base import Clustering, Context, Info, Method, Task

SCRATCH_VARIABLE = "BENCH_RUN_FOLDER"
"""Names a folder that is deleted however the run ends."""


class _OfFunction(Method):
    function: ClassVar[Any]

    def fit(self, task: Task, context: Context) -> Clustering:
        views = [np.asarray(view) for view in task.views]
        return _clustering(type(self).function(views, task.n_clusters, context.seed, **dict(self)), task)


def function_method(function: Callable[..., Any]) -> type[Method]:
    """Of `function(views, n_clusters, seed)`. Its further parameters with plain defaults are settings."""
    signature = inspect.signature(function)
    given = signature.bind("views", "n_clusters", "seed").arguments
    taken = {*given, *dir(_OfFunction), *_OfFunction.__class_vars__}
    settings: dict[str, Any] = {
        name: (Any, parameter.default)
        for name, parameter in signature.parameters.items()
        if name not in taken and name[0] != "_" and isinstance(parameter.default, str | int | float | None)
    }
    file = Path(inspect.unwrap(function).__code__.co_filename)
    # Every file's function may be called `fit`.
    named_by_file = function.__name__ == "fit" and function.__module__ != "__main__"
    name = file.stem if named_by_file else function.__name__
    method = create_model(name, __base__=_OfFunction, **settings)
    method.function = function
    method.info = Info(name=name, source=(inspect.getdoc(function) or "A function").partition("\n")[0])
    return method


class Program(BaseModel):
    """What a `.toml` file says of a program."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str = Field(min_length=1)
    source: str = "A program"
    command: list[str] = Field(min_length=1)
    """Run in the file's folder, without a shell. `{input}` and `{output}` stand for two paths."""
    format: Literal["mat", "npz"] = "npz"
    files: list[str] = []
    """Patterns of the files that it needs besides those in the command. An edit of one repeats its runs."""
    takes_absent_views: bool = False

    def own_files(self, folder: Path) -> list[Path]:
        named = [folder / word for word in self.command if not Path(word).is_absolute()]
        matched = [
            file for pattern in self.files for file in folder.glob(os.path.relpath(folder / pattern, folder))
        ]
        # A word may be a line of code, too long for a file's name.
        return list(filter(os.path.isfile, [*named, *matched]))

    def method(self, home: Path) -> type[Method]:
        class OfProgram(_OfProgram):
            info = Info(name=self.name, source=self.source, takes_absent_views=self.takes_absent_views)
            program, folder = self, home

        OfProgram.__name__ = self.name
        return OfProgram


class _OfProgram(Method):
    program: ClassVar[Program]
    folder: ClassVar[Path]

    def fit(self, task: Task, context: Context) -> Clustering:
        with tempfile.TemporaryDirectory(dir=os.environ.get(SCRATCH_VARIABLE)) as scratch:
            given, answer = Path(scratch, f"input.{self.program.format}"), Path(scratch, "labels.txt")
            with context.compiling():
                _write_input(given, task, context.seed)
            command = [
                word.replace("{input}", str(given)).replace("{output}", str(answer))
                for word in self.program.command
            ]
            status = subprocess.run(command, cwd=self.folder, stdin=subprocess.DEVNULL).returncode
            if status < 0:
                raise RuntimeError(f"the program was killed by {signal.Signals(-status).name}")
            if status:
                raise RuntimeError(f"the program exited with status {status}")
            if not answer.is_file():
                raise RuntimeError("the program wrote no labels to {output}")
            try:
                labels = np.loadtxt(answer, ndmin=1, encoding="utf-8-sig")
            except ValueError:
                # NumPy's message would quote the file, which may hold rows of the data.
                raise ValueError("malformed labels: expected one whole number a line") from None
        return _clustering(labels, task)


def _write_input(path: Path, task: Task, seed: int) -> None:
    """In doubles for MATLAB, whose integers and singles would spread through a program's arithmetic."""
    if path.suffix == ".npz":
        views: dict[str, Any] = {f"X{number}": np.asarray(view) for number, view in enumerate(task.views, 1)}
        np.savez(path, **views, k=task.n_clusters, seed=seed, present=task.present)
        return
    from scipy.io import savemat

    cell = np.empty(len(task.views), object)
    for position, view in enumerate(task.views):
        cell[position] = np.asarray(view, np.float64)
    savemat(path, {"X": cell, "k": float(task.n_clusters), "seed": float(seed), "present": task.present})


def _clustering(answer: Any, task: Task) -> Clustering:
    """Whole numbers name the clusters, whether they count from 0, from 1 or from -1."""
    labels = np.asarray(answer).squeeze()
    if labels.shape != (task.n_samples,):
        raise ValueError(f"malformed labels: got shape {labels.shape} for {task.n_samples} rows")
    if labels.dtype.kind not in "iubf" or not np.isfinite(labels).all() or (labels % 1).any():
        raise ValueError("malformed labels: expected whole numbers")
    return Clustering(np.unique(labels, return_inverse=True)[1])
