"""From a run's outcome to its record. Only here do assignments meet labels."""

import threading
import time
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from bench.applied.associations import confounding, possible_batches
from bench.applied.profiles import profile
from bench.data.dataset import Dataset
from bench.mapped_files import changed_file
from bench.runner.corrupting import SEEDS_KEPT
from bench.runner.label_free import LabelFreeScorer
from bench.runner.plan.grid import Run
from bench.runner.previews import data_summary
from bench.runner.process.job import Outcome
from bench.runner.scores import label_scores
from bench.runner.tracebacks import where_it_failed
from bench.store.folder import Store
from bench.store.record import Record, Snapshot

LOG_CHARACTERS = 3000


class Scorer:
    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._label_free = lru_cache(maxsize=SEEDS_KEPT)(self._new_label_free)

    @staticmethod
    def _new_label_free(data: Dataset) -> LabelFreeScorer:
        return LabelFreeScorer(data.scored.views, data.scored.present)

    def record(self, run: Run, outcome: Outcome) -> Record:
        if outcome.status == "ok":
            return bare_record(run, outcome, **run.given.fields(), **self._scores(run, outcome))
        return bare_record(run, outcome, **run.given.fields(), log=outcome.log[-LOG_CHARACTERS:])

    def _scores(self, run: Run, outcome: Outcome) -> dict[str, Any]:
        assignments, classes = outcome.arrays["assignments"], run.dataset.scored.labels
        with self._guard:
            label_free = self._label_free(run.given.data)
        snapshots = [
            Snapshot(
                stage=stage,
                epoch=epoch,
                neighbour_agreement=label_free.neighbour_agreement(clusters),
                **label_scores(classes, clusters),
            )
            for stage, epoch, clusters in outcome.snapshots
        ]
        return {
            **label_free(assignments),
            **label_scores(classes, assignments),
            "cluster_sizes": np.bincount(assignments, minlength=run.spec.n_clusters).tolist(),
            "snapshots": snapshots,
            "warnings": outcome.fields["warnings"] + confounding(run.dataset, assignments),
            "follows": possible_batches(run.dataset, assignments),
        }


def bare_record(run: Run, outcome: Outcome, **fields: Any) -> Record:
    """It reads none of the data."""
    code, reason = outcome.imported | run.spec.method_code, outcome.reason
    if outcome.status not in ("ok", "skipped") and outcome.log:
        reason = f"{reason}{where_it_failed(run, code, outcome.log)}"
    return Record(
        **run.spec.model_dump() | outcome.fields | fields | {"method_code": code},
        data_warnings=list(run.dataset.warnings),
        status=outcome.status,
        reason=reason,
        finished_at=time.time(),
    )


class DataChanged(Exception):
    """A file no longer holds the bytes that the run's identity was made from."""


def check_unchanged(data: Dataset) -> None:
    if file := changed_file(view for split in data.splits for view in split.views):
        raise DataChanged(f"{Path(file).name} has changed since it was read; load it and run again")


class Recorder:
    """What was computed from the data is stored only if its files are found unchanged afterwards."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._guard = threading.Lock()
        self._described: set[str] = set()
        self._scorer = Scorer()

    def describe_data(self, run: Run) -> None:
        """Store what the folder keeps of the run's data, unless it is there and whole."""
        key = run.spec.data_key
        with self._guard:
            if key not in self._described and not self.store.has_data(key):
                summary = data_summary(run.given.data if run.spec.masked else run.dataset)
                check_unchanged(run.dataset)
                self.store.put_data(key, *summary)
            self._described.add(key)

    def record(self, run: Run, outcome: Outcome, earlier: Record | None) -> Record:
        # Reading a mapped file that has been cut short would kill this process.
        check_unchanged(run.dataset)
        record = self._scorer.record(run, outcome)
        # No new row has the views of noise that such a model would ask for.
        model, arrays = outcome.model if run.can_predict else None, outcome.arrays
        if record.status == "ok":
            found, centres = profile(run.given.data, arrays["assignments"], record.n_clusters)
            arrays = arrays | found | (centres.arrays() if model else {})
        check_unchanged(run.dataset)
        self.store.put_log(record.id, outcome.log)
        # A failed repeat never replaces a result.
        if record.status == "ok" or earlier is None or earlier.status != "ok":
            self.store.put(record, arrays, model)
        return record
