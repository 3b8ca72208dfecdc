"""A method's settings, from its defaults, the effort, a preset, the suite and the flags, in rising order."""

import inspect
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from bench.errors import InputError, unknown
from bench.method_lookup import FoundMethod, configured, find_method
from bench.store.record import Effort
from bench.suites import combinations

if TYPE_CHECKING:
    from methods.base import Method

log = logging.getLogger(__name__)


class RequestedMethod(NamedTuple):
    method: Any
    """What `find_method` takes."""
    settings: dict[str, Any]

    @classmethod
    def of(cls, given: Any) -> "RequestedMethod":
        """A class, a function, or an instance with the settings that it was made with."""
        if inspect.isclass(given) or inspect.isfunction(given):
            return cls(given, {})
        if isinstance(given, BaseModel):
            return cls(type(given), given.model_dump(include=given.model_fields_set))
        if not hasattr(given, "get_params"):
            raise InputError(f"a method is a name, a function, a class or an instance of one; got {given!r}")
        usual, own = type(given)().get_params(deep=False), given.get_params(deep=False)
        changed = {name: own[name] for name in own if repr(own[name]) != repr(usual[name])}
        if changed.pop("random_state", None) is not None:
            log.warning("%s takes each run's seed in place of its random_state.", type(given).__name__)
        return cls(type(given), changed)


@dataclass(frozen=True)
class Variant:
    """A method with the settings that were asked for."""

    found: FoundMethod
    effort: Effort
    asked: dict[str, Any]

    @property
    def name(self) -> str:
        return self.found.cls.info.name

    @property
    def _schedule(self) -> Mapping[str, Any]:
        return self.found.cls.quick if self.effort == "quick" else {}

    def build(self, preset: Mapping[str, Any]) -> "Method":
        # A short schedule stays short under a preset.
        return configured(self.found.cls, {**preset, **self._schedule, **self.asked})

    def overrides(self, method: "Method") -> dict[str, Any]:
        """The settings of `method` that are not its class's own at this effort."""
        own, values = type(method).model_construct(**self._schedule), method.model_dump(mode="json")
        return {name: values[name] for name in values if getattr(method, name) != getattr(own, name, None)}

    def trials(self, count: int) -> list["Variant"]:
        """Itself, then draws from the search space, in a fixed order: more trials reuse the runs of fewer."""
        from sklearn.model_selection import ParameterGrid

        free = {name: list(values) for name, values in self.found.cls.search_space.items()}
        space = ParameterGrid({name: free[name] for name in free.keys() - self.asked.keys()})
        drawn = {self.build({}).model_dump_json(): self}
        for draw in np.random.default_rng(0).permutation(len(space)):
            if len(drawn) == count:
                break
            trial = replace(self, asked=self.asked | space[int(draw)])
            drawn.setdefault(trial.build({}).model_dump_json(), trial)
        if len(drawn) < count:
            log.info("%s: its search space allows %d of %d trials.", self.name, len(drawn), count)
        return list(drawn.values())


def variants(
    requested: Sequence[RequestedMethod],
    settings: Mapping[str, Any],
    vary: Mapping[str, Sequence[Any]],
    effort: Effort,
) -> list[Variant]:
    """Each method at each combination of those varied settings that it has."""
    found = {method: find_method(method) for method in dict.fromkeys(entry.method for entry in requested)}
    references: dict[str, str] = {}
    for method in found.values():
        name = method.cls.info.name
        if references.setdefault(name, method.reference) != method.reference:
            raise InputError(f"{references[name]} and {method.reference} both call themselves {name!r}")
    fixed, varied = _by_method("--set", settings, found), _by_method("--vary", vary, found)
    chosen = []
    for method_as_given, own in requested:
        if both := fixed[method_as_given].keys() & varied[method_as_given].keys():
            raise InputError(f"{min(both)} is given by both --set and --vary; drop one")
        for values in combinations(varied[method_as_given]):
            chosen.append(Variant(found[method_as_given], effort, own | fixed[method_as_given] | values))
    return chosen


def _by_method(
    flag: str, values: Mapping[str, Any], found: Mapping[Any, FoundMethod]
) -> dict[Any, dict[str, Any]]:
    own: dict[Any, dict[str, Any]] = {method: {} for method in found}
    for key, value in values.items():
        for method in _targets(flag, key, found):
            own[method][key.rpartition(".")[2]] = value
    return own


def _targets(flag: str, key: str, found: Mapping[Any, FoundMethod]) -> list[Any]:
    """The methods, as typed, that `method.setting` or a bare `setting` applies to."""
    owner, _, setting = key.rpartition(".")
    named = [
        typed
        for typed, method in found.items()
        if owner == typed or fnmatchcase(method.cls.info.name.lower(), owner.lower() or "*")
    ]
    if not named:
        running = [method.cls.info.name for method in found.values()]
        raise InputError(f"{flag} {key} names no method of this run: {unknown('method', owner, running)}")
    having = [typed for typed in named if setting in found[typed].cls.model_fields]
    if not having:
        known = [name for typed in named for name in found[typed].cls.model_fields]
        raise InputError(f"{flag} {key}: {unknown('setting', setting, known)}")
    return having
