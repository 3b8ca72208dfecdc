"""Writes records to one MLflow store: an experiment a data set, a run a record.

Nothing there is ever deleted or restored, and every step is safe to repeat after a kill.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

import pandas as pd
from mlflow import MlflowClient
from mlflow.entities import Experiment, Run, RunTag, ViewType

from bench.applied.csv_files import csv_text
from bench.files import fingerprint
from bench.store.folder import Arrays, Store
from bench.store.record import DataFacts, Record
from bench.store.sharing import shareable
from bench.tracking import entries, view
from bench.tracking.database import ARTIFACT_ROOT
from bench.tracking.ledger import FOLDER, Shown

FEW_RUNS = 10
"""Up to so many are looked up one by one."""
NOTE = "mlflow.note.content"
EXPERIMENT_TAGS = {"made_by": "multiview-bench", "mlflow.experimentKind": "custom_model_development"}


def experiments(client: MlflowClient, which: int = ViewType.ACTIVE_ONLY) -> list[Experiment]:
    return client.search_experiments(which, 50_000, f"tags.made_by = '{EXPERIMENT_TAGS['made_by']}'")


class Mirror:
    """For one batch of records. The caller holds the folder's lock."""

    def __init__(self, client: MlflowClient, store: Store, local: bool, batch: Sequence[Shown]) -> None:
        self.client, self.store, self.local = client, store, local
        # These stay when a folder is renamed, and differ in a colleague's copy of it.
        marker = (store.folder / "format.json").stat()
        self.writer = fingerprint([marker.st_ino, marker.st_mtime_ns])
        self.experiments = experiments(client, ViewType.ALL)
        self.runs: dict[str, list[Run]] = defaultdict(list)
        for condition in [f"tags.id = '{shown.id}'" for shown in batch] if len(batch) <= FEW_RUNS else [""]:
            for run in self._search(condition):
                self.runs[run.data.tags.get("id", "")].append(run)

    def send(self, shown: Shown) -> None:
        record, runs = shown.record, self.runs[shown.id]
        own = [run for run in runs if self.local or run.data.tags.get("folder") == self.writer]
        active = [run for run in own if run.info.lifecycle_stage == "active"]
        whole = [run.data.tags for run in runs if run.info.status != "RUNNING"]
        if active:
            if active[0].info.status == "RUNNING" or active[0].data.tags.get("state") != shown.state:
                self._write(shown, active[0])
        # Not if it was deleted in the UI, nor if this very record came from another copy of the folder.
        elif not own and not any(tags.get("finished_at") == repr(record.finished_at) for tags in whole):
            self._write(shown, None)

    def _write(self, shown: Shown, run: Run | None) -> None:
        """A repeat goes into the earlier run, which keeps what the user wrote there."""
        record, arrays = shareable(shown.record), self.store.arrays(shown.id)
        facts = self.store.data_facts(record.data_key)
        variant = entries.variant(record, shown.stale)
        name, ended = f"{variant}, seed {record.seed}", int(1000 * record.finished_at)
        tags = entries.tags(record) | {"id": shown.id, "variant": variant, "stale": str(shown.stale).lower()}
        tags |= {"folder": self.writer, "state": shown.state, "finished_at": repr(record.finished_at)}
        tags["order"] = f"{int(shown.stale or record.status != 'ok')} {record.dataset} {variant}"
        if run is None or NOTE not in run.data.tags:
            source = facts.source if facts else ""
            tags[NOTE] = entries.description(shown.record, source, self.store.folder, self.local)
        if run is None:
            started = ended - int(1000 * ((record.fit_seconds or 0) + (record.predict_seconds or 0)))
            run = self.client.create_run(self._experiment(record.dataset), started, tags, name)
        else:
            renamed = run.info.run_name != f"{run.data.tags.get('variant')}, seed {record.seed}"
            self.client.update_run(run.info.run_id, "RUNNING", None if renamed else name)
            self.client.log_batch(
                run.info.run_id, tags=[RunTag(*tag) for tag in tags.items()], synchronous=True
            )
            for key in run.data.tags.keys() - tags.keys():
                if key.partition(".")[0] in Record.model_fields:
                    self.client.delete_tag(run.info.run_id, key)
        # A parameter can never be changed.
        params = [param for param in entries.params(record) if param.key not in run.data.params]
        metrics = entries.metrics(record, arrays, run.info.start_time)
        self.client.log_batch(run.info.run_id, metrics, params, synchronous=True)
        self.client.log_inputs(run.info.run_id, [entries.dataset(record)])
        if shown.with_assignments and "assignments" in arrays:
            self._attach(run, _assignments(arrays, facts))
        state = entries.FINAL_STATE.get(record.status, "KILLED")
        self.client.set_terminated(run.info.run_id, state, run.info.end_time or ended)

    def _attach(self, run: Run, text: str) -> None:
        if not self.local:
            self.client.log_text(run.info.run_id, text, "assignments.csv")
        elif run.info.artifact_uri.startswith(ARTIFACT_ROOT):
            folder = self.store.folder / FOLDER / "runs" / run.info.run_id / "artifacts"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "assignments.csv").write_bytes(text.encode())

    def _experiment(self, dataset: str) -> str:
        """Found by its tag, as it may have been renamed."""
        name = f"bench: {dataset}"[:400]
        for found in self.experiments:
            is_its = found.tags["dataset"] == dataset if "dataset" in found.tags else found.name == name
            if is_its and found.lifecycle_stage == "active":
                return found.experiment_id
        # A deleted experiment keeps its name.
        names = (f"{name} ({number})" if number > 1 else name for number in count(1))
        free = next(name for name in names if self.client.get_experiment_by_name(name) is None)
        tags = EXPERIMENT_TAGS | {"dataset": dataset, view.TAG: view.STATE}
        made = self.client.create_experiment(free, ARTIFACT_ROOT if self.local else None, tags)
        self.experiments.append(self.client.get_experiment(made))
        return made

    def _search(self, condition: str) -> Iterator[Run]:
        token = None
        while ids := [experiment.experiment_id for experiment in self.experiments]:
            page = self.client.search_runs(ids, condition, ViewType.ALL, page_token=token)
            yield from page
            if not (token := page.token):
                return


def _assignments(arrays: Arrays, facts: DataFacts | None) -> str:
    clusters = arrays["assignments"]
    ids = facts.ids if facts and facts.ids else range(len(clusters))
    return csv_text(pd.DataFrame({"id": ids, "cluster": clusters}))
