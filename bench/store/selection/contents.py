"""Which content a data set's name stands for, after files were edited, copied or renamed."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass

from bench.errors import InputError
from bench.grouping import grouped
from bench.store.record import Record, Request

SHORT_DIGEST = 6


@dataclass(frozen=True)
class Content:
    """One content under one name."""

    name: str
    digest: str
    at: float
    """When it was last asked for."""
    layout: Hashable
    """Other views or another split of a file are other data, not a later content."""

    @property
    def address(self) -> str:
        return f"{self.name}@{self.digest[:SHORT_DIGEST]}"


class Contents:
    def __init__(
        self, records: Sequence[Record], requests: Iterable[Request], lasting: Collection[str]
    ) -> None:
        """No later content displaces the digests in `lasting`."""
        layouts = {run.data_digest: (tuple(run.views), run.split, run.protocol) for run in records}
        times = {
            (r.dataset, r.data_digest): r.finished_at for r in sorted(records, key=lambda r: r.finished_at)
        }
        # A reused run keeps its first name and time, so only a request knows of a copy or of an undone edit.
        times |= {(r.name, r.data_digest): r.at for r in sorted(requests, key=lambda request: request.at)}
        self.all = [
            Content(name, digest, at, layouts[digest])
            for (name, digest), at in sorted(times.items())
            if digest in layouts
        ]
        self.names = sorted({content.name for content in self.all})
        self._lasting = lasting

    def addressed(self, address: str) -> list[Content]:
        """From `NAME@DIGEST`; empty if no data set has that name."""
        name, _, start = address.lower().rpartition("@")
        own = [content for content in self.all if content.name.lower() == name]
        found = [content for content in own if content.digest.startswith(start)]
        if own and not found:
            raise InputError(f"there is no {address}, only {', '.join(content.address for content in own)}")
        return found

    def latest(self, names: Collection[str], digests: Collection[str]) -> tuple[list[Content], list[str]]:
        """Of each name the latest content among `digests`, and notes on how to get the others."""
        chosen, notes = [], []
        for own in grouped((c for c in self.all if c.name in names), lambda c: (c.name, c.layout)):
            if not (available := [content for content in own if content.digest in digests]):
                continue
            last = max(content.at for content in available)
            kept = [content for content in available if content.at == last or content.digest in self._lasting]
            chosen += kept
            if last < max(
                content.at for content in own if content.digest not in self._lasting or content in kept
            ):
                notes.append(f"These runs are of an earlier content of {own[0].name}; its latest has none.")
            if others := [content.address for content in available if content not in kept]:
                notes.append(
                    f"{own[0].name} has had other content, and this is its latest ({kept[-1].address}); "
                    f"--datasets {','.join(others)} gives the earlier."
                )
        return chosen, notes


def renamed(records: Iterable[Record], contents: Iterable[Content]) -> list[Record]:
    """The records of these contents. One that was first run under another name takes the name asked for."""
    names = defaultdict(list)
    for content in sorted(contents, key=lambda content: content.at):
        names[content.digest].append(content.name)
    return [
        run if run.dataset in own else run.model_copy(update={"dataset": own[-1]})
        for run in records
        if (own := names.get(run.data_digest))
    ]
