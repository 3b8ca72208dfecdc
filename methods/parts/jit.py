"""Compile a Numba kernel from its annotations, and keep the result between runs.

Importing a file of kernels compiles them, or loads them from the user's cache. Its name must end in
`kernels.py`, and its constants must be its own or this file's: the cache watches no other file.
"""

import hashlib
import inspect
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast, get_args

import numba
import numpy as np

from methods.parts.cache_folder import cache_dir

Vector = Annotated[np.ndarray, numba.float32[::1]]
Matrix = Annotated[np.ndarray, numba.float32[:, ::1]]
Stack = Annotated[np.ndarray, numba.float32[:, :, ::1]]
Order = Annotated[np.ndarray, numba.int64[::1]]
Draws = Annotated[np.ndarray, numba.uint16[:, ::1]]
Real = Annotated[Any, numba.float32]
Flag = Annotated[bool, numba.boolean]

# Plain numbers are float64 to Numba, and one of them in a loop would halve its vector width.
ZERO, ONE = np.float32(0), np.float32(1)
DRAW_VALUES = 2**16

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _cache_folder() -> str | None:
    """Named after all the kernels' source, since Numba does not notice a change in a callee's file."""
    here = Path(__file__)
    source = b"".join(path.read_bytes() for path in [here, *sorted(here.parents[1].glob("*/*kernels.py"))])
    folder = cache_dir() / "kernels" / hashlib.sha256(source).hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        # Numba would fall back to writing inside the package.
        return None
    return str(folder)


def kernel(function: Function) -> Function:
    """Sums may be reordered, so that loops vectorise; NaN and infinity still propagate."""
    parameters = inspect.signature(function).parameters.values()
    signature = tuple(get_args(parameter.annotation)[1] for parameter in parameters)
    config: Any = numba.config
    folder, usual = _cache_folder(), config.CACHE_DIR
    config.CACHE_DIR = folder or usual
    try:
        fastmath = {"reassoc", "contract", "arcp", "nsz"}
        compiler = numba.njit(signature, cache=bool(folder), fastmath=fastmath, error_model="numpy")
        return cast(Function, compiler(function))
    finally:
        config.CACHE_DIR = usual
