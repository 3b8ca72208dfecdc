"""Which of a run's snapshots counts: the last, or the best by a score without labels or with them."""

from collections.abc import Iterable
from typing import Literal

from bench.store.record import LABEL_FREE_SCORES, LABEL_SCORES, Record

Select = Literal["final", "label_free", "oracle"]
SELECTS = ("final", "label_free", "oracle")
SNAPSHOT_SCORES = ("acc", "nmi", "neighbour_agreement")
_PICKED_BY = {"label_free": "neighbour_agreement", "oracle": "acc"}
_SENTENCES = {
    "final": "Each run's final result counts; labels pick no epoch, restart or seed.",
    "label_free": "Each run's snapshot with the best neighbour agreement counts, which uses no labels.",
    "oracle": "Oracle: each run's snapshot with the best ACC counts. Labels picked it, so nothing is ranked.",
}


def selected(record: Record, select: Select) -> Record:
    """With the scores of the chosen snapshot. The final result is a candidate too, and wins a tie."""
    if select == "final" or not record.snapshots or record.status != "ok":
        return record
    score = _PICKED_BY[select]
    candidates = [one for one in (record, *record.snapshots) if getattr(one, score) is not None]
    best = max(candidates, key=lambda one: getattr(one, score), default=record)
    unknown = dict.fromkeys((*LABEL_SCORES, *LABEL_FREE_SCORES))
    return record.model_copy(update=unknown | {name: getattr(best, name) for name in SNAPSHOT_SCORES})


def selection_sentence(select: Select, records: Iterable[Record]) -> str:
    if select != "final" and any(run.status == "ok" and not run.snapshots for run in records):
        return f"{_SENTENCES[select]} A run that has no snapshots keeps its final result."
    return _SENTENCES[select]
