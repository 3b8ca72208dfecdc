"""Classes and functions that no other process can import, such as a notebook's. They travel by value."""

import hashlib
import inspect
import io
import sys
from typing import Any

import cloudpickle
from pydantic import BaseModel

from bench.errors import InputError

_BOOKKEEPING = ("__dict__", "__weakref__", "_abc_impl")


def packed(source: Any) -> tuple[bytes, str]:
    """Its pickle, with the functions and values of its own module that it uses, and a checksum of these."""
    home = sys.modules.get(source.__module__)
    try:
        if home:
            cloudpickle.register_pickle_by_value(home)
        _ContentPickler(content := io.BytesIO(), source.__module__).dump(source)
        return cloudpickle.dumps(source), hashlib.sha256(content.getvalue()).hexdigest()
    except Exception as error:
        raise InputError(
            f"{source.__name__} uses something that cannot be sent to a run's process ({error}); "
            "move it to a file"
        ) from error
    finally:
        if home:
            cloudpickle.unregister_pickle_by_value(home)


class _ContentPickler(cloudpickle.Pickler):
    """Leaves out the ids that cloudpickle and pydantic give a class, which differ each time it is defined."""

    def __init__(self, stream: io.BytesIO, home: str) -> None:
        super().__init__(stream)
        self.home = home

    def reducer_override(self, value: Any) -> Any:
        if not (inspect.isclass(value) and value.__module__ == self.home):
            return super().reducer_override(value)
        derived = ("__", "model_", "_abc") if issubclass(value, BaseModel) else _BOOKKEEPING
        members = {
            name: member
            for name, member in vars(value).items()
            if inspect.isfunction(member) or not name.startswith(derived)
        }
        return tuple, (value.__bases__,), members
