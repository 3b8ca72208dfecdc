"""The method of a stored run."""

from typing import TYPE_CHECKING

from bench.method_lookup import find_method
from bench.store.record import RunSpec

if TYPE_CHECKING:
    from methods.base import Method


def method_of(spec: RunSpec, *, any_revision: bool) -> "Method":
    cls = find_method(spec.method_reference).cls
    return cls(**{name: spec.settings[name] for name in spec.settings.keys() & cls.model_fields})
