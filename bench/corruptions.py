"""The names of the corruptions, as users write them and as records hold them."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias

from bench.errors import InputError, unknown

KINDS = ("missing", "noisy", "unaligned", "noise_views")
MOST_NOISE_VIEWS = 100
Asked: TypeAlias = str | Sequence[str] | Mapping[str, Any]


def corruptions_named(asked: Asked) -> list[str | None]:
    """From `"missing=0,0.5"`, a list of such, or `{"missing": [0, 0.5]}`, to `[None, "missing=0.5"]`."""
    if isinstance(asked, Mapping):
        asked = [f"{kind}={_listed(rates)}" for kind, rates in asked.items()]
    names = []
    for text in [asked] if isinstance(asked, str | Real) else asked:
        kind, _, rates = (part.strip().lower() for part in str(text).partition("="))
        if (kind := kind.replace("-", "_")) not in KINDS:
            raise unknown("corruption", kind, KINDS)
        names += [_named(kind, rate) for rate in rates.split(",")]
    return list(dict.fromkeys(names)) or [None]


def kind_and_amount(corruption: str) -> tuple[str, float]:
    kind, _, amount = corruption.partition("=")
    return kind, float(amount)


def _listed(rates: Any) -> str:
    return str(rates) if isinstance(rates, str | int | float) else ",".join(map(str, rates))


def _named(kind: str, text: str) -> str | None:
    try:
        amount = float(text)
    except ValueError:
        amount = -1.0
    if kind == "noise_views":
        if amount not in range(MOST_NOISE_VIEWS + 1):
            raise InputError(
                f"{kind} takes whole numbers up to {MOST_NOISE_VIEWS}, as in {kind}=2; got {text!r}"
            )
    elif not 0 <= amount <= 1:
        raise InputError(f"{kind} takes shares of the rows from 0 to 1, as in {kind}=0.1,0.5; got {text!r}")
    return f"{kind}={amount:.12g}" if amount else None
