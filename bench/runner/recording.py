"""From a run's outcome to its record. Only here do assignments meet labels."""

import threading
import time
from functools import lru_cache

import numpy as np

from bench.applied.profiles import profile
from bench.data.dataset import Dataset
from bench.runner.corrupting import SEEDS_KEPT
from bench.runner.label_free import LabelFreeScorer
from bench.runner.plan.grid import Run
from bench.runner.previews import snapshot
from bench.runner.process.job import Outcome
from bench.runner.scores import label_scores
from bench.runner.tracebacks import where_it_failed
from bench.store.folder import Store
from bench.store.record import Record

LOG_CHARACTERS = 3000


class Scorer:
    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._label_free = lru_cache(maxsize=SEEDS_KEPT)(self._new_label_free)

    @staticmethod
    def _new_label_free(data: Dataset) -> LabelFreeScorer:
        return LabelFreeScorer(data.scored.views, data.scored.present)

    def record(self, run: Run, outcome: Outcome) -> Record:
        given, reason = run.given, outcome.reason
        fields = outcome.fields | given.fields()
        if outcome.status == "ok":
            assignments = outcome.arrays["assignments"]
            with self._guard:
                fields |= self._label_free(given.data)(assignments)
            if (labels := run.dataset.scored.labels) is not None:
                fields |= label_scores(labels, assignments)
            fields["cluster_sizes"] = np.bincount(assignments, minlength=run.spec.n_clusters).tolist()
        else:
            fields["log"] = outcome.log[-LOG_CHARACTERS:]
        if outcome.status not in ("ok", "skipped") and outcome.log:
            reason = f"{reason}{where_it_failed(run, outcome.log)}"
        return Record(
            **run.spec.model_dump(), **fields, status=outcome.status, reason=reason, finished_at=time.time()
        )


class Recorder:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._guard = threading.Lock()
        self._described: set[str] = set()
        self._scorer = Scorer()

    def describe_data(self, run: Run) -> None:
        """Store what the folder keeps of the run's data, unless it is there and whole."""
        key = run.spec.data_key
        with self._guard:
            if key not in self._described:
                # Release 0.1 kept no donors.
                if not (self.store.data_facts(key) and "donors.present" in self.store.data_arrays(key)):
                    self.store.put_data(key, *snapshot(run.given.data if run.spec.masked else run.dataset))
                self._described.add(key)

    def record(self, run: Run, outcome: Outcome, earlier: Record | None) -> Record:
        record = self._scorer.record(run, outcome)
        self.store.put_log(record.id, outcome.log)
        # A failed repeat never replaces a result.
        if record.status == "ok" or earlier is None or earlier.status != "ok":
            # No new row has the views of noise that such a model would ask for.
            model, arrays = outcome.model if run.can_predict else None, outcome.arrays
            if record.status == "ok":
                found, centres = profile(run.given.data, arrays["assignments"], record.n_clusters)
                arrays = arrays | found | (centres.arrays() if model else {})
            self.store.put(record, arrays, model)
        return record
