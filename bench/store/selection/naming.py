"""Names that tell apart runs of one method, or of one data set."""

from collections.abc import Callable, Sequence

from bench.store.record import Record

Trait = Callable[[Record], str]
DATA_TRAITS: tuple[Trait, ...] = (
    lambda run: "+".join(run.views),
    lambda run: run.split or "",
    lambda run: run.protocol,
    lambda run: f"k={run.n_clusters or 'free'}",
    lambda run: "+".join(run.scaling if len(set(run.scaling)) > 1 else run.scaling[:1]),
    lambda run: f"content {run.data_digest[:6]}",
)


def telling_traits(namesakes: Sequence[Record], traits: Sequence[Trait]) -> list[tuple[str, ...]]:
    """For each run, as few traits as tell them apart."""
    told: list[tuple[str, ...]] = [() for _ in namesakes]
    for trait in traits:
        longer = [(*known, trait(run)) for known, run in zip(told, namesakes)]
        if len(set(longer)) > len(set(told)):
            told = longer
    return told


def with_traits(name: str, traits: Sequence[str]) -> str:
    return f"{name} ({', '.join(filter(None, traits))})" if any(traits) else name
